"""From a list of cases to a cascade model file."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch

from hepar.cpus import available_cpus
from hepar.errors import InputError
from hepar.methods.cascade.settings import Settings
from hepar.methods.modelfile import write_model
from hepar.training.cache import Preparation, prepare_all
from hepar.training.cascade.recipe import Recipe
from hepar.training.cascade.tasks import CascadeTask, CoarseTask, FineTask
from hepar.training.dataset import Case
from hepar.training.loop import Budget, State, Trainer
from hepar.training.options import Options, Report, apply_changes
from hepar.training.record import run_record
from hepar.training.workspace import open_workspace

_TIME_SHARES = {"coarse": 0.25, "fine": 0.75}
_FINE_MARGIN_MM = 100.0


def train(cases: list[Case], model: Path, options: Options, report: Report) -> bool:
    """Train, or resume. Writes `model` and returns True once both networks are finished."""
    settings, recipe = apply_changes(options.changes, Settings(), Recipe())
    if options.stage not in (None, *_TIME_SHARES):
        raise InputError(f"There is no stage {options.stage!r}. Choose coarse or fine.")
    device = _device(options.device)
    torch.set_num_threads(options.threads or available_cpus())
    # The length of a run and the mix of its patches may change between its parts.
    fixed = {k: v for k, v in asdict(recipe).items() if not k.endswith(("_steps", "_share"))}
    choices = {"seed": options.seed, "labels": options.labels, "roi": options.roi}
    choices |= asdict(settings) | fixed
    open_workspace(options.work, cases, choices)

    stages = {
        "coarse": (CoarseTask, recipe.coarse_steps, settings.coarse_spacing_mm, None),
        "fine": (FineTask, recipe.fine_steps, settings.fine_spacing_mm, _FINE_MARGIN_MM),
    }
    finished: dict[str, tuple[CascadeTask, State]] = {}
    # A stage left to another process is looked at last, when it may have finished too.
    for name in sorted(stages, key=lambda name: name != options.stage):
        kind, steps, spacing_mm, margin_mm = stages[name]
        torch.manual_seed(options.seed)
        task = kind(settings, recipe, device)
        trainer = Trainer(task, options.work / f"{name}.npz", recipe.rate, options.seed)
        budget = Budget(steps, 60 * (options.minutes or float("inf")) * _TIME_SHARES[name])
        if options.stage not in (None, name) and budget.spent(trainer.state) < 1:
            return False
        how = Preparation(settings.window_hu, spacing_mm, margin_mm, options.labels, options.roi)
        task.use(prepare_all(cases, how, options.work, report))
        trainer.run(budget, partial(_report_step, report, name))
        finished[name] = task, trainer.state

    record = {
        **run_record(cases, options.seed, recipe),
        "steps": {name: finished[name][1].step for name in stages},
    }
    graphs = {f"{name}.onnx": finished[name][0].export() for name in stages}
    write_model(model, "cascade", asdict(settings), record, graphs)
    return True


def _device(name: str | None) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA device. Use --device cpu.")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def _report_step(report: Report, name: str, spent: float, state: State) -> None:
    report(f"Training the {name} network", spent, f"step {state.step}, loss {state.loss:.4f}")
