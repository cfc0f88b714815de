"""Cutting warped patches out of prepared scans."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from hepar.training.cache import Prepared
from hepar.volume import Array, box_between

_CONTROL_POINTS = (5, 6, 6)


@dataclass
class Patch:
    hu: Tensor
    liver: Tensor
    """Each voxel's share of liver, from 0 to 1."""
    scanned: Tensor
    """1 where the scan has data, 0 where its edge was continued."""
    spacing_mm: Array


def upsampled(field: Tensor, shape: tuple[int, ...] | torch.Size, corners: bool = False) -> Tensor:
    """Stretch a 3D field, or a stack of them, to `shape` by linear interpolation."""
    for axis, size in zip((-1, -2, -3), reversed(shape), strict=True):
        basis = torch.eye(field.shape[axis], device=field.device)[None]
        weights = functional.interpolate(basis, size, mode="linear", align_corners=corners)[0]
        field = along_axis(field, weights.T, axis)
    return field


def along_axis(field: Tensor, weights: Tensor, axis: int) -> Tensor:
    """Apply the matrix `weights` along one of the last three axes (`axis` is negative)."""
    if axis == -1:
        return field @ weights.T
    if axis == -2:
        return weights @ field
    return (weights @ field.flatten(-2)).unflatten(-1, field.shape[-2:])


def small_turn(rng: np.random.Generator) -> Array:
    """A rotation as patients differ on the table, in upright axes."""
    roll = rng.uniform(-50, 50) if rng.random() < 0.12 else rng.normal(0, 10)
    return Rotation.from_euler("xyz", [roll, *rng.normal(0, 6, 2)], degrees=True).as_matrix()


def wide_turn(rng: np.random.Generator) -> Array:
    """A rotation as far as a liver may lie tilted in its patient."""
    return small_turn(rng) @ Rotation.from_rotvec(rng.normal(0, 20, 3), degrees=True).as_matrix()


def any_pose(rng: np.random.Generator) -> Array:
    """Any mirroring and any roll about the body's long axis, as a wrong header gives."""
    roll = rng.uniform(0, 360) if rng.random() < 0.4 else 0
    turn = Rotation.from_euler("x", roll, degrees=True).as_matrix()
    return small_turn(rng) @ turn * rng.choice([-1, 1], 3)


def _pull(offsets_mm: Array, rng: np.random.Generator) -> Array:
    """A shift that fades with distance, and is too gentle to fold the tissue over itself."""
    reach_mm = rng.uniform(28, 70)
    shift_mm = Rotation.random(None, rng).apply([rng.uniform(0.3, 1) * reach_mm, 0, 0])
    share = np.exp(-0.5 * np.square(offsets_mm / reach_mm).sum(axis=-1, keepdims=True))
    return shift_mm * (share - share.mean())


def cut_patch(
    scan: Prepared,
    centre: Array,
    pose: Array,
    shape: tuple[int, ...],
    spacing_mm: Array,
    rng: np.random.Generator,
    device: torch.device,
    pulls: int = 0,
) -> Patch:
    """The patch around the index `centre`, scaled and warped at random.

    `pose` turns the patch's axes into the scan's. Each of `pulls` drags a region by centimetres.
    """
    stretch = np.exp(rng.uniform(-0.18, 0.18)) * (np.eye(3) + rng.normal(0, 0.055, (3, 3)))
    halves = np.subtract(shape, 1) * spacing_mm / 2
    axes = [np.linspace(-half, half, n) for half, n in zip(halves, _CONTROL_POINTS, strict=True)]
    points_mm = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    points_mm += rng.normal(0, rng.uniform(0, 0.06) * halves.mean(), points_mm.shape)
    for _ in range(pulls):
        points_mm += _pull(points_mm - rng.uniform(-halves, halves), rng)
    points = points_mm @ (pose @ stretch).T / scan.spacing_mm + centre

    voxels = scan.voxels
    last = np.subtract(voxels.shape, 1)
    start = np.clip(np.floor(points.min(axis=(0, 1, 2))), 0, last).astype(int)
    stop = np.clip(np.ceil(points.max(axis=(0, 1, 2))), 0, last).astype(int) + 1
    block = voxels[box_between(start, stop)]
    fields = [torch.from_numpy(np.array(block[name])).to(device) for name in ("hu", "liver")]
    source = torch.stack([fields[0].float(), fields[1] / 255])

    unit = (2 * (points - start) + 1) / (stop - start) - 1
    control = torch.tensor(np.moveaxis(unit, -1, 0)[::-1].copy(), dtype=torch.float32)
    grid = upsampled(control.to(device), shape, corners=True)
    # Each slice is an item of the batch, since PyTorch's threads share out nothing smaller.
    sources, slices = source.expand(shape[0], *source.shape), grid.movedim(0, -1)[:, None]
    values = functional.grid_sample(sources, slices, padding_mode="border", align_corners=False)
    hu, liver = values[:, :, 0].movedim(1, 0).contiguous()
    return Patch(hu, liver, (grid[2].abs() <= 1 + 2 / len(block)).float(), spacing_mm)
