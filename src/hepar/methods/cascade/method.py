"""Running the cascade on a scan."""

import math
from pathlib import Path

import numpy as np

from hepar.errors import InputError
from hepar.methods import Prediction
from hepar.methods.cascade.pose import Sighting, along_the_body, turned_to_pose
from hepar.methods.cascade.settings import GRAPHS, STRIDE, Settings
from hepar.methods.modelfile import read_model
from hepar.methods.parts import detached_lobes, keep_only, main_parts
from hepar.methods.runtime import Network
from hepar.resample import covered_box, padded, resample, respaced
from hepar.volume import Array, Box, Grid, Volume, bounding_box

PACKAGED_MODEL = Path(__file__).with_name("cascade.hepar")

_MIN_LIVER_ML = 10.0
_MAX_BOX_ML = 100_000.0
_LOBE_REACH_MM = 120.0
"""A detached lobe lies mostly within this of the main part's box."""
_RIVAL_SHARE = 0.2
"""Other parts contest the liver once they add up to this share of it."""
_FAT_HU = -100
_THICK_MM = (5.0, 10.0)
_MARGINS_MM = (15.0, 30.0, 30.0)
"""Around the coarse liver, and then added each time that the fine one reaches the box's side."""
# Both measured on scans that the model had not trained on; docs/model-card.md has the method.
_MIN_CONFIDENCE = 0.91
_VOLUME_ERROR_PERCENT = 7.0


class Cascade:
    def __init__(self, model: Path, threads: int, device: str) -> None:
        file = read_model(model, "cascade")
        self.settings = file.restored(Settings, *GRAPHS)
        self.coarse, self.fine = (Network(file.parts[name], threads, device) for name in GRAPHS)
        self.model_hash, self.threads = file.sha256, threads
        self.volume_error_percent = _VOLUME_ERROR_PERCENT if model == PACKAGED_MODEL else None

    def predict(self, scan: Volume) -> Prediction:
        first = self.locate(scan.upright())
        if first is None:
            return Prediction(None)
        seen = along_the_body(first, self.locate)
        turned = turned_to_pose(seen)
        probability, context, in_pieces = self.outline(turned or seen.scan, seen)
        if np.count_nonzero(probability.array > 0.5) * probability.grid.voxel_ml < _MIN_LIVER_ML:
            return Prediction(None)
        suspect, maps = seen is not first or turned is not None, {"coarse": seen.probability}
        floor = 1 if seen.contested else _MIN_CONFIDENCE
        return Prediction(probability, suspect, context, floor, maps, in_pieces)

    def locate(self, scan: Volume) -> Sighting | None:
        """What the coarse network makes of `scan`, if it finds a liver."""
        grid = respaced(scan.grid, self.settings.coarse_spacing_mm)
        whole, box = padded(grid, self.settings.coarse_patch, STRIDE)
        hu = resample(scan, whole, self.settings.window_hu, self.threads).array
        probability, pose = (output[0] for output in self.coarse(hu=hu[None]))
        probability = probability[box]
        liver = main_parts(probability > 0.5, [0, -1], probability)
        if np.count_nonzero(liver) * grid.voxel_ml < _MIN_LIVER_ML:
            return None
        near = np.zeros_like(liver)
        near[covered_box(grid, grid.cropped(bounding_box(liver) or ()), _LOBE_REACH_MM)] = True
        liver |= detached_lobes(probability, liver, near)
        rivals = (probability > 0.5) & ~liver
        contested = bool(np.count_nonzero(rivals) > _RIVAL_SHARE * np.count_nonzero(liver))
        if contested:  # The rivals voted on the pose too.
            hu[box][rivals] = _FAT_HU
            pose = self.coarse(hu=hu[None])[1][0]
        keep_only(probability, liver)
        liver_hu = float(np.median(hu[box][liver]))
        return Sighting(scan, Volume(probability, grid.affine), liver_hu, pose, contested)

    def outline(self, scan: Volume, seen: Sighting) -> tuple[Volume, Volume, bool]:
        """The fine and coarse probabilities in the liver's box, and whether a lobe lies apart."""
        space = respaced(scan.grid, self.settings.fine_spacing_mm)
        found = seen.probability
        bias = float(np.interp(scan.spacing_mm[0], _THICK_MM, (0, self.settings.thick_bias)))
        for margin_mm in _MARGINS_MM:
            region = found.grid.cropped(bounding_box(found.array > 0.5) or ())
            whole, _ = padded(
                space.cropped(covered_box(space, region, margin_mm)),
                self.settings.fine_patch,
                STRIDE,
            )
            if np.prod(whole.shape) * whole.voxel_ml > _MAX_BOX_ML:
                raise InputError(
                    "The liver found is far larger than any real one. Check the voxel size in "
                    "the scan's header."
                )
            hu = resample(scan, whole, self.settings.window_hu, self.threads)
            context = resample(seen.probability, whole)
            (output,) = self.fine(
                hu=hu.array[None],
                liver_hu=np.full(1, seen.liver_hu, np.float32),
                context=context.array[None],
            )
            box = covered_box(whole, space)
            found = Volume(output[0], whole.affine).cropped(box)
            if bias:
                _shift_log_odds(found.array, bias)
            ends = _scan_ends(covered_box(space, whole), space)
            liver = main_parts(found.array > 0.5, ends[0])
            lobes = detached_lobes(found.array, liver, context.array[box])
            liver |= lobes
            keep_only(found.array, liver)
            if not _spills(liver, ends):
                break
        return found, context.cropped(box), bool(lobes.any())


def _shift_log_odds(probability: Array, bias: float) -> None:
    probability /= probability + (1 - probability) * math.exp(-bias)


def _scan_ends(box: Box, space: Grid) -> list[list[int]]:
    """For each axis, the sides of `box` (0, -1) at which the scan itself ends."""
    return [
        [side for side, ends in ((0, span.start == 0), (-1, span.stop == size)) if ends]
        for span, size in zip(box, space.shape, strict=True)
    ]


def _spills(liver: Array, ends: list[list[int]]) -> bool:
    """Whether the liver reaches a side of its box beyond which the scan goes on."""
    sides = [(axis, side) for axis in range(3) for side in (0, -1) if side not in ends[axis]]
    return any(liver.take(side, axis).any() for axis, side in sides)


def load(model: Path | None, threads: int, device: str) -> Cascade:
    return Cascade(model or PACKAGED_MODEL, threads, device)
