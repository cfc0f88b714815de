import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.hospital import assert_same, enhanced, noise, one_exam, save

import hepar
from hepar.errors import InputError
from hepar.volume import Volume


@settings(max_examples=20)
@given(
    angles=st.tuples(*[st.floats(-180, 180)] * 3),
    shear=st.floats(-0.6, 0.6),
    order=st.permutations(range(6)),
    multi_frame=st.booleans(),
)
def test_any_orientation_tilt_and_order(tmp_path_factory, angles, shear, order, multi_frame):
    change = np.eye(4)
    change[1, 2] = shear
    change[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() @ change[:3, :3]
    volume = Volume(noise().array, change @ noise().affine)
    images = one_exam(volume)
    images = [images[k] for k in order]
    for image in images:
        image.InstanceNumber = 1
    folder = tmp_path_factory.mktemp("series")
    save([enhanced(images)] if multi_frame else images, folder)
    assert_same(hepar.load(folder), volume)


@pytest.mark.parametrize(("position", "signs"), [("HFP", (-1, -1, 1)), ("FFS", (-1, 1, -1))])
def test_patient_position_flips_nothing(tmp_path, position, signs):
    volume = Volume(noise().array, np.diag([*signs, 1]) @ noise().affine)
    save(one_exam(volume, PatientPosition=position), tmp_path)
    assert_same(hepar.load(tmp_path), volume)


def test_rounded_positions_are_even(tmp_path):
    volume = noise(40, step_mm=0.625, start_mm=0.04)
    images = one_exam(volume, SliceThickness=5)
    for image in images:
        image.ImagePositionPatient = [round(float(mm), 1) for mm in image.ImagePositionPatient]
    save(images, tmp_path)
    read = hepar.load(tmp_path)
    np.testing.assert_array_equal(read.array, volume.array)
    assert read.spacing_mm[2] == pytest.approx(0.625, abs=0.003)


def test_missing_slices_are_interpolated_and_the_rest_stay(tmp_path):
    volume = noise(12)
    kept = [0, 1, 2, 4, 5, 6, 7, 10, 11]
    images = one_exam(volume)
    save([images[k] for k in kept], tmp_path)
    read = hepar.load(tmp_path)
    assert read.source.resampled and len(read.source.planes) == 9
    assert read.grid.matches(volume.grid) and read.dtype == np.int16
    np.testing.assert_array_equal(read.array[:, :, kept], volume.array[:, :, kept])
    np.testing.assert_allclose(read.array[:, :, 3], volume.array[:, :, [2, 4]].mean(2), atol=0.5)


@given(gaps=st.lists(st.integers(5, 90), min_size=2, max_size=8))
def test_uneven_slices_stay_where_they_are(tmp_path_factory, gaps):
    tenths_mm = np.cumsum([0, *gaps])
    ramp = np.broadcast_to(tenths_mm.astype(np.int16), (12, 10, len(tenths_mm)))
    images = one_exam(Volume(ramp, noise().affine))
    for image, z in zip(images, tenths_mm / 10, strict=True):
        image.ImagePositionPatient = [0, 0, f"{z:.1f}"]
    folder = tmp_path_factory.mktemp("series")
    save(images, folder)
    read = hepar.load(folder)
    z_mm = read.affine[2, 3] + read.affine[2, 2] * np.arange(read.shape[2])
    np.testing.assert_allclose(read.array[3, 3] / 10, z_mm, atol=0.11)


def test_a_large_gap_is_refused(tmp_path):
    images = one_exam(noise(20))
    save(images[:5] + images[14:], tmp_path)
    with pytest.raises(InputError, match=r"gap of 20\.0 mm"):
        hepar.load(tmp_path)


@pytest.mark.parametrize(
    ("keyword", "value", "cause"),
    [
        ("ImagePositionPatient", [30, 8, 6], "shifted sideways"),
        ("ImagePositionPatient", None, "IM3 lacks its position"),
        ("PixelSpacing", [0, 0], "IM3 gives its pixels no size"),
    ],
)
def test_one_bad_slice_is_refused(tmp_path, keyword, value, cause):
    images = one_exam(noise())
    setattr(images[3], keyword, value)
    save(images, tmp_path)
    with pytest.raises(InputError, match=cause):
        hepar.load(tmp_path)


def test_an_impossible_orientation_is_refused(tmp_path):
    save(one_exam(noise(), ImageOrientationPatient=[0] * 6), tmp_path)
    with pytest.raises(InputError, match="ImageOrientationPatient"):
        hepar.load(tmp_path)
