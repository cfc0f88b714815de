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
MAX_FILES = 100_000
"""In the folder or zip that is given as one scan."""
MAX_UNPACKED_BYTES = 32 << 30
MAX_HEADER_BYTES = 64 << 20
"""All of one DICOM image that comes before its pixels."""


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


def check_file_count(name: object, count: int) -> None:
    """Refuse a folder or a zip with more files than one export has."""
    if count > MAX_FILES:
        raise InputError(
            f"{name} holds more than the limit of {MAX_FILES:,} files. Give one exam's folder."
        )


def check_unpacked_size(name: object, size_bytes: int) -> None:
    """Refuse a zip whose contents are larger than one export."""
    if size_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to {size_bytes / 2**30:,.1f} GiB; the limit is "
            f"{MAX_UNPACKED_BYTES >> 30} GiB. Export one exam at a time."
        )
