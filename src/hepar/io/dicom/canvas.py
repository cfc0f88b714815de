"""Putting a structure that was drawn plane by plane onto a scan's grid."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hepar.errors import InputError
from hepar.io.dicom.identity import copied
from hepar.io.dicom.sampling import FLIP_LPS_RAS, plane_indices
from hepar.io.dicom.source import DicomSource
from hepar.volume import Array, Source, Volume

SAME_PLANE_MM = 0.2
"""Above the rounding of positions in real headers, and below any slice step."""
_MAX_STEP_MM = 10.5
"""Planes further apart are not taken for neighbours unless the file shows that they are."""


@dataclass(frozen=True, eq=False, kw_only=True)
class MaskSource(Source):
    frame_of_reference_uid: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawing:
    """One structure, as flat shapes: contours, or the frames of a SEG."""

    outlines_lps: Sequence[Array]
    """For each shape, points that span it, in mm."""
    ranks: Sequence[int] | None
    """For each shape, its image's place in the series, where the file tells."""
    step_mm: float | None = None
    """The distance between planes, where the file tells."""
    frame_of_reference_uid: str
    series_uids: Collection[str]
    """The series that it was drawn on."""
    paint: Callable[[Sequence[int], Sequence[Array], tuple[int, ...]], Array]
    """From one plane's shapes, their outlines in (row, column) and an image shape, to pixels."""


def draw(path: Path, drawings: Sequence[Drawing], scan: Volume) -> Volume:
    """The union of `drawings` on the grid of `scan`. Each slice takes the nearest plane."""
    mask = scan.blank(np.uint8)
    for drawing in drawings:
        _check_frame_of_reference(path, drawing, scan)
        _draw(path, drawing, mask)
    if not mask.array.any():
        raise InputError(
            f"The structure in {path} covers no voxel of the scan. "
            "Give the scan that it was drawn on."
        )
    source = MaskSource(path=path, frame_of_reference_uid=drawings[0].frame_of_reference_uid)
    return Volume(mask.array, mask.affine, source)


def group_planes(heights: Array, tolerance: float) -> list[Array]:
    """The indices of `heights` that lie together, from the lowest group to the highest."""
    order = np.argsort(heights, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(heights[order]) > tolerance) + 1)


def _check_frame_of_reference(path: Path, drawing: Drawing, scan: Volume) -> None:
    source = scan.source
    if isinstance(source, DicomSource):
        uid = copied(source.planes[0].header, "FrameOfReferenceUID")
    elif isinstance(source, MaskSource):
        uid = source.frame_of_reference_uid
    else:
        return
    if uid and drawing.frame_of_reference_uid not in ("", uid):
        raise InputError(
            f"{path} is in another frame of reference than {source.path}. "
            "Give the series that it was drawn on."
        )


def _draw(path: Path, drawing: Drawing, mask: Volume) -> None:
    view = _facing(path, drawing, mask)
    outlines = [view.grid.to_indices(points * FLIP_LPS_RAS) for points in drawing.outlines_lps]
    slices_per_mm = float(np.linalg.norm(np.linalg.inv(view.affine)[0, :3]))
    levels = np.array([outline[:, 0].mean() for outline in outlines])
    groups = group_planes(levels, SAME_PLANE_MM * slices_per_mm)
    heights = np.array([levels[group].mean() for group in groups])
    bounds = _bounds_from_scan(drawing, heights, mask.source, view, slices_per_mm)
    if bounds is None:
        _check_within(path, outlines, mask.source, view)
        ranks = None if drawing.ranks is None else [drawing.ranks[group[0]] for group in groups]
        bounds = _bounds_from_gaps(heights, ranks, drawing.step_mm, slices_per_mm)
    # The nudge gives a slice midway between two planes to the same side whatever the rounding.
    spans = np.ceil(bounds - 0.01).clip(0, view.shape[0]).astype(int)
    for group, (first, stop) in zip(groups, spans, strict=True):
        if first < stop:
            flat = [outlines[n][:, 1:] for n in group]
            view.array[first:stop] |= drawing.paint(group.tolist(), flat, view.shape[1:])


def _facing(path: Path, drawing: Drawing, mask: Volume) -> Volume:
    """The view of `mask` whose slices `array[k]` are parallel to the drawing's planes."""
    view = mask.upright()
    spans = [np.ptp(view.grid.to_indices(p * FLIP_LPS_RAS), axis=0) for p in drawing.outlines_lps]
    depths = np.max(spans, axis=0)
    flat = np.flatnonzero(depths < 0.5)
    if not flat.size:
        raise InputError(
            f"The structure in {path} is not parallel to the scan's slices. "
            "Give the scan that it was drawn on."
        )
    axis = int(flat[0])
    return view.reordered((axis, *(n for n in range(3) if n != axis)), (False,) * 3)


def _check_within(path: Path, outlines: list[Array], source: Source | None, view: Volume) -> None:
    """Refuse to crop a structure, unless a frame of reference shows that the scan is just short."""
    if isinstance(source, DicomSource) and copied(source.planes[0].header, "FrameOfReferenceUID"):
        return
    points = np.concatenate(outlines)
    slack = np.array([0.6, 2, 2])
    if (points < -slack).any() or (points > np.subtract(view.shape, 1) + slack).any():
        grid = source.path if source else "the scan"
        raise InputError(
            f"The structure in {path} reaches outside {grid}. "
            "Give the scan that it was drawn on (--scan)."
        )


def _bounds_from_scan(
    drawing: Drawing, heights: Array, source: Source | None, view: Volume, slices_per_mm: float
) -> Array | None:
    """Where each plane's slab starts and ends, if the planes are the scan's own images."""
    if not isinstance(source, DicomSource) or source.series_uid not in drawing.series_uids:
        return None
    images = np.sort(plane_indices(source, view.grid)[:, 0])
    edges = np.r_[-np.inf, (images[1:] + images[:-1]) / 2, np.inf]
    nearest = np.searchsorted(edges, heights) - 1
    if np.abs(images[nearest] - heights).max() > SAME_PLANE_MM * slices_per_mm:
        return None
    return np.column_stack([edges[nearest], edges[nearest + 1]])


def _bounds_from_gaps(
    heights: Array, ranks: list[int] | None, step_mm: float | None, slices_per_mm: float
) -> Array:
    """Where each plane's slab starts and ends: midway to a neighbour, or half a step away."""
    gaps = np.diff(heights)
    step = step_mm * slices_per_mm if step_mm else None
    counts = np.diff(ranks) if ranks is not None else np.zeros(1)
    if (counts > 0).all() or (counts < 0).all():
        finest = min(gaps[np.abs(counts) == 1], default=0)
        steps = np.maximum(gaps / np.abs(counts), np.minimum(gaps, finest))
    elif step and np.allclose(gaps / step, np.rint(gaps / step).clip(1), rtol=0.01, atol=0.2):
        steps = gaps / np.rint(gaps / step).clip(1)
    else:
        joined = _look_adjacent(gaps, step) & (gaps < _MAX_STEP_MM * slices_per_mm)
        steps = np.where(joined, gaps, gaps[joined].min() if joined.any() else step or 1.0)
    ends = steps[[0, -1]] if steps.size else np.full(2, step or 1.0)
    return np.column_stack(
        [heights - np.r_[ends[0], steps] / 2, heights + np.r_[steps, ends[1]] / 2]
    )


def _look_adjacent(gaps: Array, step: float | None) -> Array:
    """Whether each gap is like one beside it, rather than a run of planes left empty."""
    beside = np.maximum(np.r_[0, gaps][:-1], np.r_[gaps, 0][1:])
    return gaps < 1.5 * np.maximum(beside, step or 1.0)
