"""Things that are no liver, which the training scans lack and the relations would misread."""

import numpy as np
import torch
from numpy.random import Generator

from hepar.training.augment.fields import radius_from, smooth_noise
from hepar.training.patches import Patch
from hepar.volume import AIR_HU

_TISSUE_HU = -140


def add_arms(patch: Patch, rng: Generator) -> None:
    """An arm on each side of the trunk. Unless it has met one, a network takes it for the spine."""
    depth, height, _ = patch.hu.shape
    row = int(rng.integers(height // 5, 4 * height // 5))
    body = ((patch.hu[:, row] > _TISSUE_HU).float().mean(0) > 0.3).nonzero().cpu().numpy().ravel()
    for edge, side in zip(body[[0, -1]] if len(body) else (), (-1, 1), strict=False):
        radii = rng.uniform(28, 55) * np.array([np.inf, *rng.uniform(0.85, 1.15, 2)])
        radii /= patch.spacing_mm
        centre = np.array([depth / 2, row, edge + side * radii[2] * rng.uniform(0.7, 1.4)])
        radius = radius_from(patch.hu, centre, radii)
        texture = rng.uniform(0, 15) * smooth_noise(radius, patch.spacing_mm, 15, rng)
        muscle = ((rng.uniform(0.6, 0.95) - radius + texture / 150) * 20).clamp(0, 1)
        bone = ((rng.uniform(0.2, 0.35) - radius) * 20).clamp(0, 1)
        arm = -100 + muscle * (rng.uniform(135, 165) + texture) + 250 * bone
        patch.hu = torch.where((radius < 1) & (patch.hu < _TISSUE_HU), arm, patch.hu)


def make_cylinder(patch: Patch, rng: Generator) -> None:
    """Replace the patch by an even cylinder, such as a scanner's water phantom."""
    centre = np.array(patch.hu.shape) / 2 + rng.normal(0, 40, 3) / patch.spacing_mm
    radii = np.array([np.inf, 1, 1]) * rng.uniform(70, 220) / patch.spacing_mm
    outside = radius_from(patch.hu, centre, radii) > 1
    patch.hu = torch.full_like(patch.hu, rng.uniform(-20, 80)).masked_fill(outside, AIR_HU)
    patch.liver = torch.zeros_like(patch.liver)
