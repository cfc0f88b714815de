import numpy as np
import pytest
from hypothesis import given
from support.geometry import orders
from support.volumes import random_affine, seeds

from hepar.report.measures import craniocaudal_mm, standard_liver_ml
from hepar.volume import Volume


def test_length_counts_whole_slices():
    block = Volume(np.pad(np.ones((3, 4, 10), np.uint8), 2), np.diag([1, 1, 5, 1]))
    assert craniocaudal_mm(block) == 50


@given(seeds, orders)
def test_length_runs_along_the_patient_under_any_affine(seed, order):
    mask = Volume(np.random.default_rng(seed).random((7, 6, 5)) < 0.2, random_affine(seed))
    heights_mm = mask.grid.to_mm(np.argwhere(mask.array))[:, 2]
    expected = np.ptp(heights_mm) + abs(mask.upright().affine[2, 0])
    assert craniocaudal_mm(mask.reordered(*order)) == pytest.approx(expected)


def test_standard_volume_at_two_square_metres():
    assert standard_liver_ml(180, 80) == pytest.approx(1740.56)
