"""Changes to how the scan was taken."""

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from hepar.resample import Window
from hepar.training.augment.fields import down_and_up, lowered_resolution, radius_from
from hepar.training.patches import Patch, along_axis
from hepar.volume import AIR_HU

_LUNG_HU = -600
"""Lung beside the liver. It best matches thick slices made from a scan that was not clipped."""


def thicken_slices(patch: Patch, window: Window, thickness_mm: float, phase: float) -> None:
    """Average as a scanner does, before the values are clipped.

    A slice that is a third lung falls below the window, so the dome looks lower than it is.
    """
    width = thickness_mm / patch.spacing_mm[0]
    if width <= 1:
        return
    down, up = down_and_up(patch.hu, 0, width, phase)
    # Fat that noise takes to the window's floor lies in single voxels; lung and gas do not.
    floor = (patch.hu < window[0] + 12).float()
    air = floor * (2 * functional.avg_pool2d(floor, 3, 1, 1, count_include_pad=False) - 1).relu()
    slices = along_axis(patch.hu + air * min(_LUNG_HU - window[0], 0), down, -3)
    patch.hu = along_axis(slices.clamp(*window), up, -3)


def blur_in_plane(patch: Patch, rng: Generator) -> None:
    pixel_mm = rng.uniform(1.6, 3.2)
    for axis in (1, 2):
        width = pixel_mm / patch.spacing_mm[axis]
        patch.hu = lowered_resolution(patch.hu, axis, width, rng.random())


def add_noise(patch: Patch, window: Window, rng: Generator) -> None:
    """Noise in the body. Air lies far below the window, so clipping removes its noise."""
    generator = torch.Generator(patch.hu.device).manual_seed(int(rng.integers(1 << 62)))
    noise = torch.randn(patch.hu.shape, generator=generator, device=patch.hu.device)
    spread = min(3 + rng.exponential(9), 50) * min(1.0, 1.5 / patch.spacing_mm[1])
    patch.hu += spread * noise * ((patch.hu - window[0]) / 20).clamp(0, 1)


def narrow_field_of_view(patch: Patch, rng: Generator) -> None:
    """A reconstruction circle that cuts through the body."""
    centre = np.array(patch.hu.shape) / 2 + rng.normal(0, 35, 3) / patch.spacing_mm
    radii = np.array([np.inf, 1, 1]) * rng.uniform(90, 160) / patch.spacing_mm
    outside = radius_from(patch.hu, centre, radii) > 1
    patch.hu = patch.hu.masked_fill(outside, AIR_HU)
    patch.liver = patch.liver.masked_fill(outside, 0)


def cut_short(patch: Patch, rng: Generator) -> None:
    """A scan that ends inside the patch. Inference continues its last slice in the same way."""
    size = len(patch.hu)
    first, last = np.sort(rng.choice(np.arange(-size // 2, size + size // 2), 2, replace=False))
    first = int(np.clip(first, 0, size - size // 6))
    last = int(np.clip(last, first + size // 8, size - 1))
    rows = torch.arange(size, device=patch.hu.device)
    kept = rows.clamp(first, last)
    patch.hu, patch.liver = patch.hu[kept], patch.liver[kept]
    patch.scanned = patch.scanned[kept] * ((rows - kept).abs() <= 1)[:, None, None]
