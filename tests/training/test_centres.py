import numpy as np
import pytest

from hepar.training.cache import Prepared, informative_surface
from hepar.training.cascade.centres import LookAlikes, at_left_lobe, near_liver

LIVER = np.s_[10:40, 10:40, 5:35]
SPLEEN = np.s_[10:30, 10:30, 45:60]
KIDNEY = np.s_[35:50, 35:50, 45:60]


def scene(path, spleen_hu):
    voxels = np.zeros((55, 55, 65), [("hu", "f2"), ("liver", "u1")])
    voxels["hu"] = -90
    voxels["hu"][SPLEEN], voxels["hu"][KIDNEY], voxels[LIVER] = spleen_hu, 200, (100, 255)
    np.save(path, voxels)
    surface = informative_surface(voxels["hu"].astype(float), voxels["liver"] > 0, (-160, 240))
    return Prepared(path, "", np.full(3, 4.0), surface)


def draws(draw, scan, **choices):
    rng = np.random.default_rng(0)
    return np.array([draw(scan, rng, **choices) for _ in range(50)])


@pytest.mark.parametrize("at_surface", [False, True])
def test_centres_keep_35_mm_inside_the_livers_box(tmp_path, at_surface):
    points = draws(near_liver, scene(tmp_path / "a.npy", 110), at_surface=at_surface)
    assert np.all(4 * (points - [10, 10, 5]) >= 35) and np.all(4 * ([39, 39, 34] - points) >= 35)


def test_the_left_lobe_lies_toward_the_end_of_the_last_axis(tmp_path):
    assert draws(at_left_lobe, scene(tmp_path / "a.npy", 110))[:, 2].min() > 22


def test_look_alikes_are_other_organs_as_bright_as_the_liver(tmp_path):
    look_alikes = LookAlikes()
    points = draws(look_alikes.draw, scene(tmp_path / "a.npy", 110))
    assert np.all(points >= [10, 10, 45]) and np.all(points < [30, 30, 60])
    assert look_alikes.draw(scene(tmp_path / "b.npy", 20), np.random.default_rng(0)) is None
