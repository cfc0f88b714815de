import numpy as np
import pytest

from hepar.methods.cascade.pose import Sighting, along_the_body, turned_to_pose
from hepar.volume import Volume

SCAN = Volume(np.arange(24).reshape(2, 3, 4), np.eye(4))


def sighting(scan, axial, voxels=100):
    liver = Volume(np.ones((voxels, 1, 1)), np.eye(4))
    return Sighting(scan, liver, 90, np.diag([axial, 1, 1]))


@pytest.mark.parametrize(
    ("first", "second", "third", "shape"),
    [
        ((-1.0,), (1.0,), (1.1,), (2, 3, 4)),
        ((0.1,), (-1.0,), (0.2,), (3, 2, 4)),
        ((0.45,), None, (1.0,), (4, 3, 2)),
        ((0.5,), (0.6,), (0.1,), (2, 3, 4)),
        ((0.73,), (0.96,), None, (2, 3, 4)),
        ((0.5,), (1.0, 30), None, (2, 3, 4)),
    ],
    ids=["upside down", "coronal", "sagittal", "none is sure", "little better", "only a scrap"],
)
def test_another_view_wins_only_if_it_is_axial_and_finds_the_liver(first, second, third, shape):
    def locate(scan):
        answer = {(3, 2, 4): second, (4, 3, 2): third}[scan.shape]
        return answer and sighting(scan, *answer)

    assert along_the_body(sighting(SCAN, *first), locate).scan.shape == shape


def test_only_a_clear_pose_turns_the_scan():
    assert turned_to_pose(sighting(SCAN, -0.3)) is None
    assert np.array_equal(turned_to_pose(sighting(SCAN, -0.9)).array, SCAN.array[::-1])
