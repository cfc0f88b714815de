"""Refining any method's probability by a random walk, with a user's own seeds."""

from os import PathLike

import numpy as np
from scipy import ndimage

from hepar.errors import InputError
from hepar.io import AnyPath, load, load_mask
from hepar.methods.context.settings import Settings
from hepar.methods.context.walk import seeds_from, walk
from hepar.resample import covered_box, resample, respaced
from hepar.result import on_scan_grid
from hepar.segmenter import open_scan
from hepar.volume import Array, Grid, Volume, bounding_box

type Given = AnyPath | Volume | Array

_FINEST_MM = 1.5


def random_walk(
    scan: AnyPath | Volume,
    probability: Given,
    liver_seeds: Given | None = None,
    background_seeds: Given | None = None,
    *,
    alpha: float = Settings.alpha,
    beta: float = Settings.beta,
    seed_margin: float = Settings.seed_margin,
    reach_mm: float = 15.0,
) -> Volume:
    """The walk's liver probability in float32 on the scan's grid. Liver is where it is ≥ 0.5.

    `probability` and the seeds (masks) have the scan's voxels: files and volumes in any order,
    bare arrays in the scan's. A probability within `seed_margin` of 0 or 1 is a seed too, except
    within `reach_mm` of a given seed that contradicts it: there the image alone decides.
    `alpha` is the probability's share in the edge weights, and `beta` their sharpness.
    """
    settings = Settings(alpha=alpha, beta=beta, seed_margin=seed_margin)
    if not 0 <= reach_mm < np.inf:
        raise InputError(f"Expected a reach of 0 mm or more, got {reach_mm}.")
    scan = open_scan(scan)
    prior = _on_scan(
        load(probability) if isinstance(probability, str | PathLike) else probability, scan
    )
    if not 0 <= prior.array.min() <= prior.array.max() <= 1:
        raise InputError("Expected a probability from 0 to 1 in every voxel.")
    inside, outside = (_marks(seeds, scan) for seeds in (liver_seeds, background_seeds))
    box = bounding_box(
        *(v.upright().array for v in (inside, Volume(prior.array > seed_margin, scan.affine)))
    )
    if box is None:
        return scan.blank(np.float32)
    if outside.array[inside.array].any():
        raise InputError("A voxel is both a liver seed and a background seed. Erase one of them.")

    whole = scan.upright().grid
    region = whole.cropped(
        covered_box(whole, whole.cropped(box), reach_mm + 2 * whole.spacing_mm.max())
    )
    grid = respaced(region, np.maximum(region.spacing_mm, _FINEST_MM))
    guess = resample(prior, grid).array
    given = _touched(inside, grid).astype(np.int8) - _touched(outside, grid)
    doubted = _within((given != 0) & ((given > 0) != (guess >= 0.5)), reach_mm, grid)
    seeds = np.where(given != 0, given, seeds_from(guess, seed_margin) * ~doubted)
    chance = walk(resample(scan, grid, settings.window_hu), guess, seeds, settings, doubted)
    refined = on_scan_grid(Volume(chance, grid.affine), scan)
    refined.array[inside.array], refined.array[outside.array] = 1, 0
    return refined


def _on_scan(given: Volume | Array, scan: Volume) -> Volume:
    if isinstance(given, Volume):
        return given.on_grid(scan.grid)
    if np.shape(given) != scan.shape:
        raise InputError(
            f"Expected an array of the scan's shape, {scan.shape}, got {np.shape(given)}."
        )
    return Volume(given, scan.affine)


def _marks(seeds: Given | None, scan: Volume) -> Volume:
    if seeds is None:
        return scan.blank(bool)
    volume = _on_scan(
        load_mask(seeds, scan=scan) if isinstance(seeds, str | PathLike) else seeds, scan
    )
    return Volume(volume.array > 0, scan.affine)


def _touched(marks: Volume, grid: Grid) -> Array:
    """The voxels of `grid` that hold a mark, however thin the stroke."""
    touched = np.zeros(grid.shape, bool)
    marks = marks.aligned(grid.affine)
    at = np.rint(np.round(grid.to_indices(marks.grid.to_mm(np.argwhere(marks.array))), 4)).astype(
        int
    )
    touched[*at[((at >= 0) & (at < grid.shape)).all(axis=1)].T] = True
    return touched


def _within(marks: Array, reach_mm: float, grid: Grid) -> Array:
    near = np.zeros_like(marks)
    box = bounding_box(marks, margin=np.ceil(reach_mm / grid.spacing_mm))
    if box is not None:
        near[box] = ndimage.distance_transform_edt(~marks[box], grid.spacing_mm) <= reach_mm
    return near
