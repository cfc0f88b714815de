"""The arms of a study: each a method with checked settings, one for each value of a sweep."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

from hepar import __version__
from hepar.batch.fingerprint import digest
from hepar.changes import apply_changes, setting_name
from hepar.errors import HeparError, InputError, require_extra
from hepar.io.toml import advice
from hepar.methods import METHODS, module_of
from hepar.segmenter import Segmenter
from hepar.study.config import MINUTES, SEEDS, ArmEntry, Config
from hepar.training import configured

_HASHED_IF_ON = (
    "left_lobe_share",
    "look_alike_share",
    "distortion_share",
    "thick_share",
    "resection_share",
    "complication_share",
    "collapse_share",
    "beyond_share",
    "mass_share",
    "swap_share",
    "retained_share",
    "thick_bias",
)
"""Folders exist whose hashes lack these settings. Off, they must still name the same jobs."""


@dataclass(frozen=True, kw_only=True)
class Arm:
    name: str
    method: str
    changes: dict[str, Any]
    settings: dict[str, Any]
    """With `changes` put in. Empty for an existing model, which holds its own."""
    scored_maps: tuple[str, ...]
    trained: bool
    """The study trains it, with `seed` and for at most `minutes`."""
    seed: int | None = None
    minutes: float | None = None
    model: Path | None = None
    model_hash: str | None = None

    @property
    def recipe(self) -> str:
        """A hash of all that shapes the results, besides the scans. Identical arms share it."""
        choices = self.method, self.seed, self.minutes, self.model_hash
        used = (item for item in self.settings.items() if item[1] or item[0] not in _HASHED_IF_ON)
        return digest((__version__, *choices, sorted(used)))

    @property
    def maps(self) -> tuple[str, ...]:
        """The names of the maps that the method gives."""
        unused = [f"round{n + 1}" for n in range(self.settings.get("rounds", 5), 5)]
        return tuple(name for name in METHODS[self.method].maps if name not in unused)

    @property
    def origin(self) -> str:
        if self.trained:
            return "trained here"
        if self.model_hash is None:
            return "model-based"
        return "existing model" if self.model else "packaged model"

    def value(self, setting: str) -> Any:
        """A setting, the seed or the minutes; None if the arm has no such thing."""
        return ({"seed": self.seed, "minutes": self.minutes} | self.settings).get(setting)


def arms_of(configs: Sequence[Config]) -> list[Arm]:
    """The arms of all files. One in a later file takes the place of an earlier one of its name."""
    variants: dict[str, tuple[str, ArmEntry, dict[str, Any]]] = {}
    for config in configs:
        own: set[str] = set()
        for entry in config.arm:
            for name, changes in _variants(entry):
                if name.casefold() in own:
                    raise InputError(f"Two arms are called {name!r}. Give one another name.")
                own.add(name.casefold())
                variants[name.casefold()] = name, entry, changes
    if not variants:
        raise InputError('The study has no arms. Add [[arm]] with a line like method = "cascade".')
    arms = []
    for name, entry, changes in variants.values():
        try:
            arms.append(_checked(name, entry, changes, configs[-1]))
        except HeparError as error:
            raise type(error)(f"Arm {name!r}: {error}") from error
    return arms


def as_text(value: Any) -> str:
    """A setting's value as `--set` takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    return str(value).lower()


def _variants(entry: ArmEntry) -> Iterator[tuple[str, dict[str, Any]]]:
    fixed = {setting_name(key): value for key, value in entry.set.items()}
    for values in product(*entry.sweep.values()):
        swept = dict(zip(map(setting_name, entry.sweep), values, strict=True))
        words = [f"{key}={as_text(value)}" for key, value in swept.items()]
        yield " ".join([entry.name or entry.method, *words]), fixed | swept


def _checked(name: str, entry: ArmEntry, changes: dict[str, Any], config: Config) -> Arm:
    if ":" in name:
        raise InputError("A colon parts an arm's name from that of a map. Use another sign.")
    method, learns = entry.method, METHODS[entry.method].learns
    existing = entry.packaged or entry.model is not None
    seed, minutes = changes.pop("seed", entry.seed), changes.pop("minutes", entry.minutes)
    if existing and not learns:
        raise InputError(f"{method} learns nothing, so it has no model. Remove that line.")
    if entry.packaged and entry.model:
        raise InputError("Give a model or packaged = true, not both.")
    if existing and changes:
        raise InputError("An existing model holds its settings. Remove set and sweep, or train it.")
    if (existing or not learns) and (seed, minutes) != (None, None):
        raise InputError("It is not trained, so it has no seed or minutes. Remove them.")
    settings = {} if existing else _settings(method, changes)
    if learns and not existing:
        seed = config.seed if seed is None else seed
        source = _budget(seed, config.minutes if minutes is None else minutes)
    else:
        model_hash = Segmenter(method, entry.model, 1, settings=changes).model
        source = {"trained": False, "model": entry.model, "model_hash": model_hash}
    maps = tuple(word.lower() for word in entry.maps)
    arm = Arm(
        name=name, method=method, changes=changes, settings=settings, scored_maps=maps, **source
    )
    for wanted in maps:
        if wanted not in arm.maps:
            raise InputError(f"It gives no map {wanted!r}. {advice(wanted, arm.maps)}")
    return arm


def _budget(seed: Any, minutes: Any) -> dict[str, Any]:
    if type(seed) is not int or not SEEDS[0] <= seed <= SEEDS[1]:
        raise InputError(f"Expected a whole number from 0 to 2³² for seed, got {seed!r}.")
    if minutes is not None and not (
        type(minutes) in (int, float) and MINUTES[0] <= minutes <= MINUTES[1]
    ):
        raise InputError(f"Expected {MINUTES[0]:g} to {MINUTES[1]:g} for minutes, got {minutes!r}.")
    return {"trained": True, "seed": seed, "minutes": minutes and float(minutes)}


def _settings(method: str, changes: dict[str, Any]) -> dict[str, Any]:
    def with_changes(some: dict[str, Any]) -> dict[str, Any]:
        learns = METHODS[method].learns
        groups = configured(method, some) if learns else apply_changes(some, *_defaults(method))
        return {key: value for group in groups for key, value in asdict(group).items()}

    try:
        return with_changes(changes)
    except InputError as error:
        known = with_changes({})
        for key in changes:
            if key not in known and repr(key) in str(error):
                raise InputError(f"{method} has no setting {key!r}. {advice(key, known)}") from None
        raise


def _defaults(method: str) -> tuple[Any, ...]:
    """The settings of a model-based method."""
    require_extra("methods", *METHODS[method].needs)
    return module_of(method).DEFAULTS
