import numpy as np
import pytest
import surface_distance
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.measure import find_contours
from support.geometry import orders, stored_as, volumes

import hepar
from hepar.errors import InputError
from hepar.volume import Volume

SPACING = (0.8, 1.1, 2.5)


def mask(array):
    return Volume(array, np.diag([*SPACING, 1]))


def lump(seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(24, 20, 12)), 2)
    return mask(field > np.percentile(field, 70))


@pytest.mark.parametrize(
    ("neighbours", "asd", "rmsd", "hd95", "sliver"),
    [(6, 0.73413, 1.58962, 3.675, 84.22), (18, 0.60701, 1.45322, 2.958, 85.24)],
)
def test_the_published_chaos_vector(data, neighbours, asd, rmsd, hd95, sliver):
    files = (data / "dicom" / f"chaos_03_{name}.nii.gz" for name in ("example_result", "liver"))
    s = hepar.evaluate(*files, neighbours=neighbours)
    assert (s.dice, s.voe_percent, s.rvd_percent, s.msd_mm) == pytest.approx(
        (0.978434, 4.222117, -0.664534, 14.0), abs=1e-6
    )
    assert (s.asd_mm, s.rmsd_mm) == pytest.approx((asd, rmsd), abs=1e-5)
    assert s.hd95_mm == pytest.approx(hd95, abs=1e-3)
    assert (s.sliver_score, s.chaos_score) == pytest.approx((sliver, 89.08), abs=0.005)


@given(volumes(), orders, st.sampled_from([(6, 1), (18, 2), (26, 3)]))
def test_distances_match_brute_force_on_any_grid(volume, order, connection):
    first, second = (Volume(a, volume.affine) for a in (volume.array > -700, volume.array < 500))
    structure = ndimage.generate_binary_structure(3, connection[1])
    points = [
        volume.grid.to_mm(np.argwhere(a & ~ndimage.binary_erosion(a, structure, border_value=1)))
        for a in (first.array, second.array)
    ]
    s = hepar.evaluate(stored_as(first, order), second, neighbours=connection[0])
    table = cdist(*points)
    if table.size:
        both = np.concatenate([table.min(0), table.min(1)])
        assert (s.asd_mm, s.msd_mm) == pytest.approx((both.mean(), both.max()))
        assert s.boundary_precision == pytest.approx(np.mean(table.min(1) <= 3))
        assert s.boundary_recall == pytest.approx(np.mean(table.min(0) <= 3))


@given(st.integers(0, 1000), st.sampled_from([0.5, 1.5, 3.0]))
def test_surface_dice_matches_deepmind(seed, tolerance):
    first, second = lump(seed), lump(seed + 1)
    distances = surface_distance.compute_surface_distances(first.array, second.array, SPACING)
    expected = surface_distance.compute_surface_dice_at_tolerance(distances, tolerance)
    found = hepar.evaluate(first, second, tolerance_mm=tolerance).surface_dice
    assert found == pytest.approx(expected)


@given(st.integers(0, 1000))
def test_added_path_is_the_contour_of_the_slices_left_out(seed):
    reference = lump(seed)
    result = mask(reference.array & (np.arange(12) % 3 > 0))
    expected = sum(
        np.linalg.norm(np.diff(contour, axis=0) * SPACING[:2], axis=1).sum()
        for k in range(0, 12, 3)
        for contour in find_contours(np.pad(reference.array[:, :, k], 1), 0.5)
    )
    assert hepar.evaluate(result, reference).added_path_mm == pytest.approx(expected)


def test_a_shift_within_the_tolerance_adds_no_path():
    cube = np.pad(np.ones((8, 8, 4), bool), 4)
    moved = mask(np.roll(cube, 3, axis=0))
    assert hepar.evaluate(moved, mask(cube)).added_path_mm == 0
    assert hepar.evaluate(moved, mask(cube), tolerance_mm=1).added_path_mm > 0


def test_empty_masks_have_defined_answers():
    full, empty = lump(0), lump(0).blank(np.uint8)
    both = hepar.evaluate(empty, empty)
    assert (both.dice, both.asd_mm, both.sliver_score, both.chaos_score) == (1, 0, 100, 100)
    missed = hepar.evaluate(empty, full)
    assert (missed.dice, missed.rvd_percent, missed.asd_mm) == (0, -100, None)
    assert (missed.sliver_score, missed.surface_dice, missed.boundary_recall) == (0, 0, 0)
    invented = hepar.evaluate(full, empty)
    assert (invented.dice, invented.rvd_percent, invented.added_path_mm) == (0, None, 0)


def test_an_array_takes_the_other_grid():
    first, second = lump(0), lump(1)
    expected = hepar.evaluate(first, second)
    assert hepar.evaluate(first.array, second) == hepar.evaluate(first, second.array) == expected
    with pytest.raises(InputError, match="no grid"):
        hepar.evaluate(first.array, second.array)


def test_labels_pick_the_liver_of_the_reference_and_leave_a_binary_result():
    first = lump(0)
    organs = mask(np.where(first.array, 5, 3 * lump(1).array))
    assert hepar.evaluate(first, organs, labels=[5]).dice == 1


def test_refuses_different_grids():
    with pytest.raises(InputError, match="another grid"):
        hepar.evaluate(Volume(lump(0).array, np.eye(4)), lump(0))
