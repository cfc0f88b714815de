"""Writing an RT Structure Set."""

from typing import BinaryIO

from pydicom import Dataset
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage

from hepar.findings import ExportOptions, Findings
from hepar.io.dicom import identity
from hepar.io.dicom.items import LIVER, coded, item
from hepar.io.dicom.sampling import Section, sections
from hepar.io.dicom.source import DicomSource
from hepar.io.dicom.tracing import trace
from hepar.volume import LPS_TO_RAS, Array

_ROI_NUMBER = 1
_COLOUR_RGB = [221, 130, 101]
_DETACHED_STUDY_MANAGEMENT = "1.2.840.10008.3.1.2.3.1"


def write(findings: Findings, stream: BinaryIO, options: ExportOptions) -> None:
    source = identity.check_exportable(findings.scan, options)
    dataset = identity.new_object(findings, source, RTStructureSetStorage, "RTSTRUCT")
    dataset.update(identity.frame_of_reference(source))
    pixel_steps_lps = (LPS_TO_RAS @ findings.mask.affine)[:3, [1, 0]].T
    contours = [c for part in sections(findings, source) for c in _contours(part, pixel_steps_lps)]
    dataset.update(
        item(
            OperatorsName="",
            StructureSetLabel=identity.short_label(findings),
            StructureSetName=dataset.SeriesDescription,
            StructureSetDescription=identity.remarks(findings),
            StructureSetDate=dataset.SeriesDate,
            StructureSetTime=dataset.SeriesTime,
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[_reference_chain(dataset, source)],
            StructureSetROISequence=[_roi(findings, options.roi, dataset.FrameOfReferenceUID)],
            ROIContourSequence=[
                item(
                    ReferencedROINumber=_ROI_NUMBER,
                    ROIDisplayColor=_COLOUR_RGB,
                    ContourSequence=contours,
                )
            ],
            RTROIObservationsSequence=[_observation()],
        )
    )
    # Explicit VR would cap a contour at 65,534 bytes.
    identity.save(dataset, stream, ImplicitVRLittleEndian, options)


def _reference_chain(dataset: Dataset, source: DicomSource) -> Dataset:
    series = item(
        SeriesInstanceUID=source.series_uid,
        ContourImageSequence=[identity.image_reference(plane) for plane in source.planes],
    )
    study = item(
        ReferencedSOPClassUID=_DETACHED_STUDY_MANAGEMENT,
        ReferencedSOPInstanceUID=dataset.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    return item(FrameOfReferenceUID=dataset.FrameOfReferenceUID, RTReferencedStudySequence=[study])


def _roi(findings: Findings, name: str, frame_of_reference_uid: str) -> Dataset:
    return item(
        ROINumber=_ROI_NUMBER,
        ReferencedFrameOfReferenceUID=frame_of_reference_uid,
        ROIName=name,
        ROIGenerationAlgorithm="AUTOMATIC" if findings.automatic else "MANUAL",
        ROIGenerationDescription=identity.algorithm_name(findings),
    )


def _observation() -> Dataset:
    return item(
        ObservationNumber=1,
        ReferencedROINumber=_ROI_NUMBER,
        RTROIIdentificationCodeSequence=coded(LIVER),
        RTROIInterpretedType="ORGAN",
        ROIInterpreter="",
    )


def _contours(section: Section, pixel_steps_lps: Array) -> list[Dataset]:
    """One contour for each island. `pixel_steps_lps` lead to the next row and the next column."""
    contours = []
    for polygon in trace(section.pixels):
        points_lps = section.plane.position_lps + (polygon + section.corner) @ pixel_steps_lps
        contour = item(
            ContourImageSequence=[identity.image_reference(section.plane)],
            ContourGeometricType="CLOSED_PLANAR",
            NumberOfContourPoints=len(polygon),
        )
        # Implicit VR stores no VR, and pydicom passes bytes through far faster than decimals.
        contour.add_new("ContourData", "OB", _decimal_bytes(points_lps))
        contours.append(contour)
    return contours


def _decimal_bytes(points_mm: Array) -> bytes:
    values = tuple(points_mm.ravel().tolist())
    text = (b"%.3f\\" * len(values) % values)[:-1]
    return text + b" " * (len(text) % 2)
