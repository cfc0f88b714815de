"""Growing an anchor into the thick core of the liver."""

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from hepar.methods.seeded.tissue import Tissue
from hepar.volume import Array, bounding_box

_SPECK_ML = 8.0
"""A gap this small in liver-like tissue is noise or a lesion."""
_NECK_RATIO = 1.45
"""Masses are told apart where their neck is thinner than this many `core_mm`."""
_ANCHORED_SHARE = 0.1
_LEFT_LOBE_MM = ((-100, -np.inf, -np.inf), (-10, -15, 140))
"""Bounds on the left lobe's centre: up from the dome, and back and left from the anchor."""
_ABOVE_DOME_MM = 9.0
"""What rises further above the dome of the right lobe is the heart."""


def find_core(tissue: Tissue, anchor: Array) -> Array:
    """What lies over `core_mm` deep in the mass of liver-like tissue that holds `anchor`."""
    spacing_mm, core_mm = tissue.settings.spacing_mm, tissue.settings.core_mm
    like = tissue.like_liver()
    gaps, _ = ndimage.label(~like)
    like |= (np.bincount(gaps.ravel()) * spacing_mm**3 < 1000 * _SPECK_ML)[gaps]
    depth = depth_mm(like, spacing_mm)
    masses, _ = ndimage.label(depth > core_mm)
    shared = np.bincount(masses[anchor], minlength=2)[1:]
    if not shared.any():
        return np.zeros_like(anchor)
    core = masses == 1 + shared.argmax()
    _, back, left = ndimage.center_of_mass(core & anchor)
    dome = np.flatnonzero(core[:, :, : int(left) + 1].any(axis=(1, 2)))[-1]

    # Part the mass at its necks. A stomach, a kidney or a heart holds little of the anchor.
    centres, count = ndimage.label(core & (depth > _NECK_RATIO * core_mm))
    if count > 1:
        bulges = watershed(-depth, centres, mask=core)
        shared = np.bincount(bulges[anchor & core], minlength=count + 1)
        kept = (shared > _ANCHORED_SHARE * np.bincount(bulges.ravel())) | (shared == shared.max())
        places = np.array(ndimage.center_of_mass(core, centres, range(1, count + 1)))
        offsets_mm = (places - (dome, back, left)) * spacing_mm
        kept[1:] |= ((offsets_mm > _LEFT_LOBE_MM[0]) & (offsets_mm < _LEFT_LOBE_MM[1])).all(axis=1)
        core = kept[bulges]
    core[dome + 1 + round(_ABOVE_DOME_MM / spacing_mm) :] = False
    return core


def depth_mm(mask: Array, spacing_mm: float) -> Array:
    """The distance from each voxel of `mask` to the nearest one outside it."""
    depth = np.zeros(mask.shape, np.float32)
    box = bounding_box(mask, margin=1)
    if box is not None:
        depth[box] = ndimage.distance_transform_edt(mask[box], spacing_mm)
    return depth
