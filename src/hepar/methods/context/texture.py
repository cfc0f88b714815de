"""Twelve features of the grey-level co-occurrence matrix around each voxel."""

import numpy as np

from hepar.methods.kernels import kernel
from hepar.volume import Array

FEATURES = (
    "energy",
    "contrast",
    "correlation",
    "homogeneity",
    "entropy",
    "autocorrelation",
    "dissimilarity",
    "cluster_shade",
    "cluster_tendency",
    "maximum_probability",
    "variance",
    "sum_mean",
)
DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))
"""0°, 45°, 90° and 135°, as steps in rows and columns."""

_ONE = 1 << 32
"""Running sums are integers in units of 1 / `_ONE`, so that sliding gathers no rounding error."""


class Texture:
    """The co-occurrences in square patches of the slices `grey[k]`, whose edges continue."""

    def __init__(self, grey: Array, levels: int, patch: int) -> None:
        self._radius = patch // 2
        around = (self._radius, self._radius)
        self._grey = np.pad(
            np.clip(grey, 0, levels - 1).astype(np.uint8), ((0, 0), around, around), "edge"
        )
        counts = np.arange(2 * patch**2 + 1)
        self._n_log_n = np.rint(_ONE * counts * np.log(counts.clip(1))).astype(np.int64)
        self._closeness = np.rint(_ONE / (1 + np.arange(levels) ** 2)).astype(np.int64)

    def features(self, points: Array, rows: int, columns: int) -> Array:
        """`FEATURES` (12 × n) of the symmetric matrix of pairs `rows` and `columns` apart.

        `points` are 3 × n voxel indices. Runs along the last axis cost one patch column each.
        """
        width, radius = self._grey.shape[2], self._radius
        if max(abs(rows), abs(columns)) > 2 * radius:
            raise ValueError(f"Expected a pair that fits the patch, got {rows}, {columns}.")
        corners = np.ravel_multi_index(tuple(points), self._grey.shape)
        corners += max(-rows, 0) * width + max(-columns, 0)
        high, wide = 2 * radius + 1 - abs(rows), 2 * radius + 1 - abs(columns)
        sums = np.empty((9, len(corners)))
        cells = np.zeros(len(self._closeness) ** 2, np.int64)
        tables = self._n_log_n, self._closeness, cells, np.zeros_like(self._n_log_n)
        _slide(
            self._grey.ravel(), corners, (high, wide, width, rows * width + columns), tables, sums
        )
        return _from_sums(sums, high * wide)


@kernel
def _slide(
    grey: Array, corners: Array, window: tuple[int, ...], tables: tuple[Array, ...], sums: Array
) -> None:
    """Move one matrix from corner to corner, and note its running sums at each."""
    high, wide, width, apart = window
    n_log_n, closeness, cells, cells_holding = tables
    levels = len(closeness)
    s1 = s2 = s3 = d1 = d2 = near = squares = logs = top = np.int64(0)
    for n in range(len(corners)):
        slides = n > 0 and corners[n] == corners[n - 1] + 1
        for sign in range(-1 if n else 1, 2, 2):
            first = corners[n - 1] if sign < 0 else corners[n] + slides * (wide - 1)
            for column in range(first, first + (1 if slides else wide)):
                for row in range(high):
                    at = column + row * width
                    a, b = np.int64(grey[np.uint64(at)]), np.int64(grey[np.uint64(at + apart)])
                    s, d = a + b, abs(a - b)
                    s1, s2, s3 = s1 + sign * s, s2 + sign * s * s, s3 + sign * s * s * s
                    d1, d2 = d1 + sign * d, d2 + sign * d * d
                    near += sign * closeness[np.uint64(d)]
                    # A pair adds 1 to each of two mirrored cells, or 2 to one on the diagonal.
                    cell, mirrored = np.uint64(min(a, b) * levels + d), 1 + (d > 0)
                    old = cells[cell]
                    new = cells[cell] = old + sign * (3 - mirrored)
                    squares += mirrored * (new * new - old * old)
                    logs += mirrored * (n_log_n[np.uint64(new)] - n_log_n[np.uint64(old)])
                    cells_holding[np.uint64(old)] -= 1
                    cells_holding[np.uint64(new)] += 1
                    top = max(top, new)
        while cells_holding[top] == 0:
            top -= 1
        for index, value in enumerate((s1, s2, s3, d1, d2, near, squares, logs, top)):
            sums[index, n] = value


def _from_sums(sums: Array, pairs: int) -> Array:
    s1, s2, s3, d1, d2, near = sums[:6] / pairs
    squares, logs, top = sums[6:] / (2 * pairs)
    tendency = s2 - s1 * s1
    variance = (tendency + d2) / 4
    flat = variance < 1e-9
    return np.array(
        [
            squares / (2 * pairs),
            d2,
            (tendency - d2 + flat) / (tendency + d2 + flat),
            near / _ONE,
            np.log(2 * pairs) - logs / _ONE,
            (s2 - d2) / 4,
            d1,
            s3 - s1 * (3 * tendency + s1 * s1),
            tendency,
            top,
            variance,
            s1 / 2,
        ],
        np.float32,
    )
