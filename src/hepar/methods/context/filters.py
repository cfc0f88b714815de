"""Smoothing and path costs on a working grid. Lengths are in voxels."""

import numpy as np

from hepar.methods.kernels import kernel
from hepar.volume import Array

_FAR = 1e6


def blurred(field: Array, sigma: float) -> Array:
    """A Gaussian mean over the voxels that exist. As matrix products it is quick at any width."""
    z, y, x = (_gaussian(size, sigma) for size in field.shape)
    field = (field.reshape(-1, len(x)) @ x.T).reshape(field.shape)
    return (z @ (y @ field).reshape(len(z), -1)).reshape(field.shape)


def _gaussian(size: int, sigma: float) -> Array:
    at = np.arange(size, dtype=np.float32)
    apart = np.abs(at[:, None] - at) / sigma
    weights = np.exp(-(np.minimum(apart, 4) ** 2) / 2) * (apart < 4)
    return weights / weights.sum(axis=1, keepdims=True)


def path_cost(sources: Array, cost: Array) -> Array:
    """The least sum of `cost` over the voxels that a path from `sources` enters, face to face.

    It sweeps the grid four times, so a path that winds more often is missed: an upper bound.
    """
    total = np.where(sources, np.float32(0), np.float32(_FAR))
    _sweep(total, np.ascontiguousarray(cost, np.float32))
    return total


@kernel
def _sweep(total: Array, cost: Array) -> None:
    slices, rows, columns = total.shape
    for sweep in range(4):
        step = 1 - 2 * (sweep % 2)
        for k in range(slices):
            z = k if step > 0 else slices - 1 - k
            for j in range(rows):
                y = j if step > 0 else rows - 1 - j
                line, price = total[z, y], cost[z, y]
                below, beside = total[z - step * (k > 0), y], total[z, y - step * (j > 0)]
                last = np.float32(_FAR)
                for i in range(columns):
                    x = np.uint64(i if step > 0 else columns - 1 - i)
                    across = min(line[x], min(below[x], beside[x]) + price[x])
                    last = line[x] = min(across, last + price[x])
