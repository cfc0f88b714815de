"""Scans cut down to what lies above or below the liver.

Without its liver for comparison, a heart looks much like the dome of a mirrored one.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from hepar.training.cache import Prepared, pick

_CHEST_SHARE = 0.5
_GAP_MM = (-25.0, 30.0)
"""From the liver to the scan's end. Under 0 the liver's tip stays, so that it is still found."""
_LENGTH_MM = (20.0, 300.0)
_TRIES = 20


def beyond_liver(scans: list[Prepared], rng: Generator) -> Prepared | None:
    """A stretch of one of `scans` that ends near its liver, or None if they reach no further."""
    chest = rng.random() < _CHEST_SHARE
    gap_mm, length_mm = rng.uniform(*_GAP_MM), np.exp(rng.uniform(*np.log(_LENGTH_MM)))
    for _ in range(_TRIES):
        scan = pick(scans, rng)
        step_mm, heights = scan.spacing_mm[0], scan.surface[:, 0]
        gap, length = round(gap_mm / step_mm), int(np.ceil(length_mm / step_mm))
        start = heights.max() + 1 + gap if chest else heights.min() - gap - length
        start, stop = np.clip([start, start + length], 0, len(scan.voxels)).tolist()
        if (stop - start) * step_mm >= _LENGTH_MM[0]:
            return replace(scan, span=(start, stop), surface=scan.surface - [start, 0, 0])
    return None
