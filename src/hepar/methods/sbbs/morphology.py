"""Opening and closing by distance transform, at a cost that barely depends on the radius."""

import numpy as np

from hepar.methods.kernels import kernel
from hepar.volume import Array


def opened(mask: Array, radius: float, dims: int) -> Array:
    """With a ball over the last `dims` axes. The mask's ends count as going on."""
    return dilated(~dilated(~mask, radius, dims), radius, dims)


def closed(mask: Array, radius: float, dims: int) -> Array:
    """With a ball over the last `dims` axes. There is nothing beyond the mask's ends."""
    reach = [0] * (3 - dims) + [int(radius)] * dims
    wide = np.pad(mask, [(n, n) for n in reach])
    box = tuple(slice(n, n + size) for n, size in zip(reach, mask.shape, strict=True))
    return ~dilated(~dilated(wide, radius, dims), radius, dims)[box]


def dilated(mask: Array, radius: float, dims: int) -> Array:
    """The voxels within `radius` of `mask`, for a radius under 180."""
    limit = int(radius**2)
    squares = np.where(mask, np.uint16(0), np.uint16(limit + 1))
    for axis in range(3 - dims, 3):
        lines = np.ascontiguousarray(np.moveaxis(squares, axis, 1))
        squares = np.moveaxis(_nearest(lines, int(radius)), 1, axis)
    return squares <= limit


@kernel
def _nearest(squares: Array, reach: int) -> Array:
    """Extend squared distances along the middle axis, looking no further than `reach`."""
    nearest = squares.copy()
    for plane in range(squares.shape[0]):
        for row in range(squares.shape[1]):
            target = nearest[plane, row]
            for other in range(max(row - reach, 0), min(row + reach + 1, squares.shape[1])):
                source, gap = squares[plane, other], np.uint16((row - other) ** 2)
                for n in range(len(target)):
                    target[n] = min(target[n], np.uint16(source[n] + gap))
    return nearest
