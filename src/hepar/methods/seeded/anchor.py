"""Finding a piece of the liver by anatomical rules."""

import numpy as np
from scipy import ndimage

from hepar.resample import resample, respaced
from hepar.volume import Array, Volume

WINDOW_HU = (-160.0, 240.0)
"""Clipped and unclipped scans agree within this."""

_SPACING_MM = 5.0
_CUBE = 5
"""Voxels a side of the cube in which tissue must be even."""
_EVEN_HU = 18.0
_EVEN_SHARE = 0.8
_LIVER_HU = (0.0, 220.0)
_GAS_HU = -135.0
_MIN_TRUNK_MM = 225.0
_LUNG_ABOVE_MM = 180.0
_MIN_ML = 10.0
_LEFT_WEIGHT = 0.4
_NO_LUNG_WEIGHT = 0.3
_FLUID_HU = 35.0
_FLUID_WEIGHT = 0.25
_MIRRORED_SHARE = 0.7


def find_anchor(scan: Volume) -> tuple[Volume, bool] | None:
    """The largest even mass of soft tissue in the trunk, and whether it lies on the left.

    Tissue counts for more on the right, under a lung, and if denser than fluid.
    `scan` is upright.
    """
    grid = respaced(scan.grid, _SPACING_MM)
    hu = resample(scan, grid, WINDOW_HU).array
    mean = ndimage.uniform_filter(hu, _CUBE)
    even = ndimage.uniform_filter(np.abs(hu - mean) < _EVEN_HU, _CUBE, np.float32) > _EVEN_SHARE
    trunk = _trunk(hu)
    parts, count = ndimage.label(even & trunk & (mean > _LIVER_HU[0]) & (mean < _LIVER_HU[1]))
    if count == 0:
        return None
    across = np.arange(hu.shape[2])
    left = np.broadcast_to(across > np.average(across, weights=trunk.sum(axis=(0, 1))), hu.shape)
    weight = np.where(left, _LEFT_WEIGHT, 1)
    weight *= np.where(_under(trunk & (mean < _GAS_HU)), 1, _NO_LUNG_WEIGHT)
    weight *= np.where(mean < _FLUID_HU, _FLUID_WEIGHT, 1)
    anchor = parts == 1 + np.bincount(parts.ravel(), weight.ravel())[1:].argmax()
    if np.count_nonzero(anchor) * grid.voxel_ml < _MIN_ML:
        return None
    mirrored = bool(left[anchor].mean() > _MIRRORED_SHARE)
    # Beyond the midline the mass may run on into the spleen, the stomach or the heart.
    return Volume(anchor & (left == mirrored), grid.affine), mirrored


def _trunk(hu: Array) -> Array:
    """The largest solid shape of each slice, where it is wider than a limb or a head."""
    trunk = np.zeros(hu.shape, bool)
    for index, tissue in enumerate(hu > _GAS_HU):
        parts, count = ndimage.label(ndimage.binary_fill_holes(tissue))
        if count:
            body = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
            width = max(body.any(axis=0).sum(), body.any(axis=1).sum())
            trunk[index] = body & (width * _SPACING_MM >= _MIN_TRUNK_MM)
    return trunk


def _under(lung: Array) -> Array:
    """Where a lung, or the end of the scan, lies a liver's height or less towards the head."""
    reach = round(_LUNG_ABOVE_MM / _SPACING_MM / 2)
    return ndimage.maximum_filter1d(lung, 2 * reach + 1, 0, mode="constant", cval=1, origin=-reach)
