"""Training a 2D network and exporting it."""

import torch

from hepar.methods.slicewise.settings import GRAPH
from hepar.training.descent import MuonDescent
from hepar.training.export import to_onnx
from hepar.training.run import Run
from hepar.training.slicewise.network import SliceNetwork
from hepar.training.slicewise.task import SliceTask


def trained_parts(run: Run, network: SliceNetwork) -> dict[str, bytes]:
    """Train `network`, or resume, and return the parts of its model file."""
    settings, recipe = run.settings, run.recipe
    network.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    scans = run.prepare((settings.slice_mm, settings.pixel_mm, settings.pixel_mm), None)
    task = SliceTask(network, scans, settings, recipe, run.device)
    run.fit(run.trainer(run.method, task, MuonDescent(network, recipe.rate), recipe.steps))
    example = {"hu": torch.zeros(1, recipe.patch, recipe.patch)}
    return {GRAPH: to_onnx(network, [example], ["probability"], quantised=False)}
