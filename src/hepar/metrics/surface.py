"""Surfaces of masks, and the distances between them."""

from functools import cache
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from hepar.volume import Array

NEIGHBOURS = (6, 18, 26)
_SLACK_MM = 1e-5  # Headers hold float32, so a distance of exactly the tolerance may just miss it.


def surface(mask: Array, neighbours: int) -> Array:
    """The mask minus its erosion. The edge of the array is not surface."""
    reach = NEIGHBOURS.index(neighbours) + 1
    grown = np.pad(mask, 1, constant_values=True)
    interior = mask.copy()
    for offset in product(range(3), repeat=3):
        if 0 < sum(step != 1 for step in offset) <= reach:
            interior &= _shifted(grown, offset, mask.shape)
    return mask ^ interior


def distances_mm(start: Array, goal: Array, steps_mm: Array, limit_mm: float = np.inf) -> Array:
    """From each voxel of `start`, in C order, to the nearest of `goal`; infinite past the limit.

    The columns of `steps_mm` are the moves along each array axis.
    """
    apart = ~goal[start]
    distances = np.zeros(len(apart))
    if apart.any():
        tree = KDTree(_points(goal, steps_mm), 24, compact_nodes=False, balanced_tree=False)
        distances[apart] = tree.query(
            _points(start & ~goal, steps_mm), distance_upper_bound=limit_mm + 2 * _SLACK_MM
        )[0]
    return distances


def within(distances: Array, tolerance_mm: float) -> Array:
    return distances <= tolerance_mm + _SLACK_MM


def surface_dice(first: Array, second: Array, steps_mm: Array, tolerance_mm: float) -> float:
    """The share of both surfaces, by area, that lies within the tolerance of the other.

    As in DeepMind's `surface-distance`, an element is the marching-cubes surface in one block of
    2 × 2 × 2 voxels, and the surface closes at the edge of the array.
    """
    areas = _element_areas_mm2(steps_mm)
    codes = [_block_codes(mask, (2, 2, 2)) for mask in (first, second)]
    borders = [(code != 0) & (code != 255) for code in codes]
    near = total = 0.0
    for code, here, there in zip(codes, borders, borders[::-1], strict=True):
        weights = areas[code[here]]
        near += weights[
            within(distances_mm(here, there, steps_mm, tolerance_mm), tolerance_mm)
        ].sum()
        total += weights.sum()
    return float(near / total)


def added_path_mm(result: Array, reference: Array, steps_mm: Array, tolerance_mm: float) -> float:
    """The length of the reference's contours beyond the tolerance from the result's.

    Contours are traced by marching squares in each slice of the first axis.
    """
    codes = [_block_codes(mask, (1, 2, 2)) for mask in (reference, result)]
    wanted, drawn = ((code != 0) & (code != 15) for code in codes)
    down, right = steps_mm[:, 1], steps_mm[:, 2]
    # Slices are moved far apart, so that no contour is near one in another slice.
    normal = np.cross(down, right)
    apart = np.column_stack([normal / np.linalg.norm(normal) * (2 * tolerance_mm + 1), down, right])
    missed = ~within(distances_mm(wanted, drawn, apart, tolerance_mm), tolerance_mm)
    across, along, rising, falling = (
        np.linalg.norm(step) for step in (right, down, (right - down) / 2, (right + down) / 2)
    )
    lengths = np.zeros(16)
    lengths[[1, 8, 14, 7]], lengths[[2, 4, 13, 11]] = rising, falling
    lengths[[3, 12]], lengths[[5, 10]], lengths[[9, 6]] = across, along, (2 * rising, 2 * falling)
    return float(lengths[codes[0][wanted][missed]].sum())


def _shifted(array: Array, offset: tuple[int, ...], shape: tuple[int, ...]) -> Array:
    return array[tuple(slice(at, at + n) for at, n in zip(offset, shape, strict=True))]


def _points(mask: Array, steps_mm: Array) -> Array:
    indices = np.unravel_index(np.flatnonzero(mask), mask.shape)
    return np.einsum("ab,bn->na", steps_mm, np.array(indices, float), order="C")


def _block_codes(mask: Array, block: tuple[int, int, int]) -> Array:
    """For each `block` of voxels that overlaps the array, a bit per voxel, in C order."""
    codes = np.pad(mask, [(n - 1, n - 1) for n in block]).view(np.uint8)
    for axis, factor in ((2, 2), (1, 4), (0, 16)):
        if block[axis] == 2:
            before = (slice(None),) * axis
            codes = codes[(*before, slice(-1))] + factor * codes[(*before, slice(1, None))]
    return codes


def _element_areas_mm2(steps_mm: Array) -> Array:
    codes, triangles = _element_triangles()
    sides = (triangles[:, 1:] - triangles[:, :1]) @ steps_mm.T
    return np.bincount(codes, np.linalg.norm(np.cross(*sides.swapaxes(0, 1)), axis=1) / 2, 256)


@cache
def _element_triangles() -> tuple[Array, Array]:
    """The triangles of all 256 blocks, and the code of the block that each lies in."""
    from skimage.measure import marching_cubes

    blocks = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    # A block and its inverse share one surface, the one around the fewer voxels.
    blocks ^= blocks.sum(axis=1, keepdims=True) > 4
    vertices, faces, _, _ = marching_cubes(blocks.reshape(512, 2, 2), 0.5, method="lorensen")
    triangles = vertices[faces].astype(float)
    codes, offsets = np.divmod(triangles[:, :, 0].mean(axis=1), 2)
    return codes[offsets < 1].astype(int), triangles[offsets < 1]
