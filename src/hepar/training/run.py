"""What the training of any network does before and after its loop."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from hepar.cpus import available_cpus
from hepar.errors import InputError
from hepar.methods.modelfile import read_model, write_model
from hepar.reporting import Report
from hepar.training.cache import Preparation, Prepared, prepare_all
from hepar.training.dataset import Case
from hepar.training.descent import Descent
from hepar.training.loop import Budget, State, Task, Trainer
from hepar.training.options import Options
from hepar.training.record import run_record
from hepar.training.workspace import open_workspace


class Run:
    """Opens the work folder, and seeds PyTorch: build the network next.

    `stages` names the networks of a method that has several. `free` names the settings that no
    step depends on, so that a finished run can be repeated with others.
    """

    def __init__(
        self,
        method: str,
        cases: list[Case],
        options: Options,
        report: Report,
        settings: Any,
        recipe: Any,
        stages: tuple[str, ...] = (),
        free: tuple[str, ...] = (),
    ) -> None:
        if options.stage not in (None, *stages):
            remedy = f"Choose {' or '.join(stages)}" if stages else "Leave out --stage"
            raise InputError(f"{method} has no stage {options.stage!r}. {remedy}.")
        if options.device == "cuda" and not torch.cuda.is_available():
            raise InputError("PyTorch finds no CUDA device. Use --device cpu.")
        self.method, self.cases, self.options, self.report = method, cases, options, report
        self.settings, self.recipe = settings, recipe
        self.device = torch.device(
            options.device or ("cuda" if torch.cuda.is_available() else "cpu")
        )
        self.start = read_model(options.start, method) if options.start else None
        self._origin = {"from": self.start.sha256} if self.start else {}
        self.steps: dict[str, int] = {}
        # The length of a run and the mix of its patches may change between its parts.
        fixed = {
            name: value
            for name, value in (asdict(settings) | asdict(recipe)).items()
            if name not in free and not name.endswith(("steps", "_share"))
        }
        choices = {name: getattr(options, name) for name in ("seed", "labels", "roi")}
        open_workspace(options.work, cases, {"method": method, **self._origin, **choices} | fixed)
        torch.set_num_threads(options.threads or available_cpus())
        torch.manual_seed(options.seed)

    def prepare(
        self, spacing_mm: tuple[float, float, float], margin_mm: float | None
    ) -> list[Prepared]:
        """Every case, no finer than about `spacing_mm`: whole, or the liver with a margin."""
        options = self.options
        how = Preparation(
            self.settings.window_hu, spacing_mm, margin_mm, options.labels, options.roi
        )
        return prepare_all(self.cases, how, options, self.report)

    def trainer(
        self, name: str, task: Task, descent: Descent, steps: int, share: float = 1
    ) -> Trainer:
        """The loop for the network `name`, which gets a `share` of any time limit."""
        budget = Budget(steps, 60 * (self.options.minutes or float("inf")) * share)
        return Trainer(task, descent, budget, self.options.work / f"{name}.npz", self.options.seed)

    def fit(self, trainer: Trainer) -> None:
        name = trainer.checkpoint.stem

        def report(spent: float, state: State) -> None:
            remark = f"step {state.step}, loss {state.loss:.4f}"
            self.report(f"Training the {name} network", spent, remark)

        trainer.run(report)
        self.steps[name] = trainer.state.step

    def write(
        self, model: Path, parts: dict[str, bytes], settings: Any = None, **notes: Any
    ) -> None:
        """Write the model, with any `settings` that were learned, and `notes` in its record."""
        record = run_record(self.cases, self.options.seed, self.recipe)
        record |= {"steps": dict(sorted(self.steps.items())), **self._origin, **notes}
        write_model(model, self.method, asdict(settings or self.settings), record, parts)
