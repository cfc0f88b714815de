"""Running the pixel-based CNN on a scan."""

from pathlib import Path

import numpy as np

from hepar.methods import Prediction
from hepar.methods.modelfile import read_model
from hepar.methods.runtime import Network
from hepar.methods.sbbs.preprocess import AIR, body_grid, preprocessed, with_margin
from hepar.methods.sbbs.settings import Patches
from hepar.methods.slicewise.method import cleaned_up
from hepar.methods.slicewise.settings import GRAPH
from hepar.resample import respaced
from hepar.volume import Volume, bounding_box


class PixelCNN:
    volume_error_percent = None

    def __init__(self, model: Path, threads: int, device: str) -> None:
        file = read_model(model, "pixel-cnn")
        self.settings = file.restored(Patches, GRAPH)
        self.network = Network(file.parts[GRAPH], threads, device)
        self.model_hash = file.sha256

    def predict(self, scan: Volume) -> Prediction:
        scan, settings = scan.upright(), self.settings
        grid = body_grid(scan, respaced(scan.grid, settings.spacing_mm), settings)
        if grid is None:
            return Prediction(None)
        volume = preprocessed(scan, grid, settings)
        for image in volume:  # Each slice gives way to its probability.
            tissue = image > AIR
            box = bounding_box(tissue)
            if box is not None:
                seen = tuple(slice(s.start, s.stop + settings.patch - 1) for s in box)
                wide = np.ascontiguousarray(with_margin(image, settings, 2)[seen])
                image[box] = self.network(images=wide[None])[0][0]
            image *= tissue
        return cleaned_up(Volume(volume, grid.affine))


def load(model: Path, threads: int, device: str) -> PixelCNN:
    return PixelCNN(model, threads, device)
