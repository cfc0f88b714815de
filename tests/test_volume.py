import numpy as np
import pytest
from hypothesis import given
from support.geometry import orders, stored_as, volumes

from hepar.errors import InputError
from hepar.volume import Volume, bounding_box


@given(volumes(), orders)
def test_upright_is_the_same_for_any_voxel_order(volume, order):
    first, second = volume.upright(), stored_as(volume, order).upright()
    assert np.array_equal(first.array, second.array)
    assert np.allclose(first.affine, second.affine)


@given(volumes(), orders)
def test_on_grid_undoes_any_voxel_order(volume, order):
    assert np.array_equal(stored_as(volume, order).on_grid(volume.grid).array, volume.array)


@given(volumes())
def test_cropped_voxels_stay_where_they_are(volume):
    part = volume.cropped((slice(1, None), slice(None, None, -2), slice(None, None, 3)))
    indices = np.argwhere(np.ones(part.shape))
    back = np.rint(volume.grid.to_indices(part.grid.to_mm(indices))).astype(int)
    assert np.array_equal(volume.array[*back.T], part.array.ravel())
    assert part.grid.shape == volume.grid.cropped(np.s_[1:, ::-2, ::3]).shape


def test_upright_axes_run_to_the_head_the_back_and_the_left():
    upright = Volume(np.zeros((2, 3, 4)), np.diag([1.0, 2, 3, 1])).upright()
    assert upright.shape == (4, 3, 2)
    assert np.array_equal(upright.affine[:3, :3], [[0, 0, -1], [0, -2, 0], [3, 0, 0]])


def test_a_shifted_grid_is_another_grid():
    volume = Volume(np.zeros((4, 4, 4)), np.eye(4))
    with pytest.raises(InputError, match="another grid"):
        volume.on_grid(volume.grid.lattice([0.5, 0, 0], 1, volume.shape))


@given(volumes(), orders)
def test_bounding_box_is_tight(volume, order):
    mask = volume.reordered(*order).array > 900
    points = np.argwhere(mask)
    expected = (
        tuple(map(slice, points.min(0), points.max(0) + 1, strict=True)) if len(points) else None
    )
    assert bounding_box(mask) == expected


@pytest.mark.parametrize(
    ("array", "affine", "cause"),
    [
        (np.zeros((4, 4)), np.eye(4), "3D array"),
        (np.zeros((4, 4, 4), complex), np.eye(4), "real numbers"),
        (np.zeros((4, 4, 4)), np.eye(3), "4 × 4"),
        (np.zeros((4, 4, 4)), np.diag([1, 0, 1, 1]), "no size"),
        (np.zeros((4, 4, 4)), np.full((4, 4), np.nan), "no size"),
    ],
)
def test_refuses_what_is_no_volume(array, affine, cause):
    with pytest.raises(InputError, match=cause):
        Volume(array, affine)
