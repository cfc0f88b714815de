"""Finding the liver, and how the patient lies, with the coarse network."""

from dataclasses import dataclass

import numpy as np

from hepar.methods.cascade.pose import Sighting
from hepar.methods.cascade.settings import MAX_BOX_ML, MIN_LIVER_ML, STRIDE, Settings
from hepar.methods.parts import CERTAIN, detached_lobes, keep_only, main_parts
from hepar.methods.runtime import Network
from hepar.resample import covered_box, padded, resample, respaced
from hepar.volume import Grid, Volume, bounding_box

_LOBE_REACH_MM = 120.0
"""A detached lobe lies mostly within this of the main part's box."""
_RIVAL_SHARE = 0.2
"""Other parts contest the liver once they add up to this share of it."""
_FAT_HU = -100

# docs/cascade.md has the reasons for these, under "Small livers".
_INFANT_SCALE = 0.5
_INFANT_SECTION_CM2 = 300.0
_INFANT_LIVER_ML = 400.0
_MIN_CERTAIN_SHARE = 0.45


@dataclass(frozen=True)
class Locator:
    network: Network
    settings: Settings
    threads: int

    def __call__(self, scan: Volume) -> Sighting | None:
        """What the coarse network makes of `scan`, if it finds a liver."""
        seen, hu = self._look(scan, scan.grid, 1)
        if seen and (seen.volume_ml > _INFANT_LIVER_ML or _is_certain(seen)):
            return seen
        if body := _small_body(hu):
            closer, _ = self._look(scan, body, _INFANT_SCALE)
            if closer and closer.volume_ml < _INFANT_LIVER_ML and _is_certain(closer):
                return closer
        return seen

    def _look(self, scan: Volume, region: Grid, scale: float) -> tuple[Sighting | None, Volume]:
        """The liver in `region` if the body is `scale` times an adult's, and what was looked at."""
        grid = respaced(region, np.multiply(self.settings.coarse_spacing_mm, scale))
        whole, box = padded(grid, self.settings.coarse_patch, STRIDE)
        hu = resample(scan, whole, self.settings.window_hu, self.threads).array
        view = Volume(hu[box], grid.affine)
        probability, pose = (output[0] for output in self.network(hu=hu[None]))
        probability = probability[box]
        liver = main_parts(probability > 0.5, [0, -1], probability)
        if np.count_nonzero(liver) * grid.voxel_ml < MIN_LIVER_ML:
            return None, view
        near = np.zeros_like(liver)
        main = grid.cropped(bounding_box(liver) or ())
        near[covered_box(grid, main, scale * _LOBE_REACH_MM)] = True
        liver |= detached_lobes(probability, liver, near)
        rivals = (probability > 0.5) & ~liver
        contested = bool(np.count_nonzero(rivals) > _RIVAL_SHARE * np.count_nonzero(liver))
        if contested:  # The rivals voted on the pose too.
            hu = hu.copy()
            hu[box][rivals] = _FAT_HU
            pose = self.network(hu=hu[None])[1][0]
        keep_only(probability, liver)
        liver_hu = float(np.median(view.array[liver]))
        return Sighting(scan, Volume(probability, grid.affine), liver_hu, pose, contested), view


def _is_certain(seen: Sighting) -> bool:
    probability = seen.probability.array
    return bool(np.mean(probability[probability > 0.5] > CERTAIN) > _MIN_CERTAIN_SHARE)


def _small_body(hu: Volume) -> Grid | None:
    """The grid around the body, if it is as slim as an infant's."""
    tissue = hu.array > _FAT_HU
    section_cm2 = np.count_nonzero(tissue, axis=(1, 2)).max() * hu.spacing_mm[1:].prod() / 100
    if not 0 < section_cm2 < _INFANT_SECTION_CM2:
        return None
    body = hu.grid.cropped(bounding_box(tissue) or ())
    return body if body.size_ml < MAX_BOX_ML else None
