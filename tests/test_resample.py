import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage
from support.geometry import orders, stored_as, volumes

from hepar import resample as module
from hepar.resample import covered_box, padded, resample, respaced
from hepar.volume import Volume


@given(volumes())
def test_a_finer_grid_interpolates_as_scipy_does(volume):
    grid = respaced(volume.grid, volume.spacing_mm * [0.45, 0.7, 1])
    indices = volume.grid.to_indices(grid.to_mm(np.argwhere(np.ones(grid.shape))))
    expected = ndimage.map_coordinates(volume.array, indices.T, float, order=1, mode="nearest")
    assert np.allclose(resample(volume, grid).array.ravel(), expected, atol=0.05)


def test_a_coarser_grid_clips_and_then_averages():
    array = np.random.default_rng(0).uniform(-1000, 1000, (8, 12, 6))
    volume = Volume(array, np.eye(4))
    expected = array.clip(-160, 240).reshape(4, 2, 4, 3, 6, 1).mean(axis=(1, 3, 5))
    found = resample(volume, respaced(volume.grid, [2, 3, 1]), (-160, 240))
    assert np.allclose(found.array, expected, atol=1e-3)


def test_skipping_voxels_moves_nothing():
    volume = Volume(np.indices((200, 3, 3))[0], np.eye(4))
    grid = respaced(volume.grid, [8, 1, 1])
    expected = grid.to_mm(np.outer(np.arange(25), [1, 0, 0]))[:, 0]
    assert np.allclose(resample(volume, grid).array[1:-1, 1, 1], expected[1:-1], atol=0.15)


@given(volumes(), orders)
def test_the_voxel_order_changes_no_bit(volume, order):
    grid = respaced(volume.upright().grid, 2.0)
    other = stored_as(volume, order)
    assert np.array_equal(resample(volume, grid).array, resample(other, grid).array)


def test_slabs_join_without_seams(monkeypatch):
    volume = Volume(np.random.default_rng(0).random((30, 9, 9)), np.eye(4))
    grid = respaced(volume.grid, 1.7)
    whole = resample(volume, grid).array
    monkeypatch.setattr(module, "_SLAB_VOXELS", 1)
    assert np.allclose(resample(volume, grid).array, whole, atol=1e-6)
    assert np.array_equal(resample(volume, grid, threads=3).array, resample(volume, grid).array)


def test_nan_is_the_floor_of_the_window():
    volume = Volume(np.full((3, 3, 3), np.nan), np.eye(4))
    assert np.all(resample(volume, volume.grid, (-160, 240)).array == -160)


@given(volumes())
def test_padding_keeps_the_grid_inside(volume):
    whole, box = padded(volume.grid, (5, 20, 1), 16)
    assert whole.shape == (16, 32, 16)
    assert whole.cropped(box).matches(volume.grid)
    assert covered_box(whole, volume.grid) == box


@given(volumes())
def test_a_respaced_grid_covers_the_whole_scan(volume):
    box = covered_box(volume.grid, respaced(volume.grid, 3.3))
    assert volume.array[box].shape == volume.shape


def test_refuses_a_rotated_grid():
    turned = np.eye(4)
    turned[:2, :2] = [[0.8, -0.6], [0.6, 0.8]]
    with pytest.raises(ValueError, match="parallel"):
        resample(Volume(np.zeros((3, 3, 3)), np.eye(4)), Volume(np.zeros((3, 3, 3)), turned).grid)
