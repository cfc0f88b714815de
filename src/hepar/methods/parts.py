"""Tidying a probability map into a solid organ."""

import numpy as np

from hepar.methods.components import Components
from hepar.volume import Array, Volume, bounding_box

_LOBE_SHARE = 0.03
_SURE = 0.85
"""A piece's mean probability. docs/cascade.md has those of true and false pieces."""
CERTAIN = 0.99
_UNCERTAIN_WEIGHT = 0.02
"""What any voxel counts beside a certain one, so that size decides where little is certain."""


def liver_ml(probability: Volume) -> float:
    return np.count_nonzero(probability.array > 0.5) * probability.grid.voxel_ml


def main_parts(mask: Array, open_ends: list[int], probability: Array | None = None) -> Array:
    """The main connected part of `mask`, with the lobes that may join it outside the scan.

    That is the largest, or with `probability` the one with the largest certain core: a mass can
    be larger than the liver. `open_ends` names the slices of the first axis (0, -1) at which the
    scan ends.
    """
    parts = Components(mask)
    sizes = parts.sizes
    if len(sizes) <= 1:
        return mask
    core = 0 if probability is None else parts.means((probability > CERTAIN).astype(np.float32))
    main = (sizes * (core + _UNCERTAIN_WEIGHT)).argmax()
    kept = np.arange(len(sizes)) == main
    for end in open_ends:
        touching = parts.in_slice(end)
        if main in touching:
            kept[touching] |= sizes[touching] > _LOBE_SHARE * sizes[main]
    return parts.mask(kept)


def detached_lobes(probability: Array, liver: Array, support: Array) -> Array:
    """The other large parts that `probability` is sure of, where `support` averages over a half.

    Surgery can leave a liver in pieces.
    """
    rest = (probability > 0.5) & ~liver
    least = _LOBE_SHARE * np.count_nonzero(liver)
    if np.count_nonzero(rest) <= least:
        return np.zeros_like(liver)
    parts = Components(rest)
    sure = (parts.means(probability) > _SURE) & (parts.means(support) > 0.5)
    return parts.mask(sure & (parts.sizes > least))


def keep_only(probability: Array, liver: Array) -> None:
    """Make `probability` pass one half on `liver` and its enclosed holes alone, in place."""
    probability[(probability > 0.5) & ~liver] = 0
    box = bounding_box(liver)
    if box is not None:
        spaces = Components(np.pad(~liver[box], 1, constant_values=True))
        if len(spaces.sizes) > 1:
            holes = spaces.mask(np.arange(len(spaces.sizes)) > 0)
            probability[box][holes[1:-1, 1:-1, 1:-1]] = 1
