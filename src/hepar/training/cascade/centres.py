"""Where in a scan the fine network's patches are drawn. Positions are voxel indices."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from hepar.training.cache import Prepared
from hepar.volume import Array

_INSET_MM = 35
_LEFT_LOBE_PERCENTILE = 70
_LOOK_ALIKE_HU = 45
_LOOK_ALIKE_STEP_MM = 4.5
_LOOK_ALIKE_POINTS = 2000


def near_liver(scan: Prepared, rng: Generator, at_surface: bool) -> Array:
    low, high = scan.surface.min(axis=0), scan.surface.max(axis=0)
    centre = rng.choice(scan.surface) if at_surface else rng.uniform(low, high)
    # Inference sees little beyond the liver's box, so a patch should not stray far from it.
    inset = np.minimum(_INSET_MM / scan.spacing_mm, (high - low) / 2)
    return np.clip(centre, low + inset, high - inset)


def at_left_lobe(scan: Prepared, rng: Generator) -> Array:
    """A point of the surface where the liver varies most, and meets the stomach and heart."""
    leftward = scan.surface[:, 2]
    return rng.choice(scan.surface[leftward >= np.percentile(leftward, _LEFT_LOBE_PERCENTILE)])


class LookAlikes:
    """Draws points deep in other organs that are as bright as the liver, such as the spleen."""

    def __init__(self) -> None:
        self._points: dict[Path, Array] = {}

    def draw(self, scan: Prepared, rng: Generator) -> Array | None:
        if scan.path not in self._points:
            self._points[scan.path] = _look_alikes(scan)
        points = self._points[scan.path]
        return rng.choice(points) if len(points) else None


def _look_alikes(scan: Prepared) -> Array:
    step = np.maximum(np.rint(_LOOK_ALIKE_STEP_MM / scan.spacing_mm), 1).astype(int)
    voxels = np.array(scan.voxels[tuple(slice(None, None, n) for n in step)])
    hu, liver = voxels["hu"].astype(np.float32), voxels["liver"] > 0
    if not liver.any():
        return np.empty((0, 3), int)
    alike = (np.abs(hu - np.median(hu[liver])) < _LOOK_ALIKE_HU) & ~liver
    points = np.argwhere(ndimage.uniform_filter(alike.astype(np.float32), 5) > 0.85)
    return step * np.random.default_rng(0).permutation(points)[:_LOOK_ALIKE_POINTS]
