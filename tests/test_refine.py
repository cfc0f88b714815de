import numpy as np
import pytest
from scipy import ndimage
from support.geometry import ORDERS, dice, stored_as

from hepar.errors import InputError
from hepar.outputs import write_volume
from hepar.refine import random_walk
from hepar.volume import Volume


@pytest.fixture(scope="module")
def rough(abdomen):
    """The liver's probability, blurred and a voxel out of place."""
    liver = np.roll(abdomen[1].array.astype(np.float32), 1, axis=1)
    return Volume(ndimage.gaussian_filter(liver, 2), abdomen[1].affine)


def test_the_walk_moves_a_rough_outline_to_the_edges(abdomen, rough):
    refined = random_walk(abdomen[0], rough, alpha=0, beta=300)
    assert refined.grid.matches(abdomen[0].grid)
    assert dice(refined.array >= 0.5, abdomen[1]) > dice(rough.array >= 0.5, abdomen[1]) + 0.01


def test_files_and_voxel_orders_give_the_same(abdomen, scan_file, rough, tmp_path):
    expected = random_walk(abdomen[0], rough.array)
    write_volume(stored_as(rough, ORDERS[13]), tmp_path / "p.nii.gz")
    np.testing.assert_allclose(random_walk(scan_file, tmp_path / "p.nii.gz"), expected, atol=1e-4)
    turned = random_walk(stored_as(abdomen[0], ORDERS[29]), rough)
    np.testing.assert_array_equal(turned.on_grid(expected.grid), expected)


@pytest.mark.parametrize("side", ["liver_seeds", "background_seeds"])
def test_a_stroke_corrects_the_region_around_it(side):
    hu, true = np.full((60, 40, 40), -100.0), np.zeros((60, 40, 40), bool)
    hu[5:30, 8:32, 8:32], hu[30:44, 12:28, 12:28] = 110, 50  # A liver, and a lump that touches it.
    true[hu > (0 if side == "liver_seeds" else 100)] = True
    wrong = hu > (100 if side == "liver_seeds" else 0)
    stroke = np.zeros_like(true)
    stroke[37, 15:25, 20] = True
    scan = Volume(hu, np.diag([1.5, 1.5, 1.5, 1]))
    before, after = (
        random_walk(scan, wrong, **seeds, reach_mm=22).array >= 0.5
        for seeds in ({}, {side: stroke})
    )
    assert np.sum(after != true) < 0.25 * np.sum(before != true)
    assert (after[stroke] == true[stroke]).all()


def test_no_liver_stays_none(abdomen):
    assert not random_walk(abdomen[0], abdomen[0].blank(np.float32)).array.any()


def test_wrong_input_is_named(abdomen, rough):
    scan, liver = abdomen
    for cause, given, choices in (
        ("from 0 to 1", [rough.array * 255], {}),
        ("from 0 to 1", [rough.array * np.nan], {}),
        ("scan's shape", [rough.array[1:]], {}),
        ("another grid", [Volume(rough.array, np.eye(4))], {}),
        ("both", [rough, liver, liver], {}),
        ("alpha", [rough], {"alpha": 2}),
        ("reach", [rough], {"reach_mm": -1}),
    ):
        with pytest.raises(InputError, match=cause):
            random_walk(scan, *given, **choices)
