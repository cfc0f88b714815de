"""From a list of cases to a cascade model file."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hepar.errors import InputError, ModelError
from hepar.methods.cascade.settings import GRAPHS, Settings
from hepar.methods.modelfile import read_model
from hepar.reporting import Report
from hepar.training.cascade.recipe import configured
from hepar.training.cascade.restore import restore
from hepar.training.cascade.tasks import CascadeTask, CoarseTask, FineTask
from hepar.training.dataset import Case
from hepar.training.descent import MuonDescent
from hepar.training.options import Options
from hepar.training.run import Run

_TIME_SHARES = {"coarse": 0.25, "fine": 0.75}
_FINE_MARGIN_MM = 160.0  # Wide enough for the spleen.
_GRID = ("window_hu", "coarse_spacing_mm", "fine_spacing_mm")
_LAYERS = ("coarse_widths", "fine_widths", "classes")


def train(cases: list[Case], model: Path, options: Options, report: Report) -> bool:
    """Train, or resume. Writes `model` and returns True once both networks are finished."""
    settings, recipe = configured({**_shape_of(options.start), **options.changes})
    if not (recipe.coarse_steps or options.start):
        raise InputError("coarse_steps must be above 0, unless --from gives a coarse network.")
    if recipe.retained_share and not options.start:
        raise InputError("retained_share needs a model to retain. Give one with --from.")
    run = Run(
        "cascade",
        cases,
        options,
        report,
        settings,
        recipe,
        tuple(_TIME_SHARES),
        free=("thick_bias",),
    )
    stages = {
        "coarse": (CoarseTask, recipe.coarse_steps, settings.coarse_spacing_mm, None),
        "fine": (FineTask, recipe.fine_steps, settings.fine_spacing_mm, _FINE_MARGIN_MM),
    }
    graphs = {}
    if run.start:
        before = run.start.restored(Settings, *GRAPHS)
        if any(getattr(before, name) != getattr(settings, name) for name in _GRID):
            raise ModelError("The model of --from has another window or spacing. Set the same.")
        graphs = dict(run.start.parts)
    finished: dict[str, CascadeTask] = {}
    # A stage left to another process is looked at last, when it may have finished too.
    for name in sorted(stages, key=lambda name: name != options.stage):
        kind, steps, spacing_mm, margin_mm = stages[name]
        if not steps:
            continue
        torch.manual_seed(options.seed)
        task = kind(settings, recipe, run.device)
        descent = MuonDescent(task.network, recipe.rate)
        trainer = run.trainer(name, task, descent, steps, _TIME_SHARES[name])
        if options.stage not in (None, name) and trainer.spent < 1:
            return False
        task.samples.use(run.prepare(spacing_mm, margin_mm))
        if run.start and trainer.state.step == 0:
            _restore(task, options.seed, (1, graphs[f"{name}.onnx"]))
        run.fit(trainer)
        finished[name] = task
    if share := recipe.retained_share:
        fine = finished["fine"]
        _restore(fine, options.seed, (share, graphs["fine.onnx"]), (1 - share, fine.export()))
    run.write(
        model, graphs | {f"{name}.onnx": finished[name].export() for name in sorted(finished)}
    )
    return True


def _restore(task: CascadeTask, seed: int, *graphs: tuple[float, bytes]) -> None:
    restore(task.network, partial(task.loss, *task.batch(np.random.default_rng(seed))), *graphs)


def _shape_of(model: Path | None) -> dict[str, Any]:
    """The settings that a run must share with the model that it starts from."""
    if model is None:
        return {}
    file = read_model(model, "cascade")
    saved = asdict(file.restored(Settings, *GRAPHS)) | file.training.get("recipe", {})
    return {name: saved[name] for name in (*_GRID, *_LAYERS) if name in saved}
