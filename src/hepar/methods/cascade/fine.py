"""Outlining the liver in its box, with the fine network."""

import math
from dataclasses import dataclass

import numpy as np

from hepar.errors import InputError
from hepar.methods.cascade.pose import Sighting
from hepar.methods.cascade.settings import MAX_BOX_ML, STRIDE, Settings
from hepar.methods.parts import detached_lobes, keep_only, liver_ml, main_parts
from hepar.methods.runtime import Network
from hepar.resample import covered_box, padded, resample, respaced
from hepar.volume import Array, Box, Grid, Volume, bounding_box

_THICK_MM = (5.0, 10.0)
_MARGINS_MM = (15.0, 30.0, 30.0)
"""Around the coarse liver, and then added each time that the fine one reaches the box's side."""
_USUAL_LIVER_ML = 1400.0
_LARGE_BOX_ML = 18_000.0
"""No box is magnified past this, which bounds the time and the memory of the second pass."""
_SCALES = (0.4, 0.9)
"""The least size of voxels in the second pass, and the most that is worth one."""


@dataclass(frozen=True)
class Outline:
    probability: Volume
    second_opinion: Volume
    """The coarse probability, on the same grid."""
    in_pieces: bool
    """Whether a lobe lies apart."""
    at_end: bool
    """Whether the liver reaches an end or a side of the scan."""


@dataclass(frozen=True)
class Outliner:
    network: Network
    settings: Settings
    threads: int

    def __call__(self, scan: Volume, seen: Sighting) -> Outline:
        """A small liver is outlined again at the usual size, and the two are averaged."""
        first = self._outline(scan, seen, 1)
        volume_ml = liver_ml(first.probability)
        shares = volume_ml / _USUAL_LIVER_ML, first.probability.grid.size_ml / _LARGE_BOX_ML
        scale = max(_SCALES[0], round(math.cbrt(max(shares)), 2))
        if first.at_end or not volume_ml or scale > _SCALES[1]:
            return first
        return self._outline(scan, seen, scale, first.probability)

    def _outline(
        self, scan: Volume, seen: Sighting, scale: float, before: Volume | None = None
    ) -> Outline:
        """With voxels `scale` times the usual size, and averaged with `before`."""
        settings = self.settings
        space = respaced(scan.grid, np.multiply(settings.fine_spacing_mm, scale))
        found = before or seen.probability
        bias = float(np.interp(scan.spacing_mm[0] / scale, _THICK_MM, (0, settings.thick_bias)))
        for margin_mm in _MARGINS_MM:
            region = found.grid.cropped(bounding_box(found.array > 0.5) or ())
            around = space.cropped(covered_box(space, region, scale * margin_mm))
            whole, _ = padded(around, settings.fine_patch, STRIDE)
            if whole.size_ml > MAX_BOX_ML:
                raise InputError(
                    "The liver found is far larger than any real one. Check the voxel size in "
                    "the scan's header."
                )
            hu = resample(scan, whole, settings.window_hu, self.threads)
            context = resample(seen.probability, whole)
            (output,) = self.network(
                hu=hu.array[None],
                liver_hu=np.full(1, seen.liver_hu, np.float32),
                context=context.array[None],
            )
            box = covered_box(whole, space)
            found = Volume(output[0], whole.affine).cropped(box)
            if bias:
                _shift_log_odds(found.array, bias)
            if before:
                found.array[:] = (found.array + resample(before, found.grid).array) / 2
            ends = _scan_ends(covered_box(space, whole), space)
            liver = main_parts(found.array > 0.5, ends[0])
            lobes = detached_lobes(found.array, liver, context.array[box])
            liver |= lobes
            keep_only(found.array, liver)
            at_ends = [side in ends[axis] for axis, side in _sides_reached(liver)]
            if all(at_ends):
                break
        opinion = context.cropped(box)
        if scale < 1:  # The coarse map's blur must not count as more doubt on finer voxels.
            opinion.array[:] = (0.5 + (opinion.array - 0.5) / scale).clip(0, 1)
        return Outline(found, opinion, bool(lobes.any()), any(at_ends))


def _shift_log_odds(probability: Array, bias: float) -> None:
    probability /= probability + (1 - probability) * math.exp(-bias)


def _scan_ends(box: Box, space: Grid) -> list[list[int]]:
    """For each axis, the sides of `box` (0, -1) at which the scan itself ends."""
    return [
        [side for side, ends in ((0, span.start == 0), (-1, span.stop == size)) if ends]
        for span, size in zip(box, space.shape, strict=True)
    ]


def _sides_reached(liver: Array) -> list[tuple[int, int]]:
    """The axis and the side (0, -1) of each face of its box that the liver reaches."""
    return [(axis, side) for axis in range(3) for side in (0, -1) if liver.take(side, axis).any()]
