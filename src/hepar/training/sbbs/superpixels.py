"""The paper's choice of training patches on a slice."""

import numpy as np
from scipy import ndimage

from hepar.methods.sbbs.regions import classes_of, clustered, salient
from hepar.methods.sbbs.settings import Settings
from hepar.training.sbbs.recipe import Recipe
from hepar.volume import Array

_NEIGHBOURS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])


def choose_patches(
    image: Array, liver: Array, settings: Settings, recipe: Recipe
) -> tuple[Array, Array]:
    """A patch at each salient superpixel's centroid, and more around those of the boundary."""
    regions = clustered(image[None], settings, image.shape)
    chosen = salient(image[None], regions, settings)
    centres = regions.centroids[chosen, 1:]
    if recipe.label_by == "superpixel":
        shares = regions.mean_of(liver[None])[chosen]
    else:
        around = ndimage.uniform_filter(liver.astype(float), settings.patch, mode="nearest")
        shares = around[tuple(np.rint(centres).astype(int).T)].round(6)
    classes = classes_of(shares, settings)
    boundary = (shares > settings.theta) & (shares < 1) & (settings.classes == 3)
    steps = _NEIGHBOURS[: recipe.boundary_patches - 1]
    return (
        np.concatenate([centres, *(centres[boundary] + step for step in steps)]),
        np.concatenate([classes, *(classes[boundary] for _ in steps)]),
    )
