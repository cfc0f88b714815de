"""The seed, and the image of liver-likeness on which a method moves it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hepar.errors import InputError
from hepar.methods.seeded.anchor import WINDOW_HU
from hepar.methods.seeded.seed import depth_mm, find_core
from hepar.methods.seeded.settings import Settings
from hepar.methods.seeded.tissue import Tissue
from hepar.resample import covered_box, resample, respaced
from hepar.volume import Array, Grid, Volume, bounding_box

OUT_OF_REACH = -1.2

_AROUND_MARK_MM = 150.0
_ABOVE_FAT_HU = -30.0
_MAX_SEED_ML = 10_000.0


@dataclass(frozen=True)
class Scene:
    """Arrays on one upright grid of cubic voxels."""

    grid: Grid
    hu: Array
    seed: Array
    core: Array
    """The part of the seed that is surely liver."""
    likeness: Array
    """1 for liver, -1 for other tissue, and `OUT_OF_REACH` far from the seed."""


def build_scene(scan: Volume, mark: Volume, given: bool, settings: Settings) -> Scene | None:
    """The scene around `mark`: an anchor, or a mask `given` by the user. None without a seed."""
    if given and np.count_nonzero(mark.array) * mark.grid.voxel_ml > _MAX_SEED_ML:
        raise InputError("The initial mask is far larger than any liver. Mark the liver alone.")
    image, marked = _surroundings(scan, mark, settings.spacing_mm)
    soft = image.array > _ABOVE_FAT_HU
    if given and not (marked & soft).any():
        raise InputError("The initial mask holds only fat or air. Mark some of the liver in it.")
    tissue = Tissue.around(marked & soft, image.array, settings)
    core = find_core(tissue, marked)
    margin = (settings.core_mm + settings.reach_mm) / settings.spacing_mm + 4
    box = bounding_box(core, marked & given, margin=int(margin))
    if box is None:
        return None

    grid, marked, tissue = image.grid.cropped(box), marked[box], tissue.cropped(box)
    tissue = tissue.levelled(core[box])
    core = find_core(tissue, marked)
    seed = core.any() & (depth_mm(~core, settings.spacing_mm) <= settings.core_mm)
    if given:
        # A mask that covers most of the mass is an outline. A smaller one only points at it.
        grow = np.count_nonzero(seed & marked) < np.count_nonzero(seed) / 2
        seed = marked | seed & grow
        core = (depth_mm(marked, settings.spacing_mm) > settings.core_mm) & soft[box] | core & grow
    if not 0 < np.count_nonzero(seed) * grid.voxel_ml <= _MAX_SEED_ML:
        return None
    likeness = _likeness(tissue, seed, core)
    box = bounding_box(seed, likeness > -1, margin=2) or ()
    return Scene(grid.cropped(box), tissue.hu[box], seed[box], core[box], likeness[box])


def _surroundings(scan: Volume, mark: Volume, spacing_mm: float) -> tuple[Volume, Array]:
    """The part of the body that a liver around `mark` could fill, and `mark` on that grid."""
    space = respaced(scan.grid, spacing_mm)
    tight = mark.cropped(bounding_box(mark.array) or ())
    grid = space.cropped(covered_box(space, tight.grid, _AROUND_MARK_MM))
    image = resample(scan, grid, WINDOW_HU)
    share = resample(mark, grid).array
    if not share.any():  # Resampling skips fine voxels, and with them a stroke one voxel wide.
        at = grid.to_indices(tight.grid.to_mm(np.argwhere(tight.array)))
        share[*np.rint(at).astype(int).clip(0, np.subtract(grid.shape, 1)).T] = 1
    marked = share >= share.max() / 2
    box = bounding_box(ndimage.minimum_filter(image.array, 3) > 0, marked, margin=3) or ()
    return image.cropped(box), marked[box]


def _likeness(tissue: Tissue, seed: Array, core: Array) -> Array:
    """The tissue's own likeness, fading with the way from the seed."""
    settings = tissue.settings
    unlike = np.abs(tissue.excess(tissue.smooth))
    step_mm = settings.spacing_mm * (1 + settings.barrier * unlike.clip(0, 2) ** 2)
    steps = round(settings.reach_mm / settings.spacing_mm)
    way_mm = _way_from(core | seed & (unlike < 1), step_mm, steps)
    likeness = np.minimum(tissue.likeness(), 2 - 2 * way_mm / settings.reach_mm)
    return np.where(core, 1, likeness.clip(OUT_OF_REACH))


def _way_from(start: Array, step_mm: Array, steps: int) -> Array:
    """The shortest way from `start` in `steps` along each axis. To leave a voxel costs its step."""
    way = np.where(start, 0, np.inf).astype(np.float32)
    for _ in range(steps):
        for axis in range(3):
            here, onward = (np.moveaxis(a, axis, 0) for a in (way, way + step_mm))
            np.minimum(here[1:], onward[:-1], out=here[1:])
            np.minimum(here[:-1], onward[1:], out=here[:-1])
    return way
