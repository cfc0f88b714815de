"""The report's figures, beyond those of `Findings`."""

from math import sqrt

import numpy as np

from hepar.volume import Volume


def craniocaudal_mm(mask: Volume) -> float:
    """From the liver's lowest voxel to its highest along the patient's long axis, plus a slice."""
    axes = tuple(np.argsort([-abs(stride) for stride in mask.array.strides]).tolist())
    ordered = mask.reordered(axes, (False,) * 3)
    inside, rise_mm = ordered.array != 0, ordered.affine[2, :3]
    # Height is linear in the index, so it is extreme at one end of some line of voxels.
    lines = np.nonzero(inside.any(axis=2))
    ends = inside.argmax(axis=2), inside.shape[2] - 1 - inside[..., ::-1].argmax(axis=2)
    heights_mm = [rise_mm @ (*lines, end[lines]) for end in ends]
    return float(np.ptp(heights_mm) + abs(mask.upright().affine[2, 0]))


def standard_liver_ml(height_cm: float, weight_kg: float) -> float:
    """Vauthey's estimate for an adult, from Mosteller's body surface area."""
    return -794 + 1267.28 * sqrt(height_cm * weight_kg / 3600)
