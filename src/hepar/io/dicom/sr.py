"""Writing a measurement report (TID 1500) with the volume and the mean attenuation.

The measurements form a plain group (TID 1501) that refers to the CT alone. A volumetric group
would have to refer to a SEG, and the report may be written without one.
"""

from typing import BinaryIO

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import ComprehensiveSRStorage, ExplicitVRLittleEndian

from hepar import __version__
from hepar.findings import ExportOptions, Findings
from hepar.io.dicom import identity
from hepar.io.dicom.items import ANATOMICAL_STRUCTURE, LIVER, item
from hepar.io.dicom.parsing import quiet
from hepar.io.dicom.sampling import sections
from hepar.io.dicom.source import Plane

_CT = Code("25045-6", "LN", "CT unspecified body region")
_DEVICE = sr.CodedConcept("121007", "DCM", "Device")
_COMMENT = Code("121106", "DCM", "Comment")
_VOLUME = Code("118565006", "SCT", "Volume")
_ATTENUATION = Code("112031", "DCM", "Attenuation Coefficient")
_MEAN = Code("373098007", "SCT", "Mean")
_MINIMUM = Code("255605001", "SCT", "Minimum")
_VOXEL_SUM = Code("126030", "DCM", "Sum of segmented voxel volumes")
_ML = Code("ml", "UCUM", "milliliter")
_HU = Code("[hnsf'U]", "UCUM", "Hounsfield unit")


def write(findings: Findings, stream: BinaryIO, options: ExportOptions) -> None:
    source = identity.check_exportable(findings.scan, options)
    planes = [section.plane for section in sections(findings, source)]
    dataset = identity.new_object(findings, source, ComprehensiveSRStorage, "SR")
    series = item(
        SeriesInstanceUID=source.series_uid,
        ReferencedSOPSequence=identity.instance_references(planes),
    )
    dataset.update(
        item(
            ContentDate=dataset.SeriesDate,
            ContentTime=dataset.SeriesTime,
            CompletionFlag="COMPLETE",
            VerificationFlag="UNVERIFIED",
            PreliminaryFlag="PRELIMINARY",
            ReferencedPerformedProcedureStepSequence=[],
            PerformedProcedureCodeSequence=[],
            CurrentRequestedProcedureEvidenceSequence=[
                item(StudyInstanceUID=dataset.StudyInstanceUID, ReferencedSeriesSequence=[series])
            ],
        )
    )
    # A source's malformed UID must be referred to as it is.
    with quiet():
        dataset.update(_report(_group(findings, planes, options.roi)))
    identity.save(dataset, stream, ExplicitVRLittleEndian, options)


def _report(group: sr.MeasurementsAndQualitativeEvaluations) -> Dataset:
    device = sr.DeviceObserverIdentifyingAttributes(uid=identity.HEPAR_UID, name="hepar")
    context = sr.ObservationContext(observer_device_context=sr.ObserverContext(_DEVICE, device))
    return sr.MeasurementReport(context, _CT, imaging_measurements=[group])[0]


def _group(
    findings: Findings, planes: list[Plane], name: str
) -> sr.MeasurementsAndQualitativeEvaluations:
    algorithm = sr.AlgorithmIdentification(identity.algorithm_name(findings), __version__)
    group = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(identity.new_uid(), name),
        finding_category=Code(*ANATOMICAL_STRUCTURE),
        finding_type=Code(*LIVER),
        finding_sites=[sr.FindingSite(Code(*LIVER))],
        algorithm_id=algorithm if findings.automatic else None,
        measurements=_measurements(findings),
        source_images=_source_images(planes),
    )
    comment = sr.TextContentItem(_COMMENT, identity.remarks(findings), "CONTAINS")
    group[0].ContentSequence.append(comment)
    return group


def _measurements(findings: Findings) -> list[sr.Measurement]:
    bound = _MINIMUM if "cut_off" in findings.flags else None
    volume_ml, mean_hu = round(findings.volume_ml, 2), findings.mean_hu
    measurements = [sr.Measurement(_VOLUME, volume_ml, _ML, derivation=bound, method=_VOXEL_SUM)]
    if mean_hu is not None:
        measurements.append(sr.Measurement(_ATTENUATION, round(mean_hu, 2), _HU, derivation=_MEAN))
    return measurements


def _source_images(planes: list[Plane]) -> list[sr.SourceImageForMeasurementGroup]:
    frames: dict[tuple[str, str], list[int]] = {}
    for plane in planes:
        numbers = frames.setdefault((plane.sop_class_uid, plane.sop_instance_uid), [])
        if plane.frame is not None:
            numbers.append(plane.frame)
    return [
        sr.SourceImageForMeasurementGroup(*uids, sorted(numbers) or None)
        for uids, numbers in frames.items()
    ]
