"""Random shapes and blurs, from which the changes are built."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hepar.resample import axis_weights
from hepar.training.patches import Patch, along_axis, upsampled
from hepar.volume import Array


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


def down_and_up(field: Tensor, axis: int, width: float, phase: float) -> tuple[Tensor, Tensor]:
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
    down, up = down_and_up(field, axis, width, phase)
    return along_axis(field, up @ down, axis - 3)


def blurred(field: Tensor, spacing_mm: Array, width_mm: float) -> Tensor:
    for axis in range(3):
        field = lowered_resolution(field, axis, width_mm / spacing_mm[axis])
    return field
