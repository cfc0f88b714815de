"""Making a patch look like the scans that the training set lacks.

Each change works in Hounsfield units on a `Patch`, in place, and keeps its label true.
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from hepar.resample import Window, axis_weights
from hepar.training.patches import Patch, along_axis, upsampled
from hepar.volume import AIR_HU, Array

_KNOTS_HU = np.array([-100.0, 0, 45, 100, 160, 240])
_LUNG_HU = -600
"""Lung beside the liver. It best matches thick slices made from a scan that was not clipped."""


def augment(patch: Patch, window: Window, rng: Generator, thick: bool = False) -> None:
    """Apply each change with its own chance, and clip the result to `window`.

    A `thick` patch is sure to get slices of 5 mm or more.
    """
    slices_mm = (5, 11) if thick else (3, 6) if rng.random() < 0.75 else (6, 11)
    changes: tuple[tuple[float, Callable[[Patch, Generator], None]], ...] = (
        (0.30, vary_other_organs),
        (0.75, lambda patch, rng: change_contrast_phase(patch, window, rng)),
        (0.30, shift_liver),
        (0.45, add_tumours),
        (0.22, add_neighbour),
        (0.08, resect),
        (0.08, add_ascites),
        (0.20, blur_in_plane),
        (0.65, lambda patch, rng: add_noise(patch, window, rng)),
        (
            1 if thick else 0.30,
            lambda patch, rng: thicken_slices(patch, window, rng.uniform(*slices_mm), rng.random()),
        ),
        (0.05, narrow_field_of_view),
        (0.25, cut_short),
    )
    for chance, change in changes:
        if rng.random() < chance:
            change(patch, rng)
    patch.hu.clamp_(*window)


def smooth_noise(like: Tensor, spacing_mm: Array, scale_mm: float, rng: Generator) -> Tensor:
    """A random field shaped `like`, with features of `scale_mm` and a spread near 1."""
    knots = np.minimum(np.array(like.shape) * spacing_mm / scale_mm + 2, like.shape).astype(int)
    field = torch.from_numpy(1.7 * rng.standard_normal(knots, np.float32))
    return upsampled(field.to(like.device), like.shape)


def radius_from(like: Tensor, centre: Array, radii: Array) -> Tensor:
    """Each voxel's distance from `centre`, where 1 is the ellipsoid of `radii` voxels."""
    z, y, x = (
        ((torch.arange(n, device=like.device) - float(at)) / float(radius)) ** 2
        for n, at, radius in zip(like.shape, centre, radii, strict=True)
    )
    return (z[:, None, None] + y[:, None] + x).sqrt()


def blob(like: Tensor, spacing_mm: Array, centre: Array, size_mm: float, rng: Generator) -> Tensor:
    """The depth in mm inside an irregular lump of radius `size_mm`; negative outside it."""
    radii = size_mm * rng.uniform(0.75, 1.3, 3) / spacing_mm
    rough = rng.uniform(0.03, 0.18) * smooth_noise(like, spacing_mm, 0.7 * size_mm, rng)
    return (1 - radius_from(like, centre, radii) + rough) * size_mm


def random_voxel(mask: Tensor, rng: Generator) -> Array | None:
    found = mask[::2, ::2, ::2].nonzero()
    return 2 * found[rng.integers(len(found))].cpu().numpy() if len(found) else None


def liver_level(patch: Patch, otherwise: float = 90.0) -> float:
    """The liver's median in HU, or `otherwise` where the patch holds none."""
    values = patch.hu[::3, ::3, ::3][patch.liver[::3, ::3, ::3] > 0.9]
    return float(values.median()) if len(values) > 20 else otherwise


def vary_other_organs(patch: Patch, rng: Generator) -> None:
    """Brighten and darken soft tissue by region, as perfusion and stomach contents do."""
    field = smooth_noise(patch.hu, patch.spacing_mm, rng.uniform(40, 90), rng)
    soft = (patch.hu / 50).clamp(0, 1)
    patch.hu += rng.uniform(5, 25) * field * soft * (1 - rng.uniform(0.3, 1) * patch.liver)


def vary_tissues(patch: Patch, window: Window, rng: Generator) -> None:
    """Shift each band of values on its own, and smooth or sharpen, as kernels and voltages do."""
    smooth = patch.hu
    for axis in range(3):
        smooth = lowered_resolution(smooth, axis, rng.uniform(1.5, 3.5), rng.random())
    levels = np.arange(window[1] - window[0] + 1)
    knots = np.cumsum(rng.uniform(15, 60, len(levels) // 15 + 4)) - 40
    shifts = np.interp(levels, knots, rng.normal(0, rng.uniform(4, 16), len(knots)))
    table = patch.hu.new_tensor(shifts * np.minimum(levels / 60, 1))  # Air stays air.
    shift = table[(smooth - window[0]).clamp(0, len(table) - 1).long()]
    patch.hu = patch.hu + shift + rng.uniform(-0.6, 1) * (patch.hu - smooth)


def change_contrast_phase(patch: Patch, window: Window, rng: Generator) -> None:
    """Map the values by a rising curve. Enhancement is whatever lies above muscle."""
    plain = rng.random() < 0.3
    gain = rng.uniform(0.12, 0.5) if plain else rng.uniform(0.6, 1.5)
    slopes = np.array([1, 1, gain, gain, gain]) * np.exp(rng.normal(0, 0.15, 5))
    knots = [window[0], *(k for k in _KNOTS_HU if window[0] < k < window[1]), window[1]]
    values = np.concatenate([[0], np.cumsum(slopes * np.diff(_KNOTS_HU))])
    values = np.interp(knots, _KNOTS_HU, values - values[1] + rng.normal(0, 8))
    values[0] = window[0]
    if rng.random() < 0.7:  # Bone stays bright in any phase.
        knots.insert(-1, (knots[-1] + knots[-2]) / 2)
        values = np.append(values[:-1], [values[-2:].mean(), max(values[-1], window[1])])
    levels = np.interp(np.arange(window[0], window[1] + 0.5, 0.25), knots, values)
    table = torch.tensor(levels, dtype=torch.float32, device=patch.hu.device)
    patch.hu = table[((patch.hu - window[0]) * 4).clamp(0, len(table) - 1).long()]
    if plain:  # Flattening the curve took the noise with it.
        add_noise(patch, window, rng)


def shift_liver(patch: Patch, rng: Generator) -> None:
    """A fatty or an iron-laden liver."""
    shift = max(rng.uniform(-70, 50), -15 - liver_level(patch))
    patch.hu += shift * patch.liver * ((patch.hu + 40) / 60).clamp(0, 1)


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


def _down_and_up(field: Tensor, axis: int, width: float, phase: float) -> tuple[Tensor, Tensor]:
    """The matrices that average over `width` voxels along `axis`, and that interpolate back."""
    size = field.shape[axis]
    centres = np.arange(-phase * width, size + width, width)
    read, down = axis_weights(centres, width, size)
    used, up = axis_weights((np.arange(size) - centres[0]) / width, 1, len(centres))
    down = np.pad(down[used], ((0, 0), (read.start, size - read.stop)))
    return field.new_tensor(down), field.new_tensor(up)


def lowered_resolution(field: Tensor, axis: int, width: float, phase: float = 0.0) -> Tensor:
    """Average over `width` voxels along `axis`, and interpolate back, as inference would."""
    if width <= 1:
        return field
    down, up = _down_and_up(field, axis, width, phase)
    return along_axis(field, up @ down, axis - 3)


def thicken_slices(patch: Patch, window: Window, thickness_mm: float, phase: float) -> None:
    """Average as a scanner does, before the values are clipped.

    A slice that is a third lung falls below the window, so the dome looks lower than it is.
    """
    width = thickness_mm / patch.spacing_mm[0]
    if width <= 1:
        return
    down, up = _down_and_up(patch.hu, 0, width, phase)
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
