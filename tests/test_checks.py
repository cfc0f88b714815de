import numpy as np
import pytest
from hypothesis import given
from support.geometry import orders, stored_as

from hepar.checks import review
from hepar.methods import Prediction
from hepar.volume import Volume


def scene(box, slice_mm=2.0):
    affine = np.diag([2, 2, slice_mm, 1])
    mask = np.zeros((60, 60, 30), np.uint8)
    mask[box] = 1
    return Volume(np.full(mask.shape, 50), affine), Volume(mask, affine)


def flags(scan, mask):
    return review(scan, mask, Prediction(None))[0]


def test_a_whole_liver_raises_nothing():
    assert flags(*scene(np.s_[20:40, 20:40, 5:25], slice_mm=5)) == []


@pytest.mark.parametrize("box", [np.s_[20:40, 20:40, :9], np.s_[40:, 20:40, 5:25]])
def test_cut_off_at_a_side(box):
    assert flags(*scene(box)) == ["cut_off"]


def test_cut_off_by_the_reconstruction_circle():
    scan, mask = scene(np.s_[5:20, 5:20, 5:25])
    assert flags(scan, mask) == []
    outside = np.hypot(*np.indices((60, 60)) - 29.5) > 30
    scan.array[outside], mask.array[outside] = -1024, 0
    assert flags(scan, mask) == ["cut_off"]


def test_thick_slices():
    assert flags(*scene(np.s_[20:40, 20:40, 5:25], slice_mm=7)) == ["thick_slices"]


@given(orders)
def test_doubtful_slices_are_counted_in_the_scans_own_order(order):
    scan, mask = scene(np.s_[20:40, 20:40, 5:25])
    probability = mask.array.astype(np.float32)
    assert review(scan, mask, Prediction(mask.upright(), min_confidence=0.9)) == ([], [])
    probability[:, :, 6:9] = 0.45
    prediction = Prediction(Volume(probability, mask.affine).upright(), min_confidence=0.9)
    found = review(stored_as(scan, order), stored_as(mask, order), prediction)
    assert found == (["low_confidence"], [21, 22, 23] if order[1][2] else [6, 7, 8])
