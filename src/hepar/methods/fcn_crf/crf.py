"""A convolutional random field: the kernels of a dense one, cut off at a reach.

Two voxels with different labels cost the sum of an appearance kernel, a Gaussian in their distance
and their difference in HU, and a smoothness kernel, a Gaussian in their distance alone.
"""

import numpy as np
from scipy.special import expit, logit, softmax

from hepar.methods.fcn_crf.settings import Settings
from hepar.volume import Array, Volume

SURE = 0.001
"""A voxel this close to 0 or 1 is evidence: it sways its neighbours and keeps its own value."""
_CHUNK_PAIRS = 1 << 16  # Small enough to stay in the processor's cache.


def mean_field(probability: Array, image: Volume, settings: Settings) -> Array:
    """The liver's marginals by parallel mean-field updates, with `probability` as the unary."""
    offsets = _neighbours(image.spacing_mm, settings.crf_reach_mm)
    if not len(offsets):
        return probability.copy()
    squares_mm2 = np.square(offsets * image.spacing_mm, dtype=np.float32).sum(axis=1)
    # Each kernel sums to its weight, so a weight means the same at any spacing.
    appearance = settings.appearance_weight * softmax(-squares_mm2 / 2 / settings.appearance_mm**2)
    smoothness = settings.smoothness_weight * softmax(-squares_mm2 / 2 / settings.smoothness_mm**2)

    # A vote runs from -1 for background to 1 for liver, and is 0 beyond the array.
    rim = np.abs(offsets).max(axis=0)
    growth = np.column_stack([rim, rim])
    votes = np.pad(2 * probability - 1, growth)
    shades = np.pad(image.array / (2**0.5 * settings.appearance_hu), growth)
    free = (probability > SURE) & (probability < 1 - SURE)
    voxels = np.flatnonzero(np.pad(free, growth))
    steps = offsets @ (votes.shape[1] * votes.shape[2], votes.shape[2], 1)
    marginals = probability[free]
    unary = logit(marginals)
    chunk = max(1, _CHUNK_PAIRS // len(steps))
    for _ in range(settings.crf_iterations):
        for first in range(0, len(voxels), chunk):
            part = slice(first, first + chunk)
            here = voxels[part, None]
            around = here + steps
            likeness = np.exp(-np.square(shades.take(around) - shades.take(here)))
            pull = np.einsum("ij,ij->i", votes.take(around), appearance * likeness + smoothness)
            marginals[part] = expit(unary[part] + pull)
        votes.put(voxels, 2 * marginals - 1)
    refined = probability.copy()
    refined[free] = marginals
    return refined


def _neighbours(spacing_mm: Array, reach_mm: tuple[float, float]) -> Array:
    """The index offsets within the ellipsoid of `reach_mm`, without its centre."""
    radii = np.take(reach_mm, [0, 1, 1]) / spacing_mm + 1e-4
    rim = radii.astype(int)
    offsets = np.indices(2 * rim + 1).reshape(3, -1).T - rim
    return offsets[(np.square(offsets / radii).sum(axis=1) <= 1) & offsets.any(axis=1)]
