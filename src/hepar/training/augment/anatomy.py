"""Changes to what lies in the body: disease, surgery, and a head in place of the abdomen."""

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor

from hepar.training.augment.fields import (
    blob,
    blurred,
    liver_level,
    lowered_resolution,
    radius_from,
    random_voxel,
    smooth_noise,
)
from hepar.training.patches import Patch, upsampled


def add_tumours(patch: Patch, rng: Generator) -> None:
    """Dark, enhancing, necrotic and embolised lesions, which may reach the surface."""
    level = liver_level(patch)
    liver, spacing_mm = patch.liver[::2, ::2, ::2], 2 * patch.spacing_mm
    change = covered = torch.zeros_like(liver)
    for _ in range(rng.integers(1, 4)):
        centre = random_voxel(liver > 0.5, rng)
        if centre is None:
            return
        size_mm = np.exp(rng.uniform(np.log(8), np.log(70)))
        depth = blob(liver, spacing_mm, centre, size_mm, rng)
        texture = smooth_noise(liver, spacing_mm, rng.uniform(5, 20), rng)
        dark = rng.uniform(0, max(level - 12, 10)) - level
        kind = rng.choice(["dark", "bright", "necrotic", "embolised"], p=[0.5, 0.13, 0.2, 0.17])
        lesion = (rng.uniform(15, 70) if kind == "bright" else dark) + rng.uniform(0, 14) * texture
        if kind == "necrotic":
            core = (depth / 6 - size_mm * rng.uniform(0.02, 0.08) + 0.5 * texture).clamp(0, 1)
            lesion = torch.lerp(
                lesion - dark + rng.uniform(-25, 40), texture * 3 + 20 - level, core
            )
        elif kind == "embolised":
            lesion = lesion + 300 * (texture + rng.uniform(-1, 1.5)).clamp(0, 1)
        share = (depth / rng.uniform(1.5, 7) + 0.5).clamp(0, 1)
        change, covered = torch.lerp(change, lesion, share), torch.maximum(covered, share)
    change, covered = upsampled(torch.stack([change, covered]), patch.hu.shape)
    vessels = (patch.hu - level - rng.uniform(8, 30)).clamp(min=0)  # None runs through a tumour.
    patch.hu += (change - covered * vessels) * patch.liver


def add_neighbour(patch: Patch, rng: Generator) -> None:
    """A cyst, a full stomach or a spleen that presses on the liver from inside the abdomen."""
    level = liver_level(patch)
    liver, spacing_mm = patch.liver[::2, ::2, ::2], 2 * patch.spacing_mm
    size_mm = rng.uniform(18, 55)
    near, body = liver, (patch.hu[::2, ::2, ::2] > -140).float()
    for axis in range(3):
        near = lowered_resolution(near, axis, 1.5 * size_mm / spacing_mm[axis], rng.random())
        body = lowered_resolution(body, axis, 2 * size_mm / spacing_mm[axis], rng.random())
    centre = random_voxel((near > 0.03) & (near < 0.2) & (liver < 0.1) & (body > 0.93), rng)
    if centre is None:
        return
    depth = upsampled(blob(liver, spacing_mm, centre, size_mm, rng), patch.hu.shape)
    solid = rng.random() < 0.35
    inside = level + rng.choice([-1, 1]) * rng.uniform(8, 35) if solid else rng.uniform(-5, 45)
    mass = inside + rng.uniform(0, 9) * smooth_noise(depth, patch.spacing_mm, 8, rng)
    mass += rng.uniform(1, 6) * smooth_noise(depth, patch.spacing_mm, rng.uniform(2, 4), rng)
    if not solid and rng.random() < 0.6:
        wall = (rng.uniform(2, 5) - depth).clamp(0, 1)
        mass += wall * rng.uniform(0.3, 0.9) * (level - inside)
    # The plane of fat between two organs shows in places only.
    fat = smooth_noise(depth, patch.spacing_mm, 35, rng).add_(rng.uniform(-0.5, 1)).clamp(0, 1)
    mass -= rng.uniform(30, 120) * fat * (1.5 - depth / 1.5).clamp(0, 1)
    share = (depth / 2 + 0.5).clamp(0, 1) * (patch.hu > -150)
    patch.hu = torch.lerp(patch.hu, mass, share)
    patch.liver = patch.liver * (1 - share)


def add_mass(patch: Patch, rng: Generator) -> None:
    """A full bladder, a fibroid or bowel with contrast in it, for a patch that has no liver."""
    body = blurred((patch.hu > -140).float(), patch.spacing_mm, 60)
    centre = random_voxel((body > 0.9) & (patch.scanned > 0), rng)
    if centre is None:
        return
    depth = blob(patch.hu, patch.spacing_mm, centre, rng.uniform(25, 70), rng)
    texture = smooth_noise(patch.hu, patch.spacing_mm, rng.uniform(8, 25), rng)
    mass = rng.uniform(0, 150) + rng.uniform(0, 10) * texture
    if rng.random() < 0.35:
        mass = rng.uniform(150, 350) - rng.uniform(0, 250) * texture.clamp(0, 1)
    patch.hu = torch.lerp(patch.hu, mass, (depth / 4 + 0.5).clamp(0, 1) * (patch.hu > -140))


def resect(patch: Patch, rng: Generator, lobe: bool = False) -> None:
    """Take a piece off the liver, and leave fat with loops of bowel in its place.

    The cut for a `lobe` runs through the liver's depth, and may be nearly flat.
    """
    liver, spacing_mm = patch.liver[::2, ::2, ::2], 2 * patch.spacing_mm
    point = random_voxel(liver > 0.5 if lobe else (liver > 0.05) & (liver < 0.95), rng)
    if point is None:
        return
    if lobe:
        size_mm = np.exp(rng.uniform(np.log(50), np.log(200)))
        centre = point + Rotation.random(None, rng).apply([size_mm, 0, 0]) / spacing_mm
        depth = blob(liver, spacing_mm, centre, size_mm, rng)
        depth = depth - depth[tuple(point)]
    else:
        depth = blob(liver, spacing_mm, point, rng.uniform(30, 90), rng)
    loops = smooth_noise(liver, spacing_mm, rng.uniform(12, 30), rng) - rng.uniform(0.5, 3)
    filling = rng.uniform(-115, -65) + rng.uniform(100, 190) * (3 * loops).clamp(0, 1)
    depth, filling = upsampled(torch.stack([depth, filling]), patch.hu.shape)
    gone = (depth / 2 + 0.5).clamp(0, 1) * patch.liver
    patch.hu = torch.lerp(patch.hu, filling, gone)
    patch.liver = patch.liver - gone


def add_ascites(patch: Patch, rng: Generator, lifts: bool = False) -> None:
    """Fluid in place of the tissue next to the liver, but not of bone or lung.

    Where it `lifts` the liver off the wall, it takes the liver's outer millimetres too.
    """
    near = patch.liver[::4, ::4, ::4]
    for axis in range(3):
        near = lowered_resolution(near, axis, rng.uniform(20, 45) / (4 * patch.spacing_mm[axis]))
    near = near + 0.08 * smooth_noise(near, 4 * patch.spacing_mm, 60, rng)
    near = upsampled(near, patch.hu.shape)
    fluid = (near * 25 - 3.5).clamp(0, 1) * (1 - patch.liver)
    fluid *= (patch.hu > -140) & (patch.hu < rng.uniform(20, 70))
    level: float | Tensor = rng.uniform(0, 25)
    if lifts:
        gone = ((rng.uniform(0.4, 0.7) - near) * 25).clamp(0, 1) * patch.liver
        fluid, patch.liver = fluid + gone, patch.liver - gone
        level = level + rng.uniform(2, 12) * smooth_noise(near, patch.spacing_mm, 2, rng)
    patch.hu += fluid * (level - patch.hu)


def make_head(patch: Patch, rng: Generator) -> None:
    """Replace the patch by a skull around a brain, which is as large and even as a liver."""
    centre = np.array(patch.hu.shape) / 2 + rng.normal(0, 25, 3) / patch.spacing_mm
    radius = radius_from(patch.hu, centre, rng.uniform(65, 105, 3) / patch.spacing_mm)
    texture = smooth_noise(patch.hu, patch.spacing_mm, rng.uniform(10, 40), rng)
    brain = rng.uniform(25, 60) + 4 * texture - 25 * (texture > 1.4)
    skull = ((radius - rng.uniform(0.85, 0.92)) * 20).clamp(0, 1)
    patch.hu = torch.lerp(brain, torch.full_like(brain, 240), skull)
    patch.hu -= 400 * ((radius - 1) * rng.uniform(7, 20)).clamp(0, 1)
    patch.liver = torch.zeros_like(patch.liver)
    patch.scanned = torch.ones_like(patch.scanned)
