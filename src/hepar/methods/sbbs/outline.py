"""From the fused probability to one smooth liver."""

import numpy as np
from scipy import ndimage

from hepar.methods.parts import keep_only, main_parts
from hepar.methods.sbbs.morphology import closed, opened
from hepar.methods.sbbs.settings import Settings
from hepar.volume import Array, Volume, bounding_box

_OVERRULED = 0.25
"""How far past one half a voxel is put, where morphology changes its side."""


def thresholded(fused: Volume, settings: Settings) -> Volume | None:
    """The box of the liver, with false objects removed and the threshold moved to one half."""
    sigma = settings.smoothing_mm / fused.spacing_mm
    found = _around(fused, fused.array > settings.threshold, 3 * sigma.max())
    if found is None:
        return None
    chance = ndimage.gaussian_filter(found.array, sigma, mode="nearest")
    liver = main_parts(chance > settings.threshold, _open_ends(found, fused))
    chance[(chance > settings.threshold) & ~liver] = 0
    found = _around(Volume(chance, found.affine), liver, 0)
    if found is None:
        return None
    rescaled = np.interp(found.array, (0, settings.threshold, 1), (0, 0.5, 1))
    return Volume(rescaled.astype(np.float32), found.affine)


def smoothed(rough: Volume, settings: Settings) -> Volume:
    """`rough` after opening and closing, less what the opening has cut loose."""
    dims, voxel_mm = settings.dims, rough.spacing_mm[-1]
    before = rough.array > 0.5
    liver = opened(before, round(settings.opening_mm / voxel_mm, 3), dims)
    liver = closed(main_parts(liver, [0, -1]), round(settings.closing_mm / voxel_mm, 3), dims)
    chance = rough.array.copy()
    chance[liver & ~before], chance[before & ~liver] = 0.5 + _OVERRULED, 0.5 - _OVERRULED
    keep_only(chance, liver)
    return Volume(chance, rough.affine)


def _around(volume: Volume, mask: Array, margin: float) -> Volume | None:
    box = bounding_box(mask, margin=int(margin) + 2)
    return None if box is None else volume.cropped(box)


def _open_ends(part: Volume, whole: Volume) -> list[int]:
    """The end slices of `part` that are those of `whole`."""
    first = round(whole.grid.to_indices(part.affine[:3, 3])[0])
    return [0] * (first == 0) + [-1] * (first + part.shape[0] == whole.shape[0])
