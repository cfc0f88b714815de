"""Running auto-context and the random walk on a scan."""

from pathlib import Path

import numpy as np

from hepar.errors import InputError
from hepar.methods import Prediction
from hepar.methods.context.model import open_model
from hepar.methods.context.rounds import Scene, Subject
from hepar.methods.context.walk import seeds_from, walk
from hepar.methods.parts import keep_only, main_parts
from hepar.resample import resample
from hepar.volume import Volume

PACKAGED_MODEL = Path(__file__).with_name("context.hepar")

_MIN_LIVER_ML = 50.0
_MIN_CONFIDENCE = 0.93
"""Calibrated with `benchmarks/stress.py`."""
_SURE = 0.9
"""A coarse liver that is less sure than this may lie on the other side."""


class AutoContext:
    def __init__(self, model: Path, threads: int) -> None:
        self.model, self.model_hash = open_model(model)
        self.volume_error_percent = None
        self._threads = threads

    def predict(self, scan: Volume) -> Prediction:
        settings = self.model.settings
        subject, maps, mirrored = self.locate(scan.upright())
        self._add_rounds(subject, maps, len(settings.spacings_mm))
        named = {f"round{n}" if n else "appearance": found for n, found in enumerate(maps)}
        if len(maps) < len(settings.spacings_mm):
            return Prediction(None, maps=named)
        prior = maps[-1]
        image = resample(subject.scan, prior.grid, settings.window_hu)
        chance = walk(image, prior.array, seeds_from(prior.array, settings.seed_margin), settings)
        liver = main_parts(chance >= 0.5, [0, -1])
        if np.count_nonzero(liver) * prior.grid.voxel_ml < _MIN_LIVER_ML:
            return Prediction(None, maps=named)
        keep_only(chance, liver)
        named["walk"] = Volume(chance, prior.affine)
        early = resample(maps[:2][-1], prior.grid)
        return Prediction(named["walk"], mirrored, early, _MIN_CONFIDENCE, named)

    def locate(self, scan: Volume) -> tuple[Subject, list[Volume], bool]:
        """The scan with its liver on the right, its first maps, and whether it was mirrored."""
        subject, maps = self._coarse(scan)
        sureness = _sureness(maps[-1])
        if sureness < _SURE:
            other, its_maps = self._coarse(scan.reordered((0, 1, 2), (False, False, True)))
            if _sureness(its_maps[-1]) > max(_SURE, sureness + 0.05):
                return other, its_maps, True
        return subject, maps, False

    def _coarse(self, scan: Volume) -> tuple[Subject, list[Volume]]:
        subject = Subject(scan, self.model.settings)
        maps: list[Volume] = []
        self._add_rounds(subject, maps, 2)
        return subject, maps

    def _add_rounds(self, subject: Subject, maps: list[Volume], count: int) -> None:
        """Go on until there are `count` maps, or one holds no liver."""
        steps = list(zip(self.model.settings.spacings_mm, self.model.classifiers, strict=True))
        for spacing_mm, classifier in steps[len(maps) : count]:
            prior = maps[-1] if maps else None
            image = subject.image(spacing_mm, prior)
            if image is None:
                return
            scene = Scene(subject, image, prior, self.model.atlas)
            maps.append(scene.classified(classifier, self._threads))


def _sureness(found: Volume) -> float:
    """The Dice that a map expects of its own largest part; 0 if that is too small for a liver."""
    liver = main_parts(found.array > 0.5, [0, -1])
    if liver.sum() * found.grid.voxel_ml < _MIN_LIVER_ML:
        return 0.0
    return float(2 * found.array[liver].sum() / (found.array.sum() + liver.sum()))


def load(model: Path | None, threads: int, device: str) -> AutoContext:
    if device != "cpu":
        raise InputError("The context method runs on the CPU only. Use --device cpu.")
    return AutoContext(model or PACKAGED_MODEL, threads)
