"""Cutting an image into superpixels as a model's settings say, and labelling them."""

import numpy as np

from hepar.methods.sbbs.entropy import entropy
from hepar.methods.sbbs.settings import Settings
from hepar.methods.sbbs.slic import Superpixels, step_for, superpixels, supervoxels
from hepar.volume import Array

BACKGROUND, INTERIOR, BOUNDARY = range(3)
TRAITS = 8
"""The columns of `traits`."""


def clustered(
    image: Array, settings: Settings, whole: tuple[int, ...], threads: int = 1
) -> Superpixels:
    """The superpixels of `image`, which may be part of a scan of the shape `whole`."""
    if settings.volumetric:
        return supervoxels(image, settings.supervoxel, settings.compactness, threads)
    return superpixels(image, step_for(settings.superpixels, whole), settings.compactness, threads)


def salient(image: Array, regions: Superpixels, settings: Settings) -> Array:
    """Which superpixels are informative enough to train on."""
    if settings.min_entropy == 0:
        return regions.sizes > 0
    return regions.mean_of(entropy(image, settings.entropy_window)) > settings.min_entropy


def classes_of(shares: Array, settings: Settings) -> Array:
    """The paper's equation 1, from each superpixel's share of liver pixels."""
    mixed = BOUNDARY if settings.classes == 3 else INTERIOR
    return np.select([shares >= 1, shares > settings.theta], [INTERIOR, mixed], BACKGROUND)


def patch_cells(centroids: Array, dims: int) -> Array:
    """Where each patch starts in an image `with_margin`, with the last `dims` axes halved.

    Patches start at even indices, so that they can share both convolutions exactly.
    """
    cells = centroids.copy()
    cells[:, -dims:] = (cells[:, -dims:] + 0.5) / 2
    return np.rint(cells).astype(np.int64)


def traits(regions: Superpixels, step: int) -> Array:
    """What a patch does not show of each supervoxel: its mean, its size and where it lies."""
    nodes = np.indices(regions.lattice, np.float32).reshape(3, -1).T * step + (step - 1) / 2
    patches = 2 * patch_cells(regions.centroids, 3) - 0.5
    columns = (
        8 * (regions.means - 0.6),
        regions.sizes / step**3 - 1,
        4 * (regions.centroids - nodes) / step,
        regions.centroids - patches,
    )
    return np.column_stack(columns).astype(np.float32)
