"""Comparing a mask with a reference."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from hepar.errors import InputError
from hepar.io import AnyPath, load, load_mask
from hepar.io.formats import volume_ending
from hepar.io.labels import liver_mask
from hepar.metrics.scores import Scores, score
from hepar.metrics.surface import NEIGHBOURS
from hepar.volume import Array, Volume

__all__ = ["Scores", "evaluate"]

Mask = AnyPath | Volume | Array


def evaluate(
    result: Mask,
    reference: Mask,
    scan: AnyPath | Volume | None = None,
    neighbours: int = 18,
    tolerance_mm: float = 3.0,
    labels: Collection[int] | None = None,
    roi: str | None = None,
    series: int | None = None,
) -> Scores:
    """Every metric of `result` against `reference`.

    Both must have the same voxels, in any order. An RTSTRUCT, a SEG or a bare array takes the
    grid of `scan`, or else of the other mask. `labels` names the liver's values in the reference,
    and in the result unless that holds only 0 and 1.
    """
    if neighbours not in NEIGHBOURS:
        raise InputError(f"Expected 6, 18 or 26 neighbours, got {neighbours}.")
    if not 0 <= tolerance_mm < np.inf:
        raise InputError(f"Expected a tolerance of 0 mm or more, got {tolerance_mm}.")
    like = scan if scan is None or isinstance(scan, Volume) else load(scan, series)
    if _has_grid(reference) or not _has_grid(result):
        true = _opened(reference, like, labels, roi)
        found = _opened(result, like or true, labels, roi, keep_binary=True)
    else:
        found = _opened(result, like, labels, roi, keep_binary=True)
        true = _opened(reference, like or found, labels, roi)
    return score(found.on_grid(true.grid), true, neighbours, tolerance_mm)


def _has_grid(mask: Mask) -> bool:
    if isinstance(mask, Volume | np.ndarray):
        return isinstance(mask, Volume)
    return volume_ending(Path(mask)) is not None


def _opened(
    mask: Mask,
    like: Volume | None,
    labels: Collection[int] | None,
    roi: str | None,
    keep_binary: bool = False,
) -> Volume:
    if isinstance(mask, np.ndarray):
        if like is None or like.shape != mask.shape:
            raise InputError(
                f"An array of shape {mask.shape} has no grid to take. "
                "Pass hepar.Volume(array, affine)."
            )
        mask = Volume(mask, like.affine)
    elif not isinstance(mask, Volume):
        if not _has_grid(mask):
            return load_mask(mask, labels, like, roi)
        mask = load(mask)
    return liver_mask(mask, None if keep_binary and labels and mask.array.max() <= 1 else labels)
