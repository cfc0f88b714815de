import numpy as np
import pytest

from hepar.methods.parts import detached_lobes, keep_only, main_parts


def two_lobes():
    mask = np.zeros((8, 8, 16), bool)
    mask[:5, 1:7, 1:8] = mask[:3, 2:5, 11:14] = True
    return mask


def test_only_the_largest_part_stays():
    assert main_parts(two_lobes(), []).sum() == 5 * 6 * 7


@pytest.mark.parametrize(("large", "small", "voxels"), [(0.9, 1, 27), (1, 1, 210), (0.6, 0.9, 210)])
def test_a_certain_part_comes_before_a_larger_one(large, small, voxels):
    probability = two_lobes() * np.where(np.arange(16) < 10, large, small)
    assert main_parts(two_lobes(), [], probability).sum() == voxels


def test_lobes_that_may_join_outside_the_scan_stay():
    assert np.array_equal(main_parts(two_lobes(), [0, -1]), two_lobes())
    assert main_parts(two_lobes(), [-1]).sum() == 5 * 6 * 7


@pytest.mark.parametrize(
    ("chance", "support", "voxels"), [(0.95, 0.8, 27), (0.8, 0.8, 0), (0.95, 0.4, 0)]
)
def test_a_detached_lobe_must_be_large_sure_and_supported(chance, support, voxels):
    probability = np.where(two_lobes(), chance, 0.1)
    probability[7, 7, 14:] = 1
    liver = main_parts(probability > 0.5, [])
    assert detached_lobes(probability, liver, np.full(liver.shape, support)).sum() == voxels


def test_holes_close_and_islands_go():
    solid = main_parts(two_lobes(), [])
    probability = np.where(two_lobes(), 0.9, 0.1)
    probability[2, 3, 3:5] = 0.2
    keep_only(probability, main_parts(probability > 0.5, []))
    assert np.array_equal(probability > 0.5, solid)
