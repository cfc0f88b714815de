"""The segments of a Segmentation: binary, fractional or a label map."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.pixels import pixel_array

from hepar.errors import InputError
from hepar.io.dicom.canvas import SAME_PLANE_MM, Drawing, draw, group_planes
from hepar.io.dicom.structures import Structure, choose, is_liver_code
from hepar.limits import check_shape
from hepar.volume import LPS_TO_RAS, Array, Volume, bounding_box, box_between


@dataclass(frozen=True, eq=False)
class _Frame:
    index: int
    segment: int | None
    """None in a label map, whose frames hold all the segments."""
    position_lps: Array
    steps_lps: Array
    """To the next row and to the next column, 2 × 3."""


def read(path: Path, dataset: Dataset, scan: Volume | None, roi: str | None) -> Volume:
    count = len(dataset.PerFrameFunctionalGroupsSequence)
    check_shape(path, (dataset.Columns, dataset.Rows))
    frames = [_frame(dataset, index) for index in range(count)]
    used = {frame.segment for frame in frames}
    structures = [
        Structure(
            segment.SegmentNumber,
            str(segment.get("SegmentLabel") or ""),
            is_liver_code(segment.get("SegmentedPropertyTypeCodeSequence", [])),
            bool(used & {None, segment.SegmentNumber}),
        )
        for segment in dataset.SegmentSequence
    ]
    chosen = choose(path, structures, roi)
    heights_mm = np.array([frame.position_lps for frame in frames]) @ _normal(frames[0])
    planes = group_planes(heights_mm, SAME_PLANE_MM)
    if scan is None:
        scan = _own_grid(path, dataset, [frames[plane[0]] for plane in planes])
    ranks = {int(index): rank for rank, plane in enumerate(planes) for index in plane}
    return draw(path, [_drawing(path, dataset, frames, ranks, s) for s in chosen], scan)


def _group(dataset: Dataset, index: int, keyword: str) -> Any:
    """A functional group of a frame: its own, or else the shared one."""
    own = dataset.PerFrameFunctionalGroupsSequence[index].get(keyword)
    return (own or getattr(dataset.SharedFunctionalGroupsSequence[0], keyword))[0]


def _frame(dataset: Dataset, index: int) -> _Frame:
    position = _group(dataset, index, "PlanePositionSequence").ImagePositionPatient
    cosines = _group(dataset, index, "PlaneOrientationSequence").ImageOrientationPatient
    spacing_mm = _group(dataset, index, "PixelMeasuresSequence").PixelSpacing
    segment = None
    if dataset.SegmentationType != "LABELMAP":
        segment = _group(dataset, index, "SegmentIdentificationSequence").ReferencedSegmentNumber
    steps = np.array(cosines, float).reshape(2, 3)[::-1] * np.array(spacing_mm, float)[:, None]
    return _Frame(index, segment, np.array(position, float), steps)


def _normal(frame: _Frame) -> Array:
    normal = np.cross(frame.steps_lps[1], frame.steps_lps[0])
    return normal / np.linalg.norm(normal)


def _declared_mm(dataset: Dataset, keyword: str) -> float | None:
    return abs(float(_group(dataset, 0, "PixelMeasuresSequence").get(keyword) or 0)) or None


def _own_grid(path: Path, dataset: Dataset, planes: list[_Frame]) -> Volume:
    """An empty volume from the lowest plane to the highest, with room for any left out."""
    first, normal = planes[0], _normal(planes[0])
    declared_mm = _declared_mm(dataset, "SpacingBetweenSlices")
    if len(planes) == 1:
        count, step = 1, normal * (declared_mm or _declared_mm(dataset, "SliceThickness") or 1)
    else:
        gaps_mm = np.diff([plane.position_lps @ normal for plane in planes])
        step_mm = gaps_mm[gaps_mm < 1.5 * gaps_mm.min()].mean()
        if declared_mm and SAME_PLANE_MM < declared_mm < step_mm / 1.5:
            step_mm = declared_mm
        count = int(np.rint(gaps_mm / step_mm).sum()) + 1
        step = (planes[-1].position_lps - first.position_lps) / (count - 1)
    shape = (dataset.Columns, dataset.Rows, count)
    check_shape(path, shape)
    lps = np.eye(4)
    lps[:3] = np.column_stack([*first.steps_lps[::-1], step, first.position_lps])
    return Volume(np.zeros(shape, np.uint8, "F"), LPS_TO_RAS @ lps)


def _pixels(dataset: Dataset, index: int, number: int) -> Array:
    """Where one frame holds segment `number`."""
    if dataset.BitsAllocated == 1 and not dataset.file_meta.TransferSyntaxUID.is_compressed:
        # Frames are packed with no gap, so one may start in the middle of a byte.
        size = dataset.Rows * dataset.Columns
        start, skip = divmod(index * size, 8)
        packed = np.frombuffer(dataset.PixelData, np.uint8, (skip + size + 7) // 8, start)
        bits = np.unpackbits(packed, bitorder="little")[skip : skip + size]
        return bits.reshape(dataset.Rows, dataset.Columns).view(bool)
    values = pixel_array(dataset, index=index)
    if dataset.SegmentationType == "LABELMAP":
        return values == number
    return values > (dataset.get("MaximumFractionalValue") or 1) / 2


def _drawing(
    path: Path, dataset: Dataset, frames: list[_Frame], ranks: dict[int, int], segment: Structure
) -> Drawing:
    own = [frame for frame in frames if frame.segment in (None, segment.number)]
    check_shape(path, (dataset.Columns, dataset.Rows, len(own)))
    patches, outlines, places = [], [], []
    for frame in own:
        pixels = _pixels(dataset, frame.index, segment.number)
        if box := bounding_box(pixels):
            rows, columns = ((side.start - 0.5, side.stop - 0.5) for side in box)
            corners = np.array([(row, column) for row in rows for column in columns])
            patches.append(pixels[box].copy())
            outlines.append(frame.position_lps + corners @ frame.steps_lps)
            places.append(ranks[frame.index])
    if not patches:
        raise InputError(f"{segment.name!r} in {path} is empty. Name another with --roi.")

    def paint(members: Sequence[int], corners: Sequence[Array], shape: tuple[int, ...]) -> Array:
        image = np.zeros(shape, bool)
        for n, outline in zip(members, corners, strict=True):
            _paste(patches[n], outline, image)
        return image

    series = dataset.get("ReferencedSeriesSequence", [])
    images = sum(len(entry.get("ReferencedInstanceSequence", [])) for entry in series)
    step_mm = _declared_mm(dataset, "SpacingBetweenSlices")
    # A writer that keeps empty frames, or has as many planes as images, has left no plane out.
    complete = len(patches) < len(own) or max(ranks.values()) + 1 == images
    return Drawing(
        outlines_lps=outlines,
        ranks=places if complete and not step_mm else None,
        step_mm=step_mm,
        frame_of_reference_uid=dataset.get("FrameOfReferenceUID") or "",
        series_uids={entry.get("SeriesInstanceUID") for entry in series},
        paint=paint,
    )


def _paste(patch: Array, corners: Array, image: Array) -> None:
    """Add `patch`, whose outer corners lie at `corners` in `image`, by nearest pixel."""
    start = np.floor(corners.min(axis=0)).clip(0, image.shape).astype(int)
    stop = (np.ceil(corners.max(axis=0)) + 1).clip(0, image.shape).astype(int)
    to_patch = np.linalg.inv(corners[[2, 1]] - corners[0]) * patch.shape
    rows, columns = np.ix_(
        *map(np.arange, start - corners[0], stop - corners[0] - 0.5, strict=True)
    )
    # Indices into the patch padded by one pixel, which stands for all that lies outside it.
    indices = tuple(
        (rows * per_row + (columns * per_column + 1.001)).clip(0, size + 1).astype(np.intp)
        for (per_row, per_column), size in zip(to_patch.T, patch.shape, strict=True)
    )
    image[box_between(start, stop)] |= np.pad(patch, 1)[indices]
