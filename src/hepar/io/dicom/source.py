"""What the DICOM writers need to know of the series that a volume came from."""

from dataclasses import dataclass

from pydicom import Dataset

from hepar.volume import Array, Source


@dataclass(frozen=True, eq=False)
class Plane:
    """One source image, or one frame of an Enhanced CT."""

    sop_class_uid: str
    sop_instance_uid: str
    """Empty where an anonymiser erased it."""
    frame: int | None
    """From 1, in a multi-frame image; None otherwise."""
    position_lps: Array
    """ImagePositionPatient, as the header gives it."""
    header: Dataset
    """The image without its pixel data. The frames of one file share it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DicomSource(Source):
    """The volume's array is indexed (column, row, slice), with slices rising along the normal."""

    planes: tuple[Plane, ...]
    """In rising order along the normal. Plane `k` is slice `k`, unless `resampled`."""
    resampled: bool
    """The planes were unevenly spaced, so the volume's slices lie between them."""
    series: int
    """The number that `--series` takes."""
    description: str
    """One line that tells a person which volume this is. It does not say who the patient is."""
    volumes_found: int = 1
