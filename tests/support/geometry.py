"""Voxel orders and random grids."""

from itertools import permutations, product

import nibabel
import numpy as np
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hepar.volume import Volume

ORDERS = list(product(permutations(range(3)), product([False, True], repeat=3)))
orders = st.sampled_from(ORDERS)


def stored_as(volume, order):
    """The same voxels in another order, worked out by nibabel."""
    turn = np.column_stack([order[0], np.where(order[1], -1, 1)])
    affine = volume.affine @ nibabel.orientations.inv_ornt_aff(turn, volume.shape)
    return Volume(nibabel.orientations.apply_orientation(volume.array, turn).copy(), affine)


@st.composite
def volumes(draw):
    """Small random volumes, oblique and slightly sheared."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    affine = np.eye(4)
    shear = np.eye(3) + rng.uniform(-0.1, 0.1, (3, 3))
    affine[:3, :3] = Rotation.random(rng=rng).as_matrix() @ shear * rng.uniform(0.5, 5, 3)
    affine[:3, 3] = rng.uniform(-300, 300, 3)
    return Volume(rng.integers(-1000, 1000, rng.integers(2, 12, 3)).astype(np.int16), affine)


def dice(first, second):
    first, second = np.asarray(first) > 0, np.asarray(second) > 0
    return 2 * np.sum(first & second) / (first.sum() + second.sum())
