"""How the voxels of a scan compare with its own liver."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from hepar.methods.seeded.settings import Settings
from hepar.volume import Array, Box

_PEAK_HU = 25
"""Values within this of the liver's level count towards that level."""
_PEAK_SHARE = 0.25
_SPREAD_HU = (5.0, 9.0)
"""The least and the most that the smoothed liver is taken to vary."""
_NOISE_MM = 1.5
_DRIFT_MM = 30.0
_VESSEL_MM = 9.0
_VESSEL_LIKENESS = -0.3
_BONE_HU = 225.0


@dataclass(frozen=True)
class Tissue:
    hu: Array
    smooth: Array
    bulk: Array
    """`smooth` without thin bright things, such as vessels."""
    level: Array
    """The liver's HU, which drifts from place to place."""
    spread: float
    settings: Settings

    @classmethod
    def around(cls, anchor: Array, hu: Array, settings: Settings) -> Tissue:
        """Take the level from the brightest strong peak in `anchor`: tumours are mostly darker."""
        smooth = ndimage.gaussian_filter(hu, _NOISE_MM / settings.spacing_mm)
        values = smooth[anchor]
        low = np.floor(values.min())
        counts = np.bincount((values - low).astype(int)).astype(float)
        counts = ndimage.gaussian_filter1d(counts, 3, mode="constant")
        peaks = counts == ndimage.maximum_filter1d(counts, _PEAK_HU)
        level = low + np.flatnonzero(peaks & (counts > _PEAK_SHARE * counts.max()))[-1]
        spread = np.clip(values[abs(values - level) < _PEAK_HU].std(), *_SPREAD_HU)
        bulk = ndimage.grey_opening(smooth, _odd(_VESSEL_MM / settings.spacing_mm))
        return cls(hu, smooth, bulk, np.full_like(hu, level), float(spread), settings)

    def cropped(self, box: Box) -> Tissue:
        hu, smooth, bulk, level = (a[box] for a in (self.hu, self.smooth, self.bulk, self.level))
        return replace(self, hu=hu, smooth=smooth, bulk=bulk, level=level)

    def levelled(self, core: Array) -> Tissue:
        """With the level that follows the mean of `core` nearby."""
        size = _odd(_DRIFT_MM / self.settings.spacing_mm)
        offset = self.smooth - self.level
        weight = (core & (abs(offset) < _PEAK_HU)).astype(np.float32)
        total, count = (
            ndimage.uniform_filter(ndimage.uniform_filter(values, size), size)
            for values in (weight * offset, weight)
        )
        # Far from the core the correction fades to nothing.
        return replace(self, level=self.level + total / (count + 0.003))

    def excess(self, hu: Array) -> Array:
        """0 at the liver's level, and -1 and 1 at the dark and bright limits of likeness."""
        deviations = (hu - self.level) / self.spread
        return np.maximum(deviations / self.settings.brighter, 0) + np.minimum(
            deviations / self.settings.darker, 0
        )

    def like_liver(self) -> Array:
        """Liver-like tissue, with the vessels in it."""
        bone = self.smooth > np.maximum(_BONE_HU, self.level + 2 * _PEAK_HU)
        return (self.excess(self.smooth) > -1) & (self.excess(self.bulk) < 1) & ~bone

    def likeness(self) -> Array:
        """From -1 to 1: positive for liver-like tissue, and barely negative for a vessel."""
        # At a surface, a voxel is mostly liver if it is nearer to that than to its dark neighbour.
        step = (self.level - ndimage.minimum_filter(self.hu, 3)) / 2
        dark = (self.level - self.hu) / np.maximum(step, self.spread * self.settings.darker)
        solid = 2 * (1 - np.maximum(dark, self.excess(self.bulk)))
        thin = 2 * (1 - self.excess(self.smooth))
        return np.minimum(solid, thin.clip(_VESSEL_LIKENESS)).clip(-1, 1)


def _odd(voxels: float) -> int:
    return 2 * int(voxels / 2) + 1
