"""What a user can ask of a training run, whatever the method."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hepar.errors import InputError

Report = Callable[[str, float, str], None]
"""Called with an activity, the share of it that is done, and a remark."""


@dataclass(frozen=True)
class Options:
    work: Path
    """The folder for prepared scans and checkpoints."""
    minutes: float | None = None
    seed: int = 0
    threads: int | None = None
    device: str | None = None
    labels: tuple[int, ...] | None = None
    roi: str | None = None
    stage: str | None = None
    """Train only this network, so that each can run in a process of its own."""
    changes: Mapping[str, str] = field(default_factory=dict)


def apply_changes(changes: Mapping[str, str], *defaults: Any) -> list[Any]:
    """Copies of the dataclasses `defaults`, with the values in `changes` put in by name."""
    groups = [asdict(default) for default in defaults]
    for name, text in changes.items():
        group = next((group for group in groups if name in group), None)
        if group is None:
            known = ", ".join(key for group in groups for key in group)
            raise InputError(f"There is no setting {name!r}. Choose from: {known}.")
        group[name] = _parsed(name, text, group[name])
    return [type(default)(**group) for default, group in zip(defaults, groups, strict=True)]


def _parsed(name: str, text: str, default: Any) -> Any:
    examples = default if isinstance(default, tuple) else (default,)
    try:
        words = re.split(r"[,\s]+", text.strip("[]() ").lower())
        values = tuple(type(example)(word) for example, word in zip(examples, words, strict=True))
        if not all(isinstance(value, str) or math.isfinite(value) for value in values):
            raise ValueError(text)
    except ValueError:
        like = ",".join(map(str, examples))
        raise InputError(f"Expected {name} to look like {like}, got {text!r}.") from None
    return values if isinstance(default, tuple) else values[0]
