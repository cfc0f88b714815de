"""From a list of cases to an `fcn-crf` model file."""

from dataclasses import asdict
from pathlib import Path

from hepar.methods.slicewise.settings import SliceSettings
from hepar.reporting import Report
from hepar.training.dataset import Case
from hepar.training.fcn_crf.network import Fcn
from hepar.training.fcn_crf.recipe import configured
from hepar.training.options import Options
from hepar.training.run import Run
from hepar.training.slicewise.train import trained_parts


def train(cases: list[Case], model: Path, options: Options, report: Report) -> bool:
    """Train, or resume, and write `model`."""
    settings, recipe = configured(options.changes)
    field = tuple(asdict(settings).keys() - asdict(SliceSettings()).keys())
    run = Run("fcn-crf", cases, options, report, settings, recipe, free=field)
    run.write(model, trained_parts(run, Fcn(recipe.widths)))
    return True
