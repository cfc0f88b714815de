"""From a list of cases to a `unet` model file."""

from pathlib import Path

from hepar.reporting import Report
from hepar.training.dataset import Case
from hepar.training.options import Options
from hepar.training.run import Run
from hepar.training.slicewise.train import trained_parts
from hepar.training.unet.network import UNet
from hepar.training.unet.recipe import configured


def train(cases: list[Case], model: Path, options: Options, report: Report) -> bool:
    """Train, or resume, and write `model`."""
    settings, recipe = configured(options.changes)
    run = Run("unet", cases, options, report, settings, recipe)
    run.write(model, trained_parts(run, UNet(recipe.widths)))
    return True
