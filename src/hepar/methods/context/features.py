"""Reading features at voxels.

A feature is a row of five integers: a `Kind`, a channel, and three numbers that the kind explains.
"""

from enum import IntEnum

import numpy as np

from hepar.methods.context.channels import CHANNELS
from hepar.methods.context.texture import FEATURES, Texture
from hepar.methods.kernels import kernel
from hepar.volume import Array


class Kind(IntEnum):
    RAY = 0
    """The channel at an offset of (slices, rows, columns)."""
    RAY_CHANGE = 1
    """The same, less the channel at the voxel."""
    NORMAL = 2
    """The channel so many voxels along the last map's inward normal."""
    NORMAL_CHANGE = 3
    TEXTURE = 4
    """In place of a channel, one of `texture.FEATURES`, for pairs (0, rows, columns) apart."""


_TEXTURE_UNITS = np.array([0.01, 1, 0.02, 0.01, 0.04, 10, 0.2, 20, 2, 0.01, 1, 0.4], np.float32)
"""A texture feature is coded in proportion up to its unit, and by its logarithm above."""


def is_valid(table: Array, channels: int, patch: int) -> bool:
    """Whether `read_features` can take `table`, given so many channels."""
    kind, channel = table[:, :2].T
    texture = kind == Kind.TEXTURE
    known = (channel >= 0) & (channel < np.where(texture, len(FEATURES), channels))
    fits = np.abs(table[texture, 2:].astype(int)) < patch
    return bool(np.isin(kind, list(Kind)).all() and known.all() and fits.all())


def feature(kind: Kind, channel: str, *numbers: int) -> tuple[int, ...]:
    names = FEATURES if kind == Kind.TEXTURE else CHANNELS
    return (kind, names.index(channel), *numbers, *[0] * (3 - len(numbers)))


def read_features(
    table: Array, points: Array, stack: Array, normals: Array, texture: Texture
) -> Array:
    """The features of `table` as bytes (features × n), at 3 × n `points` with unit `normals`.

    Only the co-occurrence matrices that `table` names are built.
    """
    codes = np.empty((len(table), points.shape[1]), np.uint8)
    indices = np.ascontiguousarray(points, np.int32)
    _read(
        table.astype(np.int32),
        indices,
        normals,
        stack.reshape(len(stack), -1),
        stack.shape[1:],
        codes,
    )
    textures = table[:, 0] == Kind.TEXTURE
    for rows, columns in set(map(tuple, table[textures, 3:].tolist())):
        wanted = textures & (table[:, 3] == rows) & (table[:, 4] == columns)
        which = table[wanted, 1]
        values = texture.features(points, rows, columns)[which] / _TEXTURE_UNITS[which, None]
        codes[wanted] = (128 + 24 * np.arcsinh(values)).clip(0, 255)
    return codes


@kernel
def _read(
    table: Array, points: Array, normals: Array, stack: Array, shape: tuple[int, ...], codes: Array
) -> None:
    """Every feature but the textures. Beyond the grid, its last voxel continues."""
    slices, rows, columns = shape
    zs, ys, xs = points[0], points[1], points[2]
    for row in range(len(table)):
        kind, a, b, c = table[row, 0], table[row, 2], table[row, 3], table[row, 4]
        if kind > 3:
            continue
        image, out = stack[table[row, 1]], codes[row]
        if kind < 2:
            for n in range(len(out)):
                z = min(max(zs[n] + a, 0), slices - 1)
                y = min(max(ys[n] + b, 0), rows - 1)
                x = min(max(xs[n] + c, 0), columns - 1)
                out[n] = image[np.uint64((z * rows + y) * columns + x)]
        else:
            for n in range(len(out)):
                z, y, x = (
                    zs[n] + a * normals[0, n],
                    ys[n] + a * normals[1, n],
                    xs[n] + a * normals[2, n],
                )
                out[n] = interpolated(image, shape, z, y, x) + 0.5
        if kind % 2:
            for n in range(len(out)):
                here = image[np.uint64((zs[n] * rows + ys[n]) * columns + xs[n])]
                out[n] = min(max(128 + np.int64(out[n]) - np.int64(here), 0), 255)


@kernel
def interpolated(image: Array, shape: tuple[int, ...], z: float, y: float, x: float) -> float:
    """The trilinear value at a fractional index of a flattened `image`, whose edges continue."""
    slices, rows, columns = shape
    z, y = min(max(z, 0.0), slices - 1.0), min(max(y, 0.0), rows - 1.0)
    x = min(max(x, 0.0), columns - 1.0)
    k, j, i = int(z), int(y), int(x)
    z, y, x = z - k, y - j, x - i
    at = (k * rows + j) * columns + i
    up, down, right = rows * columns * (z > 0), columns * (y > 0), int(x > 0)
    total = 0.0
    for corner in range(4):
        first = at + up * (corner >> 1) + down * (corner & 1)
        weight = (z if corner >> 1 else 1 - z) * (y if corner & 1 else 1 - y)
        total += weight * ((1 - x) * image[np.uint64(first)] + x * image[np.uint64(first + right)])
    return total
