"""The packaged model. Floors lie a little under the model card's figures."""

import numpy as np
import pytest
from scipy import ndimage
from support.cases import upright_case
from support.geometry import ORDERS, dice, stored_as

import hepar
from hepar.methods.cascade.method import PACKAGED_MODEL
from hepar.methods.modelfile import read_model, write_model
from hepar.resample import resample, respaced
from hepar.volume import Volume


@pytest.fixture(scope="module")
def real(data):
    name = "lits_018.nii.gz"
    return hepar.load(data / "val/images" / name), hepar.load_mask(data / "val/labels" / name)


def test_finds_the_synthetic_liver(segmenter, abdomen):
    result = segmenter(abdomen[0])
    assert dice(result.mask, abdomen[1]) > 0.93
    assert result.status == "ok"


def test_all_48_voxel_orders_give_one_mask(segmenter, abdomen):
    expected = segmenter(abdomen[0]).mask
    for order in ORDERS:
        scan = stored_as(abdomen[0], order)
        mask = segmenter(scan).mask
        assert np.array_equal(mask.affine, scan.affine)
        assert np.array_equal(mask.array, stored_as(expected, order).array)


def test_the_thread_count_changes_nothing(segmenter, abdomen):
    assert np.array_equal(hepar.segment(abdomen[0], threads=1).mask, segmenter(abdomen[0]).mask)


def test_clipping_and_nan_change_nothing(segmenter, abdomen):
    scan = abdomen[0]
    clipped = np.where(scan.array < -900, np.nan, scan.array.clip(-160, 240))
    assert np.array_equal(segmenter(Volume(clipped, scan.affine)).mask, segmenter(scan).mask)


@pytest.mark.parametrize(("split", "mean"), [("test", 0.97), ("external", 0.962)])
def test_accuracy_on_real_scans(segmenter, data, split, mean):
    scores = [
        dice(segmenter(image).mask, hepar.load_mask(data / split / "labels" / image.name))
        for image in sorted((data / split / "images").iterdir())
    ]
    assert np.mean(scores) > mean
    assert min(scores) > 0.95


def test_accuracy_on_the_chaos_series(segmenter, data):
    mask = segmenter(data / "dicom" / "chaos_03.zip").mask
    assert hepar.evaluate(mask, data / "dicom" / "chaos_03_liver.nii.gz").dice > 0.967


def test_thick_slices_keep_the_volume(segmenter, data):
    scan = hepar.load(data / "dicom" / "hcc_three_phases.zip", series=3).upright()
    thick = resample(scan, respaced(scan.grid, [10, *scan.spacing_mm[1:]]))
    assert segmenter(thick).volume_ml == pytest.approx(segmenter(scan).volume_ml, rel=0.015)


@pytest.mark.parametrize(("thickness_mm", "grows"), [(4.9, False), (7.5, True), (12, True)])
def test_the_thick_bias_acts_on_thick_slices_alone(
    segmenter, abdomen, tmp_path, thickness_mm, grows
):
    packaged = read_model(PACKAGED_MODEL, "cascade")
    settings = {name: value for name, value in packaged.settings.items() if name != "thick_bias"}
    write_model(tmp_path / "plain", "cascade", settings, packaged.training, packaged.parts)
    scan = abdomen[0].upright()
    scan = resample(scan, respaced(scan.grid, [thickness_mm, *scan.spacing_mm[1:]]))
    plain, biased = hepar.segment(scan, model=tmp_path / "plain").mask, segmenter(scan).mask
    assert np.all(biased.array >= plain.array)
    assert (biased.array.sum() > plain.array.sum()) == grows


def test_limbs_hold_no_liver(segmenter, data):
    statuses = [segmenter(path).status for path in (data / "no_liver" / "images").iterdir()]
    assert statuses == ["no_liver"] * 14


def test_a_heart_alone_is_no_mirrored_liver(segmenter, data):
    scan, liver = upright_case(data / "train", "004")
    above = np.nonzero(liver.array)[0].max() + 1 + round(5 / scan.spacing_mm[0])
    assert segmenter(scan.cropped(np.s_[above:, :, :])).status == "no_liver"


def test_a_colon_full_of_contrast_is_no_liver(segmenter, data):
    scan, liver = upright_case(data / "train", "015")
    below = np.nonzero(liver.array)[0].min() - round(5 / scan.spacing_mm[0])
    assert segmenter(scan.cropped(np.s_[:below, :, :])).status == "no_liver"


def ball(volume, centre, radius_mm):
    offsets = zip(np.indices(volume.shape, sparse=True), centre, volume.spacing_mm, strict=True)
    return sum(((axis - at) * mm) ** 2 for axis, at, mm in offsets) < radius_mm**2


@pytest.mark.parametrize("level_hu", [110, 240])
def test_a_full_bladder_is_no_liver(segmenter, real, level_hu):
    scan, reference = (volume.upright() for volume in real)
    pelvis = scan.cropped(np.s_[: np.nonzero(reference.array)[0].min() - 8, :, :])
    k = pelvis.shape[0] // 3
    centre = [k, *np.median(np.argwhere(pelvis.array[k] > -120), axis=0) - [15, 0]]
    hu = np.where(ball(pelvis, centre, 50), level_hu, pelvis.array)
    assert segmenter(Volume(hu, pelvis.affine)).status == "no_liver"


def test_gas_in_a_lesion_stays_in_the_mask(segmenter, real):
    scan, reference = real
    depth_mm = ndimage.distance_transform_edt(reference.array, scan.spacing_mm)
    gas = ball(scan, np.unravel_index(depth_mm.argmax(), scan.shape), 35) & (depth_mm > 5)
    mask = segmenter(Volume(np.where(gas, -1000, scan.array), scan.affine)).mask
    assert mask.array[gas].mean() > 0.95


@pytest.mark.parametrize("axes", [(0, 2, 1), (1, 2, 0), (2, 0, 1), (2, 1, 0)])
def test_swapped_axes_are_flagged_and_the_voxels_are_right(segmenter, real, axes):
    scan, reference = real
    affine = scan.affine.copy()
    affine[:3, :3] *= scan.spacing_mm[list(axes)] / scan.spacing_mm
    result = segmenter(Volume(scan.array.transpose(axes), affine))
    assert result.flags == ["orientation_suspect"]
    assert dice(result.mask, reference.array.transpose(axes)) > 0.95


@pytest.mark.parametrize("axis", range(3))
def test_a_wrong_header_is_flagged_and_the_voxels_are_right(segmenter, real, axis):
    scan, reference = real
    result = segmenter(Volume(np.flip(scan.array, axis), scan.affine))
    assert "orientation_suspect" in result.flags
    assert dice(result.mask, np.flip(reference.array, axis)) > 0.95


def test_part_of_a_liver_is_outlined_and_flagged(segmenter, real):
    middle = int(np.median(np.nonzero(real[1].array)[2]))
    scan, reference = (volume.cropped(np.s_[:, :, middle:]) for volume in real)
    result = segmenter(scan)
    assert result.flags == ["cut_off"]
    assert dice(result.mask, reference) > 0.93


def test_a_liver_in_two_pieces_keeps_both_and_is_flagged(segmenter, real):
    scan, reference = (volume.upright() for volume in real)
    liver = reference.array > 0
    cut = int(np.percentile(np.nonzero(liver)[2], 75))
    gone = np.zeros_like(liver)
    gone[..., cut - 16 : cut] = liver[..., cut - 16 : cut]
    result = segmenter(Volume(np.where(gone, -90, scan.array), scan.affine))
    assert "in_pieces" in result.flags
    assert dice(result.mask, liver & ~gone) > 0.95


def test_a_second_liver_far_away_is_a_rival_and_no_lobe(segmenter, real):
    scan, reference = (volume.upright() for volume in real)
    smaller = scan.array.copy()
    smaller[: int(np.median(np.nonzero(reference.array)[0]))] = -160
    result = segmenter(Volume(np.concatenate([scan.array, smaller]), scan.affine))
    assert dice(result.mask.array[: scan.shape[0]], reference.array) > 0.95
    assert not result.mask.array[scan.shape[0] :].any()
    assert "low_confidence" in result.flags and result.confidence > 0.91


def resected(split, case):
    """A scan, the part of its liver to take out, and what is left."""
    scan, reference = upright_case(split, case)
    liver = reference.array > 0
    points = np.argwhere(liver)
    right = np.median(points[points[:, 2] < np.percentile(points[:, 2], 30)], axis=0)
    gone = liver & ball(scan, right, 75)
    return scan, gone, liver & ~gone


@pytest.mark.parametrize(("case", "flips"), [("000", ()), ("016", ()), ("000", (2,))])
def test_a_mass_that_is_larger_than_the_liver_is_left_out(segmenter, data, case, flips):
    scan, gone, left = resected(data / "train", case)
    k = np.nonzero(gone | left)[0].min() - int(110 / scan.spacing_mm[0])
    j, i = np.median(np.argwhere(scan.array[k] > -120), axis=0)
    mass = ball(scan, (k, j - 13, i), 85) & (scan.array > -150)
    noise = np.random.default_rng(0).normal(0, 8, scan.shape)
    hu = np.select([gone, mass], [noise - 90, noise + 100], scan.array)
    result = segmenter(Volume(np.flip(hu, flips).astype(np.float32), scan.affine))
    assert dice(result.mask, np.flip(left, flips)) > 0.92
    assert ("orientation_suspect" in result.flags) == bool(flips)


def test_the_outline_of_a_resected_liver_stays_out_of_a_solid_lung(segmenter, data):
    scan, gone, left = resected(data / "val", "011")
    air = ndimage.binary_opening(scan.array < -150, np.ones((1, 3, 3)))
    body = np.stack([ndimage.binary_fill_holes(~each) for each in air])
    lung = ndimage.binary_dilation(air & body, iterations=2) & (scan.array < 75)
    noise = np.random.default_rng(0).normal(0, 12, scan.shape)
    hu = np.select([gone, lung], [noise - 90, noise + 75], scan.array)
    assert dice(segmenter(Volume(hu.astype(np.float32), scan.affine)).mask, left) > 0.9
