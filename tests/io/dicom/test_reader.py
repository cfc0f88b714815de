"""Real files with known answers."""

import hashlib
import json

import numpy as np
import pytest
from support.hospital import assert_same

import hepar
from hepar.errors import InputError
from hepar.io.dicom.reader import read
from hepar.io.listing import inspect
from hepar.volume import LPS_TO_RAS

CT2 = "dicomdir_multi_patient/77654033/CT2"
CT5N = "dicomdir_multi_patient/98892001/CT5N"


def test_every_series_has_its_known_values_and_positions(formats):
    cases = json.loads((formats / "expected.json").read_text())
    series = {name: case for name, case in cases.items() if "positions_lps" in case}
    assert len(series) > 20
    for name in series.keys() - {CT2}:
        case, volume = series[name], hepar.load(formats / name)
        positions = [plane.position_lps for plane in volume.source.planes]
        np.testing.assert_allclose(positions, case["positions_lps"], atol=1e-3, err_msg=name)
        lps = LPS_TO_RAS @ volume.affine
        in_plane = np.reshape(case["iop"], (2, 3)).T * case["spacing_xy"]
        np.testing.assert_allclose(lps[:3, :2], in_plane, atol=1e-4, err_msg=name)
        assert volume.source.resampled == (name == "ge_tilt_uneven")
        if volume.source.resampled:
            continue
        placed = lps[:3, 3] + np.outer(range(len(positions)), lps[:3, 2])
        np.testing.assert_allclose(placed, positions, atol=1e-3, err_msg=name)
        assert list(volume.shape[::-1]) == case["shape_zyx"], name
        assert volume.array.T.flags.c_contiguous
        if case["sha16"]:
            assert hashlib.sha256(volume.array.T).hexdigest()[:16] == case["sha16"], name
        else:
            assert volume.dtype == np.float32
            assert volume.array.sum(dtype=float) == pytest.approx(case["sum"], abs=0.01)


def test_a_tilted_uneven_series_keeps_both_ends(formats):
    volume = hepar.load(formats / "ge_tilt_uneven")
    for k, name in ((0, "12.dcm"), (-1, "17.dcm")):
        end = hepar.load(formats / "ge_tilt_uneven" / name)
        np.testing.assert_array_equal(volume.array[:, :, k], end.array[:, :, 0])
        corner = volume.grid.to_mm(np.array([0, 0, range(volume.shape[2])[k]]))
        np.testing.assert_allclose(corner, end.affine[:3, 3], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (CT2, "gap of 202.5 mm"),
        ("dicomdir_multi_patient", "several patients.*\n1: patient 77654033.*2: patient 98890234"),
        ("dicomdir_multi_patient/DICOMDIR", "several patients"),
        ("dicomdir_multi_patient/98892001/CT2N", "only CT localizer"),
        ("dicomdir_multi_patient/77654033/CR1", "only CR"),
        ("not_ct", "only MR"),
        ("not_ct/MR_small_RLE.dcm", "only MR"),
        ("rtstruct_tps/rtss.dcm", "only RTSTRUCT"),
        ("philips_tilt_mixed/S4010", "only Secondary Capture"),
        ("nifti_abdomen_3mm", "example_ct_sm.nii.gz.*hepar batch"),
        ("README.md", "not DICOM"),
    ],
)
def test_refusals_name_the_cause(formats, name, cause):
    with pytest.raises(InputError, match=cause):
        hepar.load(formats / name)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("enhanced_ct_perfusion", "perfusion map"),
        ("single_slice_codecs/693_UNCR.dcm", "single slice. Give the folder"),
    ],
)
def test_what_reads_but_is_no_ct_volume_carries_its_refusal(formats, name, cause):
    assert cause in hepar.load(formats / name).source.refusal


def test_an_unspecified_rescale_type_is_no_reason_to_refuse(formats):
    assert hepar.load(formats / "derived_codecs/jpeg_lossless").source.refusal is None


def test_a_zip_and_a_named_series_equal_the_folder(formats):
    expected = hepar.load(formats / CT5N)
    assert_same(read(formats / "derived_codecs/ct5n.zip", threads=1), expected)
    assert_same(hepar.load(formats / "dicomdir_multi_patient", series=2), expected)
    with pytest.raises(InputError, match="series 1 to 2, and no series 3"):
        hepar.load(formats / "dicomdir_multi_patient", series=3)


def test_localizers_and_dose_screens_are_not_volumes(formats):
    volumes = inspect(formats / "philips_tilt_mixed")
    assert [(v.images, v.tilt_degrees) for v in volumes] == [(4, 18.5), (3, 16.5)]


def test_a_seg_beside_the_series_is_skipped_and_protected(formats):
    volume = hepar.load(formats / "ge_liver_seg")
    assert volume.shape == (512, 512, 3)
    assert formats / "ge_liver_seg/liver.dcm" in volume.source.files


def test_erased_uids_are_empty(formats):
    source = hepar.load(formats / "siemens_j2k_abdomen/ct").source
    assert source.series_uid == ""
    assert "PixelData" not in source.planes[0].header


def test_the_chaos_zip_lies_on_the_grid_of_its_mask(data):
    volume = hepar.load(data / "dicom/chaos_03.zip")
    mask = hepar.load(data / "dicom/chaos_03_liver.nii.gz")
    assert mask.aligned(volume.affine).grid.matches(volume.grid)


def test_of_three_phases_the_portal_one_is_taken(data):
    path = data / "dicom/hcc_three_phases.zip"
    assert [(v.images, v.phase) for v in inspect(path)] == [(18, None), (75, 1), (75, 2)]
    source = hepar.load(path).source
    assert (source.series, source.volumes_found) == (3, 3)
    assert {plane.header.AcquisitionNumber for plane in source.planes} == {3}
