"""Writing a binary Segmentation, with one frame for each source image."""

from typing import BinaryIO

import numpy as np
from pydicom import Dataset
from pydicom.tag import Tag
from pydicom.uid import ExplicitVRLittleEndian, SegmentationStorage

from hepar.findings import ExportOptions, Findings
from hepar.io.dicom import identity
from hepar.io.dicom.items import ANATOMICAL_STRUCTURE, LIVER, Code, coded, decimals, item
from hepar.io.dicom.sampling import Section, sections
from hepar.io.dicom.source import DicomSource, Plane
from hepar.volume import LPS_TO_RAS, Grid, box_between

_SEGMENT_NUMBER = 1
_COLOUR_CIELAB = [41661, 41167, 40792]
_SEGMENTATION: Code = ("113076", "DCM", "Segmentation")
_SOURCE_IMAGE: Code = ("121322", "DCM", "Source image for image processing operation")
_DIMENSIONS = {
    "ReferencedSegmentNumber": "SegmentIdentificationSequence",
    "ImagePositionPatient": "PlanePositionSequence",
}
_LOSSY_DETAILS = ("LossyImageCompressionRatio", "LossyImageCompressionMethod")


def write(findings: Findings, stream: BinaryIO, options: ExportOptions) -> None:
    source = identity.check_exportable(findings.scan, options)
    grid = findings.mask.grid
    dataset = identity.new_object(findings, source, SegmentationStorage, "SEG")
    series = item(
        SeriesInstanceUID=source.series_uid,
        ReferencedInstanceSequence=identity.instance_references(source.planes),
    )
    content = item(
        ImageType=["DERIVED", "PRIMARY"],
        ContentDate=dataset.SeriesDate,
        ContentTime=dataset.SeriesTime,
        ContentLabel=identity.short_label(findings).upper().replace(" ", "_"),
        ContentDescription=dataset.SeriesDescription,
        ContentCreatorName="",
        SegmentationType="BINARY",
        SegmentsOverlap="NO",
        SegmentSequence=[_segment(findings, options.roi)],
        ReferencedSeriesSequence=[series],
        SharedFunctionalGroupsSequence=[_shared_groups(grid, source.resampled)],
        PerFrameFunctionalGroupsSequence=[
            _frame_groups(plane, number) for number, plane in enumerate(source.planes, 1)
        ],
    )
    pixels = _pixels(sections(findings, source), source, grid)
    for part in content, pixels, identity.frame_of_reference(source), _dimensions(), _lossy(source):
        dataset.update(part)
    identity.save(dataset, stream, ExplicitVRLittleEndian, options)


def _segment(findings: Findings, name: str) -> Dataset:
    segment = item(
        SegmentNumber=_SEGMENT_NUMBER,
        SegmentLabel=name,
        SegmentDescription=identity.remarks(findings),
        SegmentAlgorithmType="AUTOMATIC" if findings.automatic else "MANUAL",
        SegmentedPropertyCategoryCodeSequence=coded(ANATOMICAL_STRUCTURE),
        SegmentedPropertyTypeCodeSequence=coded(LIVER),
        RecommendedDisplayCIELabValue=_COLOUR_CIELAB,
    )
    if findings.automatic:
        segment.SegmentAlgorithmName = identity.algorithm_name(findings)
    return segment


def _dimensions() -> Dataset:
    uid = identity.new_uid()
    return item(
        DimensionOrganizationSequence=[item(DimensionOrganizationUID=uid)],
        DimensionIndexSequence=[
            item(
                DimensionOrganizationUID=uid,
                DimensionIndexPointer=Tag(keyword),
                FunctionalGroupPointer=Tag(group),
                DimensionDescriptionLabel=keyword,
            )
            for keyword, group in _DIMENSIONS.items()
        ],
    )


def _lossy(source: DicomSource) -> Dataset:
    """An image made from a lossy one must say so."""
    header = source.planes[0].header
    if identity.copied(header, "LossyImageCompression") != "01":
        return item(LossyImageCompression="00")
    details = {key: text for key in _LOSSY_DETAILS if (text := identity.copied(header, key))}
    return item(LossyImageCompression="01", **details)


def _shared_groups(grid: Grid, uneven: bool) -> Dataset:
    column_mm, row_mm, _ = grid.spacing_mm
    axes_lps = ((LPS_TO_RAS @ grid.affine)[:3, :3] / grid.spacing_mm).T
    step_mm = grid.spacing_mm[2] * abs(np.linalg.det(axes_lps))
    measures = item(PixelSpacing=decimals(row_mm, column_mm), SliceThickness=decimals(step_mm))
    if not uneven:
        measures.SpacingBetweenSlices = measures.SliceThickness
    return item(
        PixelMeasuresSequence=[measures],
        PlaneOrientationSequence=[item(ImageOrientationPatient=decimals(*axes_lps[:2].ravel()))],
    )


def _frame_groups(plane: Plane, number: int) -> Dataset:
    image = identity.image_reference(plane)
    image.PurposeOfReferenceCodeSequence = coded(_SOURCE_IMAGE)
    image.SpatialLocationsPreserved = "YES"
    return item(
        DerivationImageSequence=[
            item(SourceImageSequence=[image], DerivationCodeSequence=coded(_SEGMENTATION))
        ],
        FrameContentSequence=[item(DimensionIndexValues=[_SEGMENT_NUMBER, number])],
        PlanePositionSequence=[item(ImagePositionPatient=decimals(*plane.position_lps))],
        SegmentIdentificationSequence=[item(ReferencedSegmentNumber=_SEGMENT_NUMBER)],
    )


def _pixels(parts: list[Section], source: DicomSource, grid: Grid) -> Dataset:
    columns, rows, _ = grid.shape
    by_plane = {part.plane: part for part in parts}
    packed = []
    # Frames follow each other bit by bit, so only eight of them are sure to end on a byte.
    for first in range(0, len(source.planes), 8):
        planes = source.planes[first : first + 8]
        frames = np.zeros((len(planes), rows, columns), bool)
        for frame, plane in zip(frames, planes, strict=True):
            if part := by_plane.get(plane):
                frame[box_between(part.corner, part.corner + part.pixels.shape)] = part.pixels
        packed.append(np.packbits(frames, bitorder="little").tobytes())
    dataset = item(
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        NumberOfFrames=len(source.planes),
        Rows=rows,
        Columns=columns,
        BitsAllocated=1,
        BitsStored=1,
        HighBit=0,
        PixelRepresentation=0,
    )
    dataset.add_new("PixelData", "OB", b"".join(packed))
    return dataset
