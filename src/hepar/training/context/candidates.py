"""The features that a round may choose from."""

from itertools import product

import numpy as np

from hepar.methods.context.channels import APPEARANCE, ATLAS, CHANNELS
from hepar.methods.context.features import Kind, feature
from hepar.methods.context.texture import DIRECTIONS, FEATURES
from hepar.training.context.recipe import Recipe
from hepar.volume import Array

_PROFILE_VOXELS = (-8, -5, -3, -2, -1, 1, 2, 3, 5, 8)
_SHORT_VOXELS = 4
"""Up to this radius a ray reads single voxels, and beyond it a smoothed channel."""


def ray_offsets(rays: int, radius: int) -> list[list[int]]:
    """The voxels at `radius` on rays 45° apart: the 8 in the slice, or all 26."""
    steps = np.array(
        [s for s in product((-1, 0, 1), repeat=3) if any(s) and (rays > 8 or not s[0])]
    )
    return (
        np.rint(radius * steps / np.linalg.norm(steps, axis=1, keepdims=True)).astype(int).tolist()
    )


def candidates(recipe: Recipe, with_context: bool) -> Array:
    """A table of features, as `hepar.methods.context.features` describes them."""
    names = CHANNELS if with_context else APPEARANCE
    rows = [feature(Kind.RAY, name) for name in names if recipe.atlas or name not in ATLAS]
    rows += [
        feature(Kind.TEXTURE, name, 0, distance * down, distance * across)
        for distance, (down, across), name in product(recipe.distances, DIRECTIONS, FEATURES)
    ]
    for radius in recipe.radii:
        short = radius <= _SHORT_VOXELS
        if with_context:
            reads = [(Kind.RAY, "prior" if short else "near")]
            reads += [(Kind.RAY, "relative" if short else "soft")]
            reads += [(Kind.RAY, "likeness_soft")] if 1 < radius <= 2 * _SHORT_VOXELS else []
        else:
            reads = [(kind, "soft" if short else "broad") for kind in (Kind.RAY, Kind.RAY_CHANGE)]
            reads += [(Kind.RAY, "roughness")] if short else []
        offsets = ray_offsets(recipe.rays, radius)
        rows += [feature(*read, *offset) for read, offset in product(reads, offsets)]
    if with_context:
        profiles = [
            (Kind.NORMAL, name) for name in ("relative", "likeness", "ridge", "prior", "roughness")
        ]
        profiles += [(Kind.NORMAL_CHANGE, "hu")]
        rows += [feature(*read, step) for read, step in product(profiles, _PROFILE_VOXELS)]
    return np.unique(np.array(rows, np.int16), axis=0)
