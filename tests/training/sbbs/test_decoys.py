import numpy as np
import pytest
import torch

from hepar.training.patches import Patch
from hepar.training.sbbs.decoys import add_arms, make_cylinder


def trunk():
    hu = torch.full((8, 30, 100), -160.0)
    hu[..., 30:70] = 100
    return Patch(hu, (hu > 0).float(), torch.ones_like(hu), np.full(3, 5.0))


@pytest.mark.parametrize("seed", range(5))
def test_arms_lie_on_both_sides_and_leave_the_trunk_alone(seed):
    patch = trunk()
    add_arms(patch, np.random.default_rng(seed))
    assert (patch.hu[..., 30:70] == 100).all() and torch.equal(patch.liver, trunk().liver)
    assert patch.hu[..., :30].max() > 200 and patch.hu[..., 70:].max() > 200


def test_a_cylinder_is_even_and_holds_no_liver():
    patch = trunk()
    make_cylinder(patch, np.random.default_rng(0))
    assert len(patch.hu[patch.hu > -160].unique()) == 1 and not patch.liver.any()
