"""Listing the volumes of a scan."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hepar.errors import refusing_unreadable
from hepar.io import AnyPath, load
from hepar.io.formats import volume_ending
from hepar.volume import Grid

if TYPE_CHECKING:
    from hepar.io.dicom.grouping import Stack


@dataclass(frozen=True, kw_only=True)
class VolumeInfo:
    """One volume. The fields from `patient_id` on are None unless it is DICOM."""

    series: int
    """The number that `series` and `--series` take."""
    default: bool
    """It is the one that is read when no series is named."""
    shape: tuple[int, ...]
    spacing_mm: tuple[float, ...]
    problem: str | None = None
    """Why it would be refused, as far as headers show."""
    patient_id: str | None = None
    patient_name: str | None = None
    study_date: str | None = None
    study_uid: str | None = None
    series_uid: str | None = None
    series_number: int | None = None
    """The scanner's own number."""
    description: str | None = None
    phase: int | None = None
    """From 1, where a DICOM series holds several volumes."""
    images: int | None = None
    tilt_degrees: float | None = None
    resampled: bool | None = None


def inspect(scan: AnyPath) -> list[VolumeInfo]:
    """The volumes in a file, a DICOM folder or a zip. Of DICOM, only the headers are read."""
    path = Path(scan).expanduser()
    with refusing_unreadable(path):
        if not path.exists() or (volume_ending(path) and not path.is_dir()):
            grid = load(path).grid
            return [VolumeInfo(series=1, default=True, shape=grid.shape, spacing_mm=_spacing(grid))]
        from hepar.io.dicom.files import Export
        from hepar.io.dicom.survey import survey

        with Export(path) as export:
            found = survey(export)
    default = found.default
    return [_describe(stack, stack is default) for stack in found.stacks]


def _describe(stack: Stack, default: bool) -> VolumeInfo:
    traits, layout = stack.traits, stack.layout
    return VolumeInfo(
        series=stack.series,
        default=default,
        shape=layout.grid.shape,
        spacing_mm=_spacing(layout.grid),
        problem=stack.unreadable or stack.unfit,
        **traits.visit._asdict(),
        series_uid=traits.series_uid,
        series_number=traits.series_number,
        description=traits.description,
        phase=stack.phase or None,
        images=len(stack.images),
        tilt_degrees=round(layout.tilt_degrees, 1),
        resampled=layout.resampled,
    )


def _spacing(grid: Grid) -> tuple[float, ...]:
    return tuple(round(float(mm), 6) for mm in grid.spacing_mm)
