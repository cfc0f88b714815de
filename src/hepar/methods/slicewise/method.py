"""Running a 2D network over the axial slices of a scan."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from hepar.changes import apply_changes
from hepar.errors import ModelError
from hepar.methods import Prediction
from hepar.methods.modelfile import read_model
from hepar.methods.parts import keep_only, main_parts
from hepar.methods.runtime import Network
from hepar.methods.slicewise.settings import GRAPH, STRIDE, SliceSettings
from hepar.resample import resample_slabs, respaced
from hepar.volume import Array, Volume, bounding_box

_MIN_LIVER_ML = 10.0
_MARGIN_MM = 30.0
"""How much of the map is kept around all that the network calls liver."""


class Slicewise[S: SliceSettings]:
    """The model of `method`, whose settings are of the kind of `defaults`."""

    volume_error_percent = None

    def __init__(self, method: str, defaults: S, model: Path, threads: int, device: str) -> None:
        def checked(**stored: Any) -> S:
            return apply_changes({name: stored[name] for name in asdict(defaults)}, defaults)[0]

        file = read_model(model, method)
        self.settings = file.restored(checked, GRAPH)
        self.network = Network(file.parts[GRAPH], threads, device)
        self.model_hash = file.sha256
        if not self._maps_slices():
            raise ModelError(f"{model} holds no network of {method}. Copy or train it again.")

    def predict(self, scan: Volume) -> Prediction:
        return cleaned_up(self.classify(scan.upright()))

    def classify(self, scan: Volume) -> Volume:
        """The network's probability for the whole of an upright scan, a few slices at a time."""
        settings = self.settings
        slice_mm = max(settings.slice_mm, scan.spacing_mm[0])
        grid = respaced(scan.grid, (slice_mm, settings.pixel_mm, settings.pixel_mm))
        _, height, width = grid.shape
        growth = (0, 0), (0, -height % STRIDE), (0, -width % STRIDE)
        probability = np.empty(grid.shape, np.float32)

        def take(rows: slice, hu: Array) -> None:
            (output,) = self.network(hu=np.pad(hu, growth, "edge"))
            probability[rows] = output[:, :height, :width]

        resample_slabs(scan, grid, take, settings.window_hu)
        return Volume(probability, grid.affine)

    def _maps_slices(self) -> bool:
        """Whether the graph gives a probability for each pixel, as another graph would not."""
        blank = np.zeros((2, STRIDE, STRIDE), np.float32)
        try:
            (output,) = self.network(hu=blank)
            return output.shape == blank.shape and bool((np.abs(output - 0.5) < 0.501).all())
        except Exception:  # ONNX Runtime's errors share no narrower base class.
            return False


def cleaned_up(whole: Volume, refine: Callable[[Volume], Array] | None = None) -> Prediction:
    """The one solid organ in a network's probability, after `refine` has worked on its box."""
    box = bounding_box(whole.array > 0.5, margin=np.ceil(_MARGIN_MM / whole.spacing_mm))
    maps = {"network": whole}
    if box is None:
        return Prediction(None, maps=maps)
    found = whole.cropped(box)
    probability = refine(found) if refine else found.array.copy()
    liver = main_parts(probability > 0.5, [0, -1])
    if np.count_nonzero(liver) * found.grid.voxel_ml < _MIN_LIVER_ML:
        return Prediction(None, maps=maps)
    keep_only(probability, liver)
    return Prediction(Volume(probability, found.affine), maps=maps)
