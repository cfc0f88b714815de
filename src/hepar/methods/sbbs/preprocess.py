"""From Hounsfield units to the image that superpixels and patches are cut from."""

import numpy as np
from scipy import ndimage

from hepar.errors import InputError
from hepar.methods.sbbs.settings import Patches
from hepar.resample import covered_box, resample, respaced
from hepar.volume import Array, Grid, Volume, bounding_box

AIR = 0.002
"""A lower value lies at the window's floor."""
_SURVEY_MM = 8.0
_ABOVE_AIR_HU = 20
_MAX_VOXELS = 1 << 30


def preprocessed(scan: Volume, grid: Grid, settings: Patches) -> Array:
    """`scan` on the parallel `grid`: clipped, resampled, smoothed, and scaled from 0 to 1."""
    if np.prod(grid.shape, dtype=float) > _MAX_VOXELS:
        raise InputError(
            f"At {settings.spacing_mm:g} mm the scan has over {_MAX_VOXELS:,} voxels, the limit of "
            "this method. Crop the scan, or use cascade."
        )
    return normalised(resample(scan, grid, settings.window_hu).array, settings)


def axial_slice(scan: Volume, grid: Grid, row: int, settings: Patches) -> Array:
    """`preprocessed(scan, grid, settings)[row]`, without the work for the other slices."""
    reach = int(4 * settings.sigma + 0.5)
    first = max(row - reach, 0)
    around = grid.cropped((slice(first, row + reach + 1), slice(None), slice(None)))
    return preprocessed(scan, around, settings)[row - first]


def normalised(hu: Array, settings: Patches) -> Array:
    """Smooth and scale clipped values, in place."""
    low, high = settings.window_hu
    hu -= low
    hu /= high - low
    return ndimage.gaussian_filter(hu, settings.sigma, output=hu, mode="nearest")


def body_grid(scan: Volume, grid: Grid, settings: Patches) -> Grid | None:
    """The part of `grid` that holds anything but air, if there is one."""
    survey = resample(scan, respaced(grid, _SURVEY_MM), settings.window_hu)
    box = bounding_box(survey.array > settings.window_hu[0] + _ABOVE_AIR_HU)
    if box is None:
        return None
    return grid.cropped(covered_box(grid, survey.grid.cropped(box), _SURVEY_MM))


def with_margin(image: Array, settings: Patches, dims: int) -> Array:
    """`image` continued by half a patch along its last `dims` axes.

    The patch around the index `n` then starts at `n`, give or take half a voxel.
    """
    half = settings.patch // 2
    return np.pad(image, [(0, 0)] * (image.ndim - dims) + [(half, half)] * dims, mode="edge")
