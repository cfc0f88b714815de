"""Comparing a mask with a reference."""

from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import TypeGuard

import numpy as np

from hepar.errors import InputError
from hepar.io import AnyPath, is_structure_file, load, load_mask
from hepar.io.labels import liver_mask
from hepar.metrics.scores import Scores, score
from hepar.metrics.surface import NEIGHBOURS
from hepar.volume import Array, Volume

__all__ = ["Scores", "evaluate"]

type Mask = AnyPath | Volume | Array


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
    grid of `scan`, or else of the other mask. `labels` and `roi` name the liver in the reference,
    and in the result if it holds them.
    """
    if neighbours not in NEIGHBOURS:
        raise InputError(f"Expected 6, 18 or 26 neighbours, got {neighbours}.")
    if not 0 <= tolerance_mm < np.inf:
        raise InputError(f"Expected a tolerance of 0 mm or more, got {tolerance_mm}.")
    if scan is not None and not isinstance(scan, Volume):
        structures = (mask for mask in (reference, result) if _is_structure(mask))
        scan = load(scan, series, outlined_in=next(structures, None))
    if scan is not None or _grid_rank(reference) >= _grid_rank(result):
        true = _opened(reference, scan, labels, roi)
        found = _opened_result(result, scan or true, labels, roi)
    else:
        found = _opened_result(result, None, labels, roi)
        true = _opened(reference, found, labels, roi)
    return score(found.on_grid(true.grid), true, neighbours, tolerance_mm)


def _is_structure(mask: Mask) -> TypeGuard[AnyPath]:
    return not isinstance(mask, Volume | np.ndarray) and is_structure_file(mask)


def _grid_rank(mask: Mask) -> int:
    """2 for a mask with a whole grid, 1 for a SEG, which may leave slices out, and 0 for none."""
    if _is_structure(mask):
        return int(import_module("hepar.io.dicom.masks").has_own_grid(Path(mask).expanduser()))
    return 0 if isinstance(mask, np.ndarray) else 2


def _opened(
    mask: Mask, like: Volume | None, labels: Collection[int] | None, roi: str | None
) -> Volume:
    if isinstance(mask, np.ndarray):
        if like is None or like.shape != mask.shape:
            raise InputError(
                f"An array of shape {mask.shape} has no grid to take. "
                "Pass hepar.Volume(array, affine)."
            )
        mask = Volume(mask, like.affine)
    if isinstance(mask, Volume):
        return liver_mask(mask, labels)
    return load_mask(mask, labels, like, roi)


def _opened_result(
    mask: Mask, like: Volume | None, labels: Collection[int] | None, roi: str | None
) -> Volume:
    """A result that is plainly a liver needs no `labels` or `roi`: those are the reference's."""
    if labels or roi:
        try:
            named = _opened(mask, like, labels, roi)
            if named.array.any():
                return named
        except InputError:
            pass  # The default's refusal lists what the file holds.
    return _opened(mask, like, None, None)
