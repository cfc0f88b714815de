"""The largest input that hepar takes. Readers check these from headers, before any voxel."""

from collections.abc import Sequence
from math import prod

from hepar.errors import InputError
from hepar.volume import Grid

MAX_VOXELS = 1024 * 1024 * 4096
MAX_SIDE_VOXELS = 20_000
MAX_SIDE_MM = 5_000
MAX_SPACE_M3 = 4.0
"""The scanned space. The networks' work and memory grow with it, whatever the voxel count."""


def check_shape(name: object, shape: Sequence[int]) -> None:
    """Refuse a volume with more voxels than the limits allow."""
    if prod(map(int, shape)) > MAX_VOXELS or max(shape) > MAX_SIDE_VOXELS:
        raise InputError(
            f"{name} has {' × '.join(map(str, shape))} voxels; the limit is {MAX_VOXELS:,} in all "
            f"and {MAX_SIDE_VOXELS:,} a side. Crop it to the abdomen."
        )


def check_space(name: object, grid: Grid) -> None:
    """Refuse a scan that claims more space than any patient takes."""
    sides_mm = grid.spacing_mm * grid.shape
    if sides_mm.max() > MAX_SIDE_MM or sides_mm.prod() > MAX_SPACE_M3 * 1e9:
        sides = " × ".join(f"{mm:.0f}" for mm in sides_mm)
        raise InputError(
            f"{name} measures {sides} mm; the limit is {MAX_SIDE_MM:,} mm a side and "
            f"{MAX_SPACE_M3:g} m³ in all. Correct the voxel size in its header."
        )
