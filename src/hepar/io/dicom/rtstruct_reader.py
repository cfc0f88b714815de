"""The structures of an RT Structure Set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset

from hepar.errors import InputError
from hepar.io.dicom.canvas import Drawing, draw
from hepar.io.dicom.filling import fill
from hepar.io.dicom.structures import Structure, choose, is_liver_code
from hepar.volume import Array, Volume

_EXCLUSIVE = "CLOSEDPLANAR_XOR"


def read(path: Path, dataset: Dataset, scan: Volume | None, roi: str | None) -> Volume:
    if scan is None:
        raise InputError(f"{path} is an RTSTRUCT, which has no grid of its own; give --scan.")
    rois = {int(entry.ROINumber): entry for entry in dataset.StructureSetROISequence}
    contours = _closed_contours(dataset)
    livers = {
        observation.get("ReferencedROINumber")
        for observation in dataset.get("RTROIObservationsSequence", [])
        if is_liver_code(observation.get("RTROIIdentificationCodeSequence", []))
    }
    structures = [
        Structure(n, str(entry.get("ROIName") or ""), n in livers, bool(contours.get(n)))
        for n, entry in rois.items()
    ]
    chosen = choose(path, structures, roi)
    return draw(path, [_drawing(dataset, rois[s.number], contours[s.number]) for s in chosen], scan)


def _closed_contours(dataset: Dataset) -> dict[int, list[Dataset]]:
    """By ROI number. Points and open lines enclose nothing."""
    found: dict[int, list[Dataset]] = {}
    for entry in dataset.ROIContourSequence:
        found.setdefault(int(entry.ReferencedROINumber), []).extend(
            contour
            for contour in entry.get("ContourSequence", [])
            if contour.get("ContourGeometricType") in ("CLOSED_PLANAR", _EXCLUSIVE)
            and contour.get("NumberOfContourPoints") not in (0, 1, 2)
        )
    return found


def _drawing(dataset: Dataset, roi: Dataset, contours: list[Dataset]) -> Drawing:
    def paint(members: Sequence[int], polygons: Sequence[Array], shape: tuple[int, ...]) -> Array:
        exclusive = any(contours[n].ContourGeometricType == _EXCLUSIVE for n in members)
        return fill(polygons, shape, exclusive)

    series = [
        entry
        for frame in dataset.get("ReferencedFrameOfReferenceSequence", [])
        for study in frame.get("RTReferencedStudySequence", [])
        for entry in study.get("RTReferencedSeriesSequence", [])
    ]
    listed = {key: n for n, key in enumerate(key for entry in series for key in _images(entry))}
    ranks = [listed[key] for contour in contours for key in _images(contour)[:1] if key in listed]
    return Drawing(
        outlines_lps=[_points_lps(contour) for contour in contours],
        ranks=ranks if len(ranks) == len(contours) else None,
        frame_of_reference_uid=roi.get("ReferencedFrameOfReferenceUID") or "",
        series_uids={entry.get("SeriesInstanceUID") for entry in series},
        paint=paint,
    )


def _images(entry: Dataset) -> list[tuple[str, str]]:
    return [
        (image.get("ReferencedSOPInstanceUID"), str(image.get("ReferencedFrameNumber")))
        for image in entry.get("ContourImageSequence", [])
    ]


def _points_lps(contour: Dataset) -> Array:
    # From the raw bytes: pydicom would make and check an object for each number.
    text = contour.get_item("ContourData").value.rstrip(b"\0 ")
    points = np.array(text.split(b"\\"), float).reshape(-1, 3)
    if not (np.abs(points) < 1e6).all():
        raise ValueError("a contour has a point that is nowhere")
    return points
