"""From a list of cases to an `fcn-crf` model file."""

from pathlib import Path

from hepar.methods.slicewise.settings import SliceSettings
from hepar.training.dataset import Case
from hepar.training.fcn_crf.network import Fcn
from hepar.training.fcn_crf.recipe import configured
from hepar.training.options import Options, Report
from hepar.training.run import Run
from hepar.training.slicewise.train import trained_parts


def train(cases: list[Case], model: Path, options: Options, report: Report) -> bool:
    """Train, or resume, and write `model`."""
    settings, recipe = configured(options.changes)
    # The work folder is bound to these alone, so a finished run can take another random field.
    preprocessing = SliceSettings(settings.window_hu, settings.pixel_mm, settings.slice_mm)
    run = Run("fcn-crf", cases, options, report, preprocessing, recipe)
    run.write(model, trained_parts(run, Fcn(recipe.widths)), settings)
    return True
