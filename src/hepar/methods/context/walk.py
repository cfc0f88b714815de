"""The random walk, guided by an image and a probability map. It needs no Numba."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from hepar.methods.context.settings import Settings
from hepar.volume import Array, Volume

_LEAST_WEIGHT = 1e-6
"""Keeps every voxel joined to a seed, and the system well enough conditioned."""
_IMAGE_BETA = 500.0
"""Where the image alone decides. In a 400 HU window, a step of 40 HU weighs under 0.01."""


def seeds_from(prior: Array, margin: float) -> Array:
    """1 for a liver seed, -1 for a background seed and 0 for a voxel that the walk decides."""
    return (prior >= 1 - margin).astype(np.int8) - (prior <= margin)


def walk(
    image: Volume, prior: Array, seeds: Array, settings: Settings, doubted: Array | None = None
) -> Array:
    """The chance that a walker from each voxel meets a liver seed before a background seed.

    `image` is in HU within the settings' window. The weights leave out `prior` where `doubted`.
    """
    if not seeds.any():
        return prior.copy()
    chance = (seeds > 0).astype(np.float32)
    band = np.flatnonzero(seeds == 0)
    if len(band):
        laplacian, pull = _system(image, prior, seeds, settings, band, doubted)
        scaling = sparse.diags_array(1 / laplacian.diagonal())
        solution, _ = cg(laplacian, pull, prior.flat[band], rtol=1e-6, maxiter=3000, M=scaling)
        chance.flat[band] = solution.clip(0, 1)
    return chance


def _system(
    image: Volume,
    prior: Array,
    seeds: Array,
    settings: Settings,
    band: Array,
    doubted: Array | None,
) -> tuple[sparse.csr_array, Array]:
    """The Laplacian among the voxels of `band`, and the weight that joins each to liver seeds."""
    hu, chance, seeded = image.array.ravel(), prior.ravel(), seeds.ravel()
    at = np.unravel_index(band, image.shape)
    strides = image.shape[1] * image.shape[2], image.shape[2], 1
    degree, pull = np.zeros((2, len(band)))
    links = []
    for axis, step in [(axis, step) for axis in range(3) for step in (-1, 1)]:
        rows = np.flatnonzero(at[axis] != (0 if step < 0 else image.shape[axis] - 1))
        here, there = band[rows], band[rows] + step * strides[axis]
        grey = (hu[here] - hu[there]).astype(float) / np.ptp(settings.window_hu)
        change = chance[here] - chance[there]
        cost = settings.beta * ((1 - settings.alpha) * grey**2 + settings.alpha * change**2)
        if doubted is not None:
            cost = np.where(doubted.flat[here] | doubted.flat[there], _IMAGE_BETA * grey**2, cost)
        weights = np.exp(-cost) + _LEAST_WEIGHT
        weights *= (image.spacing_mm.min() / image.spacing_mm[axis]) ** 2
        degree[rows] += weights
        pull[rows] += weights * (seeded[there] > 0)
        free = seeded[there] == 0
        links.append((weights[free], rows[free], np.searchsorted(band, there[free])))
    weights, rows, columns = map(np.concatenate, zip(*links, strict=True))
    joined = sparse.csr_array((weights, (rows, columns)), shape=(len(band), len(band)))
    return (sparse.diags_array(degree) - joined).tocsr(), pull
