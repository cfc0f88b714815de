"""Cutting warped axial slices out of prepared scans."""

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from hepar.training.cache import Prepared
from hepar.training.patches import Patch, small_turn, upsampled
from hepar.volume import Array

_CONTROL_POINTS = 5


def cut_slice(scan: Prepared, centre: Array, side: int, pixel_mm: float, rng: Generator) -> Patch:
    """A patch one slice thick around the index `centre`, turned, scaled and warped in its plane."""
    stretch = np.exp(rng.uniform(-0.15, 0.15)) * (np.eye(2) + rng.normal(0, 0.04, (2, 2)))
    half_mm = (side - 1) * pixel_mm / 2
    axis = np.linspace(-half_mm, half_mm, _CONTROL_POINTS)
    points_mm = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    points_mm += rng.normal(0, rng.uniform(0, 8), points_mm.shape)
    points = points_mm @ (small_turn(rng)[1:, 1:] @ stretch).T / scan.spacing_mm[1:] + centre[1:]

    pixels = scan.voxels[int(centre[0])]
    source = np.stack([pixels["hu"], pixels["liver"] / np.float32(255)], dtype=np.float32)
    unit = (2 * points + 1) / pixels.shape - 1
    control = torch.tensor(np.moveaxis(unit, -1, 0)[::-1].copy(), dtype=torch.float32)
    grid = upsampled(control[:, None], (1, side, side), corners=True).movedim(0, -1)
    hu, liver = functional.grid_sample(
        torch.from_numpy(source)[None], grid, padding_mode="border", align_corners=False
    )[0, :, None]
    return Patch(hu, liver, torch.ones_like(hu), np.array([scan.spacing_mm[0], pixel_mm, pixel_mm]))
