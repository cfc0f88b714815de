"""The context that the fine network is given in training."""

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from hepar.training.augment.fields import (
    blob,
    lowered_resolution,
    random_voxel,
    smooth_noise,
)
from hepar.training.patches import Patch, upsampled


def imitate_coarse(patch: Patch, rng: Generator) -> Tensor:
    """A probability with the errors of the coarse network on a scan that it has not seen.

    Its output on its own training scans is too good, and would teach the fine network to copy it.
    """
    spacing_mm = 4 * patch.spacing_mm
    liver = functional.avg_pool3d(patch.liver[None], 4)[0]
    blurred = liver
    for axis in range(3):
        blurred = lowered_resolution(blurred, axis, 16 / spacing_mm[axis], rng.random())
    drift = rng.uniform(0.1, 0.3) * smooth_noise(liver, spacing_mm, rng.uniform(20, 50), rng)
    level = torch.lerp(liver, blurred, 0.7) - 0.5 + drift * (4 * blurred * (1 - blurred)).sqrt()
    guess = torch.sigmoid(level.nan_to_num(-0.5) * rng.uniform(8, 16))
    for _ in range(rng.poisson(1.5)):
        centre = random_voxel((blurred > 0.05) & (blurred < 0.8), rng)
        if centre is not None:
            lump = torch.sigmoid(blob(liver, spacing_mm, centre, rng.uniform(8, 38), rng) / 3)
            guess += lump * rng.uniform(0.4, 1) * (float(rng.random() < 0.5) - guess)
    return upsampled(guess, patch.hu.shape)
