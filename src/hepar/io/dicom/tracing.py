"""From pixels to polygons: the 0.5 level of a mask, one polygon for each island.

Each side that a pixel shares with the background is a node, placed at the side's middle. Linking
each node to the next one clockwise gives closed loops. A hole's loop is then spliced into the
loop above it through a channel of no width (a keyhole), since some readers fill nested contours.
Pixels that meet only at a corner are separate islands.
"""

import numpy as np

from hepar.volume import Array

_UP, _DOWN = 0, 2
_OUTWARD = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
# A channel runs beside the pixel centres: through them, readers would differ on those pixels.
_CHANNEL_TOP, _CHANNEL_BOTTOM = np.array([-0.125, 0.25]), np.array([0.125, 0.25])


def trace(pixels: Array) -> list[Array]:
    """Polygons in fractional (row, column), of four points or more, the first not repeated."""
    padded = np.pad(np.ascontiguousarray(pixels, bool), 1)
    keys, following = _link_sides(padded)
    centres = np.column_stack(np.divmod(keys // 4, padded.shape[1]))
    points, extra = centres + _OUTWARD[keys % 4] / 2, []
    islands = []
    # In reading order, an island's loop starts on an upper side, and a hole's on a lower one.
    for start in _loop_starts(following):
        if keys[start] % 4 != _DOWN:
            islands.append(start)
            continue
        row, column = centres[start]
        top = row + 1 - int(np.argmin(padded[row::-1, column]))
        entry = int(np.searchsorted(keys, (top * padded.shape[1] + column) * 4 + _UP))
        upper, lower = np.add((top, column), _CHANNEL_TOP), centres[start] + _CHANNEL_BOTTOM
        extra += [upper, lower, points[start], lower, upper, points[entry]]
        n = len(following)
        following += [n + 1, n + 2, following[start], n + 4, n + 5, following[entry]]
        following[entry], following[start] = n, n + 3
    points = np.concatenate([points, np.reshape(extra, (-1, 2))]) - 1
    return [_corners(points[_loop(following, start)]) for start in islands]


def _link_sides(padded: Array) -> tuple[Array, list[int]]:
    """The nodes' sorted keys (4 × flat pixel index + side), and the node that follows each."""
    filled = padded.ravel()
    steps = _OUTWARD @ (padded.shape[1], 1)
    exposed = [np.flatnonzero(filled & ~np.roll(filled, -step)) for step in steps]
    keys = np.sort(np.concatenate([pixels * 4 + side for side, pixels in enumerate(exposed)]))
    pixel, side = np.divmod(keys, 4)
    ahead = pixel + steps[(side + 1) % 4]
    diagonal = ahead + steps[side]
    following = np.select(
        [~filled[ahead], filled[diagonal]],
        [pixel * 4 + (side + 1) % 4, diagonal * 4 + (side - 1) % 4],
        ahead * 4 + side,
    )
    return keys, np.searchsorted(keys, following).tolist()


def _loop(following: list[int], start: int) -> list[int]:
    nodes, node = [start], following[start]
    while node != start:
        nodes.append(node)
        node = following[node]
    return nodes


def _loop_starts(following: list[int]) -> list[int]:
    """The lowest node of each loop."""
    starts: list[int] = []
    seen: set[int] = set()
    for node in range(len(following)):
        if node not in seen:
            starts.append(node)
            seen.update(_loop(following, node))
    return starts


def _corners(points: Array) -> Array:
    """`points` without those in the middle of a straight run."""
    step = points - np.roll(points, 1, axis=0)
    return points[(step != np.roll(step, -1, axis=0)).any(axis=1)]
