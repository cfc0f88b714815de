"""Training. Each method that learns has a package here, with `recipe` and `train` modules."""

from pathlib import Path
from typing import Any

from hepar.changes import Changes
from hepar.errors import InputError, require_extra
from hepar.methods import METHODS, module_of
from hepar.reporting import Report
from hepar.training.dataset import Case
from hepar.training.options import Options


def configured(method: str, changes: Changes) -> tuple[Any, Any]:
    """The settings and the recipe that `changes` give `method`; refused if it could not train."""
    return _module(method, "recipe").configured(changes)


def train(method: str, cases: list[Case], model: Path, options: Options, report: Report) -> bool:
    """Train, or resume. True once `model` is written, which one stage alone may not do."""
    if options.start and method != "cascade":
        raise InputError(f"Only cascade can start from a model, not {method}. Leave out --from.")
    return _module(method, "train").train(cases, model, options, report)


def _module(method: str, name: str) -> Any:
    traits = METHODS[method]
    if traits.learns is None:
        raise InputError(f"{method} learns nothing, so it needs no training. Segment with it.")
    if traits.learns == "network":
        require_extra("train", "torch", "onnx")
    require_extra("methods", *traits.needs)
    return module_of(method, name, "training")
