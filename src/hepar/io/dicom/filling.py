"""From polygons to pixels. A pixel is inside where its centre is."""

from collections.abc import Sequence

import numpy as np

from hepar.volume import Array, Box, box_between

_NESTED_SHARE = 0.9
"""A polygon with this much of its area inside another is a hole, though it may graze the edge."""


def fill(polygons: Sequence[Array], shape: Sequence[int], exclusive: bool = False) -> Array:
    """The boolean image of closed polygons in fractional (row, column).

    A polygon inside another is a hole, and one inside a hole is an island; polygons that merely
    overlap, or repeat, are united. With `exclusive`, every overlap cancels.
    """
    image = np.zeros(shape, bool)
    if not exclusive:
        polygons = list({polygon.tobytes(): polygon for polygon in polygons}.values())
    parts = [_even_odd(polygon, shape) for polygon in polygons]
    for box, inside in sorted(parts, key=lambda part: -part[1].size):
        covered = np.count_nonzero(image[box] & inside)
        if exclusive:
            image[box] ^= inside
        elif covered >= _NESTED_SHARE * np.count_nonzero(inside):
            image[box] &= ~inside
        else:
            image[box] |= inside
    return image


def _even_odd(polygon: Array, shape: Sequence[int]) -> tuple[Box, Array]:
    """The polygon's box in the image, and the pixels of that box with an odd count of crossings."""
    start = np.ceil(polygon.min(axis=0)).clip(0, shape).astype(int)
    stop = np.ceil(polygon.max(axis=0)).clip(0, shape).astype(int)
    # Each edge is taken downwards, so that the two sides of a keyhole cancel to the bit.
    following = np.roll(polygon, -1, axis=0)
    downwards = polygon[:, :1] <= following[:, :1]
    upper, lower = np.where(downwards, polygon, following), np.where(downwards, following, polygon)
    first, last = (np.ceil(end[:, 0]).clip(start[0], stop[0]).astype(int) for end in (upper, lower))
    counts = last - first
    edges = np.repeat(np.arange(len(polygon)), counts)
    rows = np.arange(len(edges)) + (last - np.cumsum(counts))[edges]
    origin, run = upper[edges], (lower - upper)[edges]
    columns = origin[:, 1] + (rows - origin[:, 0]) * run[:, 1] / run[:, 0]
    columns = np.ceil(columns).clip(start[1], stop[1]).astype(int)
    crossings = np.zeros(stop - start + (0, 1), bool)
    np.logical_xor.at(crossings, (rows - start[0], columns - start[1]), True)
    return box_between(start, stop), np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
