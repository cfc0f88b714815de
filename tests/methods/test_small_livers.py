"""The cascade's magnified looks at small bodies and small livers."""

import numpy as np
import pytest
from support.cases import upright_case
from support.geometry import ORDERS, dice, stored_as

from hepar.methods.cascade.method import load
from hepar.volume import Volume, bounding_box


def shrunk(volume, scale):
    return Volume(volume.array, np.diag([scale, scale, scale, 1]) @ volume.affine)


@pytest.fixture(scope="module")
def fine_spacing_mm():
    cascade = load(None, 2, "cpu")
    return lambda scan: cascade.predict(scan).probability.spacing_mm


@pytest.mark.parametrize(("case", "scale"), [("035", 0.5), ("010", 0.4), ("042", 0.4)])
def test_a_liver_of_an_infants_size_is_outlined(segmenter, data, case, scale):
    scan, reference = upright_case(data / "train", case)
    result = segmenter(shrunk(scan, scale))
    assert dice(result.mask, reference) > 0.97
    assert dice(result.map("coarse").array > 0.5, reference) > 0.9


def test_a_small_body_under_a_mirrored_header_is_flagged(segmenter, data):
    scan, reference = upright_case(data / "train", "035")
    result = segmenter(shrunk(Volume(scan.array[..., ::-1], scan.affine), 0.45))
    assert "orientation_suspect" in result.flags
    assert dice(result.mask, reference.array[..., ::-1]) > 0.97


def test_a_small_body_without_its_liver_holds_none(segmenter, data):
    scan, reference = upright_case(data / "val", "018")
    span = bounding_box(reference.array)[0]
    parts = scan.cropped(np.s_[: span.start - 4, :, :]), scan.cropped(np.s_[span.stop + 4 :, :, :])
    assert [segmenter(shrunk(part, 0.45)).status for part in parts] == ["no_liver"] * 2


def test_a_small_liver_gives_one_mask_in_any_voxel_order(segmenter, abdomen):
    scan = shrunk(abdomen[0], 0.45)
    expected = segmenter(scan).mask
    assert dice(expected, abdomen[1]) > 0.93
    for order in ORDERS[7::13]:
        assert np.array_equal(segmenter(stored_as(scan, order)).mask, stored_as(expected, order))


def test_only_a_whole_small_liver_is_magnified(fine_spacing_mm, abdomen):
    scan, reference = (volume.upright() for volume in abdomen)
    middle = int(np.percentile(np.nonzero(reference.array)[0], 70))
    usual = pytest.approx([2, 1.5, 1.5])
    assert fine_spacing_mm(scan) == usual
    assert fine_spacing_mm(scan.cropped(np.s_[middle:, :, :])) == usual
    half = 0.5 * np.cbrt(1400 / (reference.array.sum() * reference.grid.voxel_ml))
    assert fine_spacing_mm(shrunk(scan, half)) == pytest.approx([1, 0.75, 0.75], rel=0.05)


def test_magnifying_draws_a_small_liver_as_well_as_a_large_one(segmenter, data):
    scan, reference = upright_case(data / "val", "018")
    large, small = (segmenter(shrunk(scan, scale)) for scale in (1, 0.55))
    assert dice(small.mask, reference) > dice(large.mask, reference) - 0.005
    assert small.status == "ok"
