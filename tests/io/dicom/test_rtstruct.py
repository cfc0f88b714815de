import re
from dataclasses import replace

import numpy as np
import pytest
from pydicom.uid import ImplicitVRLittleEndian
from skimage.measure import points_in_poly
from support.exports import (
    LAYOUTS,
    export,
    findings_of,
    image_at,
    liver_on,
    make_series,
    referenced_position,
    run_tool,
    shape_mask,
)
from support.series import ct_images, save_images

import hepar
from hepar.findings import EDITED
from hepar.volume import Volume


def plastimatch_dice(findings, folder, tmp_path):
    export(findings, tmp_path / "a.rtstruct.dcm")
    run_tool(
        "plastimatch",
        *("convert", "--input", tmp_path / "a.rtstruct.dcm", "--referenced-ct", folder),
        *("--output-prefix", tmp_path / "back", "--prefix-format", "nii.gz"),
    )
    back = hepar.load_mask(tmp_path / "back" / "Liver.nii.gz").on_grid(findings.mask.grid).array
    return 2 * (back & findings.mask.array).sum() / (back.sum() + findings.mask.array.sum())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_contours_enclose_the_liver_by_each_images_own_header(tmp_path, layout):
    images = make_series(tmp_path / "ct", layout)
    findings = findings_of(tmp_path / "ct")
    written = export(findings, tmp_path / "a.rtstruct.dcm")
    drawn = np.zeros_like(shape_mask())
    centres = np.indices(drawn.shape[:2]).reshape(2, -1).T
    for contour in written.ROIContourSequence[0].ContourSequence:
        position = referenced_position(tmp_path / "ct", contour.ContourImageSequence[0])
        image = image_at(images, position)
        axes = np.reshape(image.ImageOrientationPatient, (2, 3))
        offsets = np.reshape(contour.ContourData, (contour.NumberOfContourPoints, 3)) - position
        assert np.abs(offsets @ np.cross(*axes)).max() < 0.001
        inside = points_in_poly(centres, offsets @ axes.T / image.PixelSpacing[::-1])
        drawn[:, :, image.InstanceNumber - 1] += inside.reshape(drawn.shape[:2])
    assert np.array_equal(drawn.T, [liver_on(image, findings) for image in images])


@pytest.mark.parametrize("layout", ["supine", "prone", "feet_first"])
def test_plastimatch_reads_it_back(tmp_path, layout):
    make_series(tmp_path / "ct", layout)
    assert plastimatch_dice(findings_of(tmp_path / "ct"), tmp_path / "ct", tmp_path) >= 0.995


def test_plastimatch_reads_a_real_liver_back(formats, tmp_path):
    folder = formats / "ge_liver_seg"
    findings = hepar.from_mask(folder / "ct", folder / "liver.dcm")
    assert plastimatch_dice(findings, folder / "ct", tmp_path) >= 0.995


def test_the_layout_is_what_planning_systems_expect(tmp_path):
    images = make_series(tmp_path / "ct")
    written = export(findings_of(tmp_path / "ct"), tmp_path / "a.rtstruct.dcm")
    (frame,) = written.ReferencedFrameOfReferenceSequence
    (study,) = frame.RTReferencedStudySequence
    (series,) = study.RTReferencedSeriesSequence
    (roi,) = written.StructureSetROISequence
    assert written.file_meta.TransferSyntaxUID == ImplicitVRLittleEndian
    assert frame.FrameOfReferenceUID == images[0].FrameOfReferenceUID
    assert roi.ReferencedFrameOfReferenceUID == images[0].FrameOfReferenceUID
    assert study.ReferencedSOPInstanceUID == images[0].StudyInstanceUID
    assert series.SeriesInstanceUID == images[0].SeriesInstanceUID
    listed = [image.ReferencedSOPInstanceUID for image in series.ContourImageSequence]
    assert listed == [image.SOPInstanceUID for image in images]
    assert (roi.ROIName, roi.ROIGenerationAlgorithm) == ("Liver", "AUTOMATIC")
    assert written.RTROIObservationsSequence[0].RTROIInterpretedType == "ORGAN"
    for contour in written.ROIContourSequence[0].ContourSequence:
        assert all(re.fullmatch(r"-?\d+\.\d{3}", str(value)) for value in contour.ContourData)


def test_an_edited_or_doubtful_result_says_so(tmp_path):
    make_series(tmp_path / "ct")
    findings = findings_of(tmp_path / "ct", EDITED, flags=["cut_off"])
    written = export(findings, tmp_path / "a.rtstruct.dcm")
    assert written.StructureSetROISequence[0].ROIGenerationAlgorithm == "MANUAL"
    assert "REVIEW" in written.StructureSetLabel


def test_a_contour_longer_than_explicit_vr_allows_reads_back(tmp_path):
    scan = Volume(np.full((120, 120, 3), -900), np.diag([-1, -1, 2, 1]))
    findings = findings_of(save_images(ct_images(scan), tmp_path / "ct"))
    sieve = np.ones(scan.shape, np.uint8)
    sieve[1::3, 1::3] = 0
    findings = replace(findings, mask=Volume(sieve, scan.affine))
    written = export(findings, tmp_path / "a.rtstruct.dcm")
    assert written.ROIContourSequence[0].ContourSequence[0].get_item("ContourData").length > 65534
    back = hepar.load_mask(tmp_path / "a.rtstruct.dcm", scan=findings.scan)
    assert np.array_equal(back.array, sieve)
