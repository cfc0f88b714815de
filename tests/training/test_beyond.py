import numpy as np

from hepar.training.cache import Prepared
from hepar.training.cascade.beyond import beyond_liver


def column(path, slices, liver):
    """A scan of 5 mm slices, each of which holds its own number."""
    voxels = np.zeros((slices, 1, 1), [("hu", "f2"), ("liver", "u1")])
    voxels["hu"][:, 0, 0], voxels["liver"][liver] = np.arange(slices), 255
    np.save(path, voxels)
    return Prepared(path, "", np.full(3, 5.0), np.argwhere(voxels["liver"]))


def test_a_stretch_ends_near_the_liver_and_holds_its_tip_at_most(tmp_path):
    scan, rng = column(tmp_path / "a.npy", 100, np.s_[40:70]), np.random.default_rng(0)
    kinds = set()
    for _ in range(100):
        stretch = beyond_liver([scan], rng)
        numbers, liver = (stretch.voxels[name].ravel() for name in ("hu", "liver"))
        chest = numbers[0] > 50
        assert 65 <= numbers[0] <= 76 if chest else 33 <= numbers[-1] <= 44
        assert len(numbers) >= 4 and np.count_nonzero(liver) <= 5
        assert set(np.flatnonzero(liver)) <= set(stretch.surface[:, 0])
        kinds.add((chest, liver.any()))
    assert len(kinds) == 4


def test_a_scan_that_is_all_liver_gives_its_tip_or_nothing(tmp_path):
    scan, rng = column(tmp_path / "a.npy", 30, np.s_[:]), np.random.default_rng(0)
    stretches = [beyond_liver([scan], rng) for _ in range(100)]
    assert {stretch and len(stretch.voxels) for stretch in stretches} == {None, 4, 5}
