"""Resampling between parallel grids, one axis at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike

from hepar.errors import InputError
from hepar.volume import Array, Box, Grid, Volume, box_between

type Window = tuple[float, float]

_SLAB_VOXELS = 1 << 18  # Small enough to stay in the processor's cache.
_MOST_THREADS = 4  # Each slab also needs the interpreter, which threads cannot share.


def check_window(window_hu: Window) -> None:
    low, high = window_hu
    if not -1024 <= low < high <= 3071:
        raise InputError(f"Expected window_hu to rise within -1024..3071, got {low}, {high}.")


def axis_weights(centres: Array, width: float, size: int) -> tuple[slice, Array]:
    """The span of a `size`-voxel axis that samples at `centres` read, and their weights on it.

    A sample is the mean over `width` voxels, or linear interpolation where `width` is at most 1.
    Beyond the ends, the last voxel continues.
    """
    half = max(width, 1.0) / 2
    centres = np.clip(centres, 0, size - 1)[:, None]
    start = max(int(np.floor(centres.min() - half + 0.5)), 0)
    stop = min(int(np.ceil(centres.max() + half + 0.5)), size)
    voxels = np.arange(start, stop)
    overlap = np.minimum(centres + half, voxels + 0.5) - np.maximum(centres - half, voxels - 0.5)
    weights = np.maximum(overlap, 0)
    return slice(start, stop), (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def resample(volume: Volume, grid: Grid, window: Window | None = None, threads: int = 1) -> Volume:
    """`volume` in float32 on a parallel `grid`, clipped to `window` before it is averaged.

    The voxel order of `volume` has no effect on the result. NaN counts as the window's floor.
    """
    array = np.empty(grid.shape, np.float32)
    resample_slabs(volume, grid, array.__setitem__, window, threads=threads)
    return Volume(array, grid.affine)


def resample_slabs(
    volume: Volume,
    grid: Grid,
    take: Callable[[slice, Array], None],
    window: Window | None = None,
    average: bool = True,
    threads: int = 1,
) -> None:
    """Like `resample`, but give `take` a few rows of the first axis at a time, to save memory.

    Without `average`, a coarser grid takes the value at each voxel's centre.
    """
    volume = volume.aligned(grid.affine)
    # Samples at least five voxels wide lose little by reading every second voxel, or fewer.
    skip = np.maximum(average * _index_map(volume.grid, grid)[1] / 2.5, 1).astype(int)
    skip = np.minimum(skip, volume.shape)
    volume = volume.cropped(tuple(slice(n // 2, None, n) for n in skip))
    start, step = _index_map(volume.grid, grid)
    centres = [a + b * np.arange(n) for a, b, n in zip(start, step, grid.shape, strict=True)]
    width = average * step
    span_y, along_y = axis_weights(centres[1], width[1], volume.shape[1])
    span_x, along_x = axis_weights(centres[2], width[2], volume.shape[2])
    read = along_y.shape[1] * along_x.shape[1] * step[0]
    thickness = max(1, int(_SLAB_VOXELS / max(read, grid.shape[1] * grid.shape[2])))

    def make(first: int) -> None:
        rows = slice(first, min(first + thickness, grid.shape[0]))
        span_z, along_z = axis_weights(centres[0][rows], width[0], volume.shape[0])
        slab = volume.array[span_z, span_y, span_x].astype(np.float32, order="C")
        if window is not None:
            if volume.dtype.kind == "f":
                np.fmax(slab, window[0], out=slab)
            np.clip(slab, *window, out=slab)
        slab = (along_z @ slab.reshape(len(slab), -1)).reshape(-1, *slab.shape[1:])
        take(rows, along_y @ slab @ along_x.T)

    with ThreadPoolExecutor(min(threads, _MOST_THREADS)) as pool:
        list((pool.map if threads > 1 else map)(make, range(0, grid.shape[0], thickness)))


def respaced(grid: Grid, spacing_mm: ArrayLike) -> Grid:
    """The parallel grid at `spacing_mm` that covers `grid`, with the same centre."""
    step = np.round(np.divide(spacing_mm, grid.spacing_mm), 6)
    shape = np.ceil(np.round(np.divide(grid.shape, step), 3)).clip(1)
    return grid.lattice((np.subtract(grid.shape, 1) - (shape - 1) * step) / 2, step, shape)


def padded(grid: Grid, at_least: ArrayLike, multiple: int) -> tuple[Grid, Box]:
    """`grid` grown evenly to sides that are a `multiple`, and the box of `grid` within it."""
    shape = -(-np.maximum(grid.shape, at_least) // multiple) * multiple
    before = (shape - grid.shape) // 2
    return grid.lattice(-before, 1, shape), box_between(before, before + grid.shape)


def covered_box(grid: Grid, region: Grid, margin_mm: float = 0) -> Box:
    """The box of the voxels of `grid` whose centres lie in a parallel `region`, or near it."""
    outline = region.lattice(-0.5, region.shape, (2, 2, 2))
    corners = np.round(grid.to_indices(outline.corners_mm), 4)
    margin = margin_mm / grid.spacing_mm
    start = np.clip(np.ceil(corners.min(axis=0) - margin), 0, np.subtract(grid.shape, 1))
    stop = np.clip(np.floor(corners.max(axis=0) + margin) + 1, start + 1, grid.shape)
    return box_between(start, stop)


def _index_map(source: Grid, target: Grid) -> tuple[Array, Array]:
    """Where `target` starts and how far it steps, in the indices of `source`."""
    # Rounding makes the answer the same, to the bit, for any voxel order of the source.
    change = np.round(np.linalg.solve(source.affine, target.affine), 7)
    step = np.diag(change)[:3]
    if not np.allclose(change[:3, :3], np.diag(step), atol=1e-4):
        raise ValueError("Expected parallel grids, got one that is rotated against the other.")
    return change[:3, 3], step
