"""Findings that are too rare for a small training set, and that mislead a network without them."""

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch.nn import functional

from hepar.training.augment.fields import blob, blurred, liver_level, random_voxel, smooth_noise
from hepar.training.patches import Patch, upsampled

_BELOW_FAT_HU = -145


def complicate(patch: Patch, rng: Generator) -> None:
    changes = (fill_lung, add_pocket, riddle, add_streaks)
    changes[rng.choice(len(changes), p=[0.45, 0.2, 0.15, 0.2])](patch, rng)


def fill_lung(patch: Patch, rng: Generator, collapsed: bool = False) -> None:
    """An effusion or airless lung on the diaphragm, which is as large and even as a liver.

    A `collapsed` lung is large and nearly all solid, and about as bright as the liver too.
    """
    level = liver_level(patch)
    hu, spacing_mm = patch.hu[::2, ::2, ::2], 2 * patch.spacing_mm
    near = blurred(patch.liver[::2, ::2, ::2], spacing_mm, 30)
    centre = random_voxel((hu < _BELOW_FAT_HU) & (near > 0.15), rng)
    if centre is None:
        return
    depth = blob(hu, spacing_mm, centre, rng.uniform(*(90, 260) if collapsed else (50, 190)), rng)
    solid = 2 * smooth_noise(hu, spacing_mm, 70, rng) + rng.normal(5 if collapsed else -1.5, 3)
    texture = rng.uniform(0, 12) * smooth_noise(hu, spacing_mm, rng.uniform(5, 15), rng)
    fluid = rng.uniform(-5, 30)
    tissue = rng.uniform(30, max(level, 50))
    if collapsed:
        tissue = max(tissue, level + rng.normal(-20, 25))
    filling = fluid + solid.clamp(0, 1) * (tissue - fluid + texture)
    depth, filling = upsampled(torch.stack([depth, filling]), patch.hu.shape)
    filling += rng.uniform(1, 8) * smooth_noise(filling, patch.spacing_mm, rng.uniform(1.5, 4), rng)
    air = patch.hu < _BELOW_FAT_HU
    if collapsed:  # So large a filling would reach outside the body, and give itself away there.
        spaces, _ = ndimage.label(air.cpu().numpy())
        air = torch.from_numpy(spaces == spaces[tuple(2 * centre)]).to(air.device)
    # The voxels that are part lung must fill too, or a dark line would give the surface away.
    air = blurred(air.float(), patch.spacing_mm, 2.5 * patch.spacing_mm.max())
    share = (air * 12 - 0.5).clamp(0, 1) * (depth / 2 + 0.5).clamp(0, 1)
    patch.hu = patch.hu + share * (filling - patch.hu).relu()


def add_pocket(patch: Patch, rng: Generator) -> None:
    """Gas or fat in a lesion. The rim of liver around it tells it from a resection."""
    liver, spacing_mm = patch.liver[::2, ::2, ::2], 2 * patch.spacing_mm
    inside = blurred(liver, spacing_mm, rng.uniform(12, 26))
    centre = random_voxel(inside > 0.95, rng)
    if centre is None:
        return
    depth = blob(liver, spacing_mm, centre, rng.uniform(12, 55), rng)
    share = (depth / 3 + 0.5).clamp(0, 1) * (inside * 12 - 10.3).clamp(0, 1)
    dark = -250 if rng.random() < 0.55 else rng.uniform(-100, -15)
    debris = smooth_noise(liver, spacing_mm, rng.uniform(8, 50), rng) - rng.uniform(0, 3)
    content = dark + (rng.uniform(10, 50) - dark) * (2 * debris).clamp(0, 1)
    share, content = upsampled(torch.stack([share, content]), patch.hu.shape)
    patch.hu = torch.lerp(patch.hu, content, share * patch.liver)


def riddle(patch: Patch, rng: Generator) -> None:
    """Cysts or metastases all through the liver."""
    field = smooth_noise(patch.hu, patch.spacing_mm, rng.uniform(14, 35), rng)
    share = ((field - rng.uniform(0, 1.2)) * rng.uniform(2, 8)).clamp(0, 1) * patch.liver
    inside = (
        rng.uniform(0, 15) if rng.random() < 0.5 else rng.uniform(0.3, 0.8) * liver_level(patch)
    )
    grain = rng.uniform(1, 7) * smooth_noise(field, patch.spacing_mm, 3, rng)
    patch.hu = torch.lerp(patch.hu, inside + grain, share)


def add_streaks(patch: Patch, rng: Generator) -> None:
    """The rays from a clip, a coil or a screw, in the slices that cross it."""
    centre = rng.uniform([0, -0.2, -0.2], [1, 1.2, 1.2]) * patch.hu.shape
    z, y, x = (
        (torch.arange(n, device=patch.hu.device) - float(at)) * float(mm)
        for n, at, mm in zip(patch.hu.shape, centre, patch.spacing_mm, strict=True)
    )
    rays = patch.hu.new_tensor(rng.standard_normal((rng.integers(2, 8), rng.integers(20, 120))))
    rays = functional.interpolate(rays[None, None], (len(z), 720), mode="bilinear")[0, 0]
    angle = (torch.atan2(y[:, None], x) % np.pi * 720 / np.pi).long().clamp(max=719)
    strength = (rng.uniform(2000, 12000) / (torch.hypot(y[:, None], x) + 10)).clamp(max=500)
    slices = (rng.uniform(3, 25) - z.abs()).div(2).clamp(0, 1)[:, None, None]
    patch.hu = patch.hu + slices * strength * rays[:, angle] * (patch.hu > _BELOW_FAT_HU)
