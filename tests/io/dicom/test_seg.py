import highdicom
import numpy as np
import pytest
from support.exports import (
    LAYOUTS,
    dciodvfy_errors,
    export,
    findings_of,
    image_at,
    liver_on,
    make_series,
    referenced_position,
    shape_mask,
)

from hepar.findings import EDITED


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_frame_is_the_liver_of_the_image_that_it_refers_to(tmp_path, layout):
    images = make_series(tmp_path / "ct", layout)
    findings = findings_of(tmp_path / "ct")
    written = export(findings, tmp_path / "a.seg.dcm")
    shared = written.SharedFunctionalGroupsSequence[0]
    cosines = shared.PlaneOrientationSequence[0].ImageOrientationPatient
    assert np.allclose(cosines, images[0].ImageOrientationPatient)
    assert np.allclose(shared.PixelMeasuresSequence[0].PixelSpacing, images[0].PixelSpacing)
    assert written.NumberOfFrames == len(images)
    frames = zip(written.PerFrameFunctionalGroupsSequence, written.pixel_array, strict=True)
    for groups, pixels in frames:
        reference = groups.DerivationImageSequence[0].SourceImageSequence[0]
        position = referenced_position(tmp_path / "ct", reference)
        assert np.array_equal(groups.PlanePositionSequence[0].ImagePositionPatient, position)
        assert np.array_equal(pixels, liver_on(image_at(images, position), findings))


@pytest.mark.parametrize("layout", ["supine", "prone", "feet_first"])
def test_highdicom_reads_it_back_voxel_for_voxel(tmp_path, layout):
    uids = [image.SOPInstanceUID for image in make_series(tmp_path / "ct", layout)]
    export(findings_of(tmp_path / "ct"), tmp_path / "a.seg.dcm")
    seg = highdicom.seg.segread(tmp_path / "a.seg.dcm")
    assert np.array_equal(seg.get_pixels_by_source_instance(uids)[..., 0].T, shape_mask())
    assert np.array_equal(seg.get_volume(combine_segments=True).array.sum(), shape_mask().sum())


@pytest.mark.parametrize(("method", "algorithm"), [("cascade", "AUTOMATIC"), (EDITED, "MANUAL")])
def test_the_segment_is_coded(tmp_path, method, algorithm):
    make_series(tmp_path / "ct")
    written = export(findings_of(tmp_path / "ct", method), tmp_path / "a.seg.dcm")
    (segment,) = written.SegmentSequence
    assert (written.SegmentationType, segment.SegmentAlgorithmType) == ("BINARY", algorithm)
    assert segment.SegmentedPropertyTypeCodeSequence[0].CodeValue == "10200004"
    assert segment.SegmentedPropertyCategoryCodeSequence[0].CodeValue == "91723000"


def test_a_lossy_source_is_declared(tmp_path):
    make_series(tmp_path / "ct", LossyImageCompression="01", LossyImageCompressionRatio=8)
    written = export(findings_of(tmp_path / "ct"), tmp_path / "a.seg.dcm")
    assert (written.LossyImageCompression, written.LossyImageCompressionRatio) == ("01", 8)
    assert dciodvfy_errors(tmp_path / "a.seg.dcm", "Segmentation") == []
