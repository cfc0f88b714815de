"""What the headers of an export say, in records small enough to keep for a whole archive."""

from dataclasses import dataclass
from typing import NamedTuple

from hepar.io.dicom.files import Member


class Visit(NamedTuple):
    """One exam of one patient."""

    patient_id: str = ""
    patient_name: str = ""
    study_date: str = ""
    study_uid: str = ""

    @property
    def key(self) -> tuple[str, ...]:
        """Equal within an exam. The date may change in one that runs past midnight."""
        return self.patient_id, self.patient_name, self.study_uid or self.study_date


@dataclass(frozen=True, eq=False, kw_only=True)
class Traits:
    """What neighbouring slices have in common. They share one such record."""

    visit: Visit
    series_uid: str
    series_number: int
    frame_of_reference_uid: str
    sop_class_uid: str
    modality: str
    image_type: tuple[str, ...]
    description: str
    body_part: str
    kernel: str
    contrast: bool
    rescale_type: str
    columns: int
    rows: int
    colour: bool
    pixel_mm: tuple[float, ...]
    """PixelSpacing: between rows, then between columns."""
    orientation: tuple[float, ...]
    """ImageOrientationPatient: along a row, then down a column."""
    thickness_mm: float


class Image(NamedTuple):
    """One CT slice, or one frame of an Enhanced CT."""

    member: Member
    traits: Traits
    sop_instance_uid: str
    frame: int | None
    """From 1, in a multi-frame image."""
    position_lps: tuple[float, ...]
    slope: float
    intercept: float
    acquisition: float
    temporal_position: float
    stack_id: str
    instance: float
    time: str


class Skipped(NamedTuple):
    """A DICOM file that is no part of a CT volume."""

    member: Member
    traits: Traits
    kind: str
    """What it is, such as "MR" or "CT localizer"."""
    made_by_hepar: bool


class Damaged(NamedTuple):
    """A file that may have been a slice."""

    member: Member
    cause: str
    is_dicom: bool = True
    series_uid: str = ""
    sop_instance_uid: str = ""
