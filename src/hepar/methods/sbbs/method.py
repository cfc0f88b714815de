"""Running the SBBS-CNN on a scan."""

from pathlib import Path
from typing import Any

import numpy as np

from hepar.methods import Prediction
from hepar.methods.modelfile import read_model
from hepar.methods.sbbs.classifier import Classifier
from hepar.methods.sbbs.maps import Maps
from hepar.methods.sbbs.outline import smoothed, thresholded
from hepar.methods.sbbs.preprocess import body_grid, preprocessed
from hepar.methods.sbbs.regions import clustered
from hepar.methods.sbbs.settings import Settings
from hepar.resample import respaced
from hepar.volume import Volume

PACKAGED_MODEL = Path(__file__).with_name("sbbs.hepar")

_MIN_LIVER_ML = 50.0
_MIN_CONFIDENCE = 0.905
"""Calibrated with `benchmarks/stress.py`."""


class SuperpixelCNN:
    volume_error_percent = None

    def __init__(self, classifier: Classifier, threads: int, model_hash: str | None = None) -> None:
        self.classifier, self.threads, self.model_hash = classifier, threads, model_hash

    def predict(self, scan: Volume) -> Prediction:
        maps = self.classify(scan)
        if maps is None:
            return Prediction(None)
        maps.thresholded = liver = thresholded(maps["fused"], maps.settings)
        if liver is not None and maps.settings.morphology:
            liver = smoothed(liver, maps.settings)
        voxels = 0 if liver is None else np.count_nonzero(liver.array > 0.5)
        if voxels * maps.image.grid.voxel_ml < _MIN_LIVER_ML:
            return Prediction(None, maps=maps)
        return Prediction(liver, min_confidence=_MIN_CONFIDENCE, maps=maps)

    def classify(self, scan: Volume) -> Maps | None:
        """The superpixels of `scan` with their probabilities, or None if it is all air."""
        settings, scan = self.classifier.settings, scan.upright()
        whole = respaced(scan.grid, settings.spacing_mm)
        grid = body_grid(scan, whole, settings) if settings.skip_air else whole
        if grid is None:
            return None
        image = preprocessed(scan, grid, settings)
        regions = clustered(image, settings, whole.shape, self.threads)
        return Maps(settings, Volume(image, grid.affine), regions, self.classifier(image, regions))


def _trained(**stored: Any) -> Settings:
    settings = Settings(**stored)
    if not (
        settings.threshold
        and (settings.supervoxel if settings.volumetric else settings.superpixels)
    ):
        raise ValueError("Training leaves no setting open.")
    return settings


def load(model: Path | None, threads: int, device: str) -> SuperpixelCNN:
    path = model or PACKAGED_MODEL
    file = read_model(path, "sbbs")
    settings = file.restored(_trained, "patches.onnx")
    return SuperpixelCNN(Classifier(settings, file.parts, threads, device), threads, file.sha256)
