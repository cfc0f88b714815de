"""Changing a method's settings by name, as `--set NAME=VALUE` and a study do."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from hepar.errors import InputError

type Changes = Mapping[str, Any]
"""Values by name, each as text or in the setting's own type."""

_SWITCHES = dict.fromkeys(("true", "on", "yes", "1"), True)
_SWITCHES |= dict.fromkeys(("false", "off", "no", "0"), False)


def apply_changes(changes: Changes, *defaults: Any) -> list[Any]:
    """Copies of the dataclasses `defaults`, with the values in `changes` put in by name."""
    groups = [asdict(default) for default in defaults]
    for spelt, value in changes.items():
        name = setting_name(spelt)
        group = next((group for group in groups if name in group), None)
        if group is None:
            known = ", ".join(key for group in groups for key in group)
            raise InputError(f"There is no setting {name!r}. Choose from: {known}.")
        group[name] = _parsed(name, str(value), group[name])
    return [type(default)(**group) for default, group in zip(defaults, groups, strict=True)]


def setting_name(spelt: str) -> str:
    return spelt.strip().lower().replace("-", "_")


def check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    for name, (low, high) in ranges.items():
        value = getattr(settings, name)
        if not low <= value <= high:
            raise InputError(f"Expected {name} from {low:g} to {high:g}, got {value:g}.")


def _parsed(name: str, text: str, default: Any) -> Any:
    examples = default if isinstance(default, tuple) else (default,)
    try:
        words = re.split(r"[,\s]+", text.strip("[]() ").lower())
        values = tuple(
            _SWITCHES[word] if isinstance(example, bool) else type(example)(word)
            for example, word in zip(examples, words, strict=True)
        )
        if not all(isinstance(value, str) or math.isfinite(value) for value in values):
            raise ValueError(text)
    except KeyError, ValueError:
        like = ",".join(map(str, examples)).lower()
        raise InputError(f"Expected {name} to look like {like}, got {text!r}.") from None
    return values if isinstance(default, tuple) else values[0]
