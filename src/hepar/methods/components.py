"""Connected components in NumPy. Importing SciPy's would take an eighth of a whole command."""

import numpy as np

from hepar.volume import Array


class Components:
    """The face-connected parts of a mask, kept as runs of voxels along its last axis.

    Parts are numbered from 0 in the order of their first voxels.
    """

    def __init__(self, mask: Array) -> None:
        self._shape = mask.shape
        edges = np.diff(mask, prepend=False, append=False)
        first, last = (mask & edges[..., ends] for ends in (slice(-1), slice(1, None)))
        self._starts, self._stops = np.flatnonzero(first), np.flatnonzero(last) + 1
        pairs = [self._touching(mask, first, axis) for axis in range(mask.ndim - 1)]
        roots = _roots(len(self._starts), np.concatenate(pairs, axis=1))
        self._parts = np.unique(roots, return_inverse=True)[1]
        self.sizes = np.bincount(self._parts, self._stops - self._starts)

    def in_slice(self, index: int) -> Array:
        """The parts that reach the slice `index` of the first axis."""
        slices = self._starts // np.prod(self._shape[1:])
        return np.unique(self._parts[slices == index % self._shape[0]])

    def means(self, values: Array) -> Array:
        """The mean of `values` in each part."""
        parts = np.repeat(self._parts, self._stops - self._starts)
        return np.bincount(parts, values[self.mask(self.sizes > 0)]) / self.sizes

    def mask(self, kept: Array) -> Array:
        """The voxels of the parts for which `kept` is true."""
        bounds = np.column_stack([self._starts, self._stops])[kept[self._parts]].ravel()
        lengths = np.diff(bounds, prepend=0, append=np.prod(self._shape))
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(self._shape)

    def _touching(self, mask: Array, first: Array, axis: int) -> Array:
        """The pairs of runs that lie side by side along `axis`, where one of the two starts."""
        here, beyond = ((slice(None),) * axis + (rows,) for rows in (slice(-1), slice(1, None)))
        meeting = np.zeros(mask.shape, bool)
        meeting[here] = (first[here] & mask[beyond]) | (mask[here] & first[beyond])
        voxels = np.flatnonzero(meeting) + np.array([[0], [np.prod(mask.shape[axis + 1 :])]])
        return np.searchsorted(self._starts, voxels, side="right") - 1


def _roots(count: int, pairs: Array) -> Array:
    """For each of `count` nodes, the lowest one that a chain of `pairs` joins it to."""
    roots = np.arange(count)
    while pairs.size:
        np.minimum.at(roots, pairs.max(axis=0), pairs.min(axis=0))
        while not np.array_equal(above := roots[roots], roots):
            roots = above
        pairs = roots[pairs]
        pairs = pairs[:, pairs[0] != pairs[1]]
    return roots
