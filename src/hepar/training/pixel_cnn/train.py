"""From a list of cases to a `pixel-cnn` model file."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hepar.methods.sbbs.preprocess import AIR
from hepar.methods.slicewise.settings import GRAPH
from hepar.reporting import Report
from hepar.training.dataset import Case
from hepar.training.export import to_onnx
from hepar.training.options import Options
from hepar.training.pixel_cnn.recipe import configured
from hepar.training.run import Run
from hepar.training.sbbs.bank import PatchTask
from hepar.training.sbbs.cifarnet import CifarNet
from hepar.training.sbbs.fit import fit
from hepar.volume import Array


class PixelNet(CifarNet):
    def forward(self, images: Tensor) -> Tensor:  # type: ignore[override]
        """The liver's probability in the patch that starts at each pixel."""
        logits = self.at_pixels(images)
        return (logits[:, 1] - logits[:, 0]).sigmoid()


def train(cases: list[Case], model: Path, options: Options, report: Report) -> bool:
    """Train, or resume, and write `model`."""
    settings, recipe = configured(options.changes)
    run = Run("pixel-cnn", cases, options, report, settings, recipe)
    network = PixelNet(2, settings, recipe, classes=2)

    def choose(image: Array, liver: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        tissue = np.argwhere(image > AIR)
        pixels = rng.permutation(tissue)[: recipe.patches // recipe.slices]
        # An even patch has no middle pixel. This is the one that inference gives it to.
        return pixels - 0.5, liver[tuple(pixels.T)].astype(int)

    fit(run, PatchTask(network, run, run.prepare((settings.spacing_mm,) * 3, None), choose))
    example = {"images": torch.zeros(1, settings.patch + 1, settings.patch + 2)}
    run.write(model, {GRAPH: to_onnx(network, [example], ["probability"], quantised=False)})
    return True
