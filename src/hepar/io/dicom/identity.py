"""Who and what an exported object is about: the attributes that all the writers share."""

import unicodedata
from collections.abc import Iterable
from datetime import datetime
from typing import BinaryIO

from pydicom import Dataset, FileMetaDataset
from pydicom.uid import UID, generate_uid

from hepar import __version__
from hepar.errors import InputError, OutputError
from hepar.findings import FLAGS, ExportOptions, Findings
from hepar.io.dicom.items import item
from hepar.io.dicom.parsing import quiet
from hepar.io.dicom.source import DicomSource, Plane
from hepar.volume import Volume

HEPAR_UID = UID("2.25.155064681066530181087637782949172304168")
"""Names the software, as an implementation and as an observer."""

_MAX_NAME_CHARACTERS = 64
_REFERRED_TO = {
    "StudyInstanceUID": "Study Instance UID",
    "SeriesInstanceUID": "Series Instance UID",
    "FrameOfReferenceUID": "Frame of Reference UID",
}
# Type 2: present even where the source lacks them.
_ALWAYS_COPIED = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyInstanceUID",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
)
_COPIED_IF_PRESENT = ("IssuerOfPatientID", "PatientAge", "StudyDescription")
# The first may not stand without the second.
_DEIDENTIFICATION = ("PatientIdentityRemoved", "DeidentificationMethod")
_SERIES_NUMBERS = {"RTSTRUCT": 9001, "SEG": 9002, "SR": 9003}


def check_exportable(scan: Volume, options: ExportOptions) -> DicomSource:
    """The series that an export refers to. Refused unless it and the ROI name can be written."""
    _check_name(options.roi)
    source = scan.source
    if not isinstance(source, DicomSource):
        name = source.path if source else "The scan"
        raise InputError(
            f"{name} is not DICOM, so an RTSTRUCT, a SEG or an SR would have no images to refer "
            "to. Give the DICOM series, or write .nii.gz."
        )
    header = source.planes[0].header
    missing = [name for keyword, name in _REFERRED_TO.items() if not copied(header, keyword)]
    if not all(plane.sop_instance_uid and plane.sop_class_uid for plane in source.planes):
        missing.append("SOP Instance UID")
    if missing:
        raise InputError(
            f"{source.path} has no {', '.join(missing)}, which an RTSTRUCT, a SEG or an SR must "
            "refer to. Export it again with its UIDs kept or replaced, or write .nii.gz."
        )
    return source


def _check_name(name: str) -> None:
    unwritable = any(c == "\\" or unicodedata.category(c) in ("Cc", "Cs") for c in name)
    if unwritable or not name.strip() or len(name) > _MAX_NAME_CHARACTERS:
        raise OutputError(
            f"DICOM cannot hold the ROI name {name[:80]!r}. Give --roi 1 to "
            f"{_MAX_NAME_CHARACTERS} characters, with no backslash or control character."
        )


def copied(header: Dataset, keyword: str) -> str:
    """An attribute of a source image as text, or "" where it is missing."""
    with quiet():
        if keyword not in header or header[keyword].is_empty:
            return ""
        element = header[keyword]
        return "\\".join(map(str, element.value)) if element.VM > 1 else str(element.value)


def new_object(findings: Findings, source: DicomSource, sop_class: UID, modality: str) -> Dataset:
    """The first instance of a new series in the patient and the study of `source`."""
    header = source.planes[0].header
    keywords = [*_ALWAYS_COPIED, *(key for key in _COPIED_IF_PRESENT if copied(header, key))]
    if all(copied(header, key) for key in _DEIDENTIFICATION):
        keywords += _DEIDENTIFICATION
    now = datetime.now()
    date, time = now.strftime("%Y%m%d"), now.strftime("%H%M%S")
    return item(
        **{keyword: copied(header, keyword) for keyword in keywords},
        SOPClassUID=sop_class,
        SOPInstanceUID=new_uid(),
        InstanceCreationDate=date,
        InstanceCreationTime=time,
        InstanceNumber=1,
        Modality=modality,
        SeriesInstanceUID=new_uid(),
        SeriesNumber=_SERIES_NUMBERS[modality],
        SeriesDate=date,
        SeriesTime=time,
        SeriesDescription=_series_description(findings),
        Manufacturer="hepar",
        ManufacturerModelName="hepar",
        DeviceSerialNumber="none",
        SoftwareVersions=__version__,
    )


def new_uid() -> UID:
    """A random UID under 2.25, which needs no registered root."""
    return generate_uid(prefix=None)


def frame_of_reference(source: DicomSource) -> Dataset:
    header = source.planes[0].header
    keywords = ("FrameOfReferenceUID", "PositionReferenceIndicator")
    return item(**{keyword: copied(header, keyword) for keyword in keywords})


def image_reference(plane: Plane) -> Dataset:
    """The item that points at one image, or at one frame of it."""
    reference = item(
        ReferencedSOPClassUID=plane.sop_class_uid, ReferencedSOPInstanceUID=plane.sop_instance_uid
    )
    if plane.frame is not None:
        reference.ReferencedFrameNumber = plane.frame
    return reference


def instance_references(planes: Iterable[Plane]) -> list[Dataset]:
    """One item for each file that `planes` lie in."""
    classes = {plane.sop_instance_uid: plane.sop_class_uid for plane in planes}
    return [
        item(ReferencedSOPClassUID=sop_class, ReferencedSOPInstanceUID=uid)
        for uid, sop_class in classes.items()
    ]


def _series_description(findings: Findings) -> str:
    origin = "automatic" if findings.automatic else "edited, not automatic"
    warning = "REVIEW: " if findings.status == "review" else ""
    return f"{warning}Liver by hepar ({origin})"


def short_label(findings: Findings) -> str:
    """What planning systems list the object under, in at most 16 characters."""
    if findings.status == "review":
        return "hepar REVIEW" if findings.automatic else "edited REVIEW"
    return "hepar" if findings.automatic else "hepar edited"


def algorithm_name(findings: Findings) -> str:
    return f"hepar {findings.method}"


def remarks(findings: Findings) -> str:
    """The volume, its origin and the reasons to review it, in plain words."""
    bound = "at least " if "cut_off" in findings.flags else ""
    if findings.automatic:
        model = f", model {findings.model}" if findings.model else ""
        origin = f"Outlined by {algorithm_name(findings)}{model}."
    else:
        origin = "Not automatic: the outline was supplied by the user."
    volume = f"Liver volume: {bound}{findings.volume_ml:.0f} mL."
    return " ".join([volume, origin, *(FLAGS[f] for f in findings.flags), "For research use."])


def save(dataset: Dataset, stream: BinaryIO, syntax: UID, options: ExportOptions) -> None:
    """Write a DICOM file: in Latin-1, which older systems expect, unless a name needs UTF-8."""
    texts = [options.roi, *(str(e.value) for e in dataset if e.VR in ("PN", "LO", "SH"))]
    dataset.SpecificCharacterSet = "ISO_IR 100" if max("".join(texts)) <= "ÿ" else "ISO_IR 192"
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.file_meta.ImplementationClassUID = HEPAR_UID
    dataset.file_meta.ImplementationVersionName = f"hepar {__version__}"[:16]
    dataset.save_as(stream, enforce_file_format=True)
