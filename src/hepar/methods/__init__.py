"""Segmentation methods, each a package behind one protocol."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal, Protocol

from hepar.errors import InputError, require_extra

if TYPE_CHECKING:
    from hepar.changes import Changes
    from hepar.volume import Array, Volume


@dataclass(frozen=True)
class Traits:
    learns: Literal["network", "trees"] | None
    """None for a model-based method, which has settings in place of a model."""
    maps: tuple[str, ...]
    """The names that `Prediction.maps` can hold."""
    packaged: bool = False
    """A trained model comes with hepar."""
    needs: tuple[str, ...] = ()
    """The modules of the `methods` extra that it imports."""


_ROUNDS = ("appearance", *(f"round{n}" for n in range(1, 6)), "walk")
_CLASSES = ("interior", "boundary", "fused", "thresholded")
_SEEDED = ("seed", "likeness")

METHODS = {
    "cascade": Traits("network", ("coarse",), packaged=True),
    "sbbs": Traits("network", _CLASSES, packaged=True, needs=("numba",)),
    "context": Traits("trees", _ROUNDS, packaged=True, needs=("numba",)),
    "unet": Traits("network", ("network",)),
    "pixel-cnn": Traits("network", ("network",)),
    "fcn-crf": Traits("network", ("network",)),
    "chan-vese": Traits(None, _SEEDED),
    "level-set": Traits(None, _SEEDED, needs=("SimpleITK",)),
    "graph-cut": Traits(None, _SEEDED),
}
DEFAULT_METHOD = "cascade"


@dataclass(frozen=True)
class Prediction:
    """What a method found in a scan."""

    probability: Volume | None
    """On the method's own cropped grid, parallel to the scan's. None if there is no liver."""
    orientation_suspect: bool = False
    """The anatomy does not lie as the header says."""
    second_opinion: Volume | None = None
    """Another estimate of the probability, on the same grid, where the method has one."""
    min_confidence: float = 0.0
    """The method's calibrated floor for `hepar.checks.confidence`."""
    maps: Mapping[str, Volume] = field(default_factory=dict)
    """The probabilities of the method's steps by name, each on a grid parallel to the scan's."""
    in_pieces: bool = False
    """It holds a lobe that does not join the rest, in the scan or beyond its ends."""

    @cached_property
    def doubt(self) -> tuple[Array, Array]:
        """For each working slice, the voxels expected to be wrong, and those called liver."""
        import numpy as np  # `hepar --help` imports this module.

        assert self.probability is not None
        probability = self.probability.array
        liver = probability > 0.5
        doubt = np.minimum(probability, 1 - probability)
        if self.second_opinion is not None:
            doubt = doubt + 0.5 * np.abs(self.second_opinion.array - liver)
        return doubt.sum(axis=(1, 2)), np.count_nonzero(liver, axis=(1, 2))


class Method(Protocol):
    @property
    def model_hash(self) -> str | None: ...

    @property
    def volume_error_percent(self) -> float | None:
        """The error range measured for this very model, if there is one."""

    def predict(self, scan: Volume) -> Prediction: ...


class SeededMethod(Method, Protocol):
    """A model-based method, which starts from its own seed or from an `initial` mask."""

    def predict(self, scan: Volume, initial: Volume | None = None) -> Prediction: ...


def traits_of(name: str) -> Traits:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[name]


def module_of(name: str, module: str = "method", parent: str = "methods") -> ModuleType:
    """Import a module of the method's own package, which lies in `hepar.<parent>`."""
    return import_module(f"hepar.{parent}.{name.replace('-', '_')}.{module}")


def check_takes_initial(name: str) -> None:
    """Refuse an initial mask for a method that cannot start from one."""
    if traits_of(name).learns:
        able = ", ".join(other for other, traits in METHODS.items() if not traits.learns)
        raise InputError(f"{name} cannot start from an initial mask. Choose from: {able}.")


def load_method(
    name: str, model: Path | None, threads: int, device: str, settings: Changes
) -> Method:
    """A learned method with `model` or its packaged one, or a model-based one with `settings`."""
    traits = traits_of(name)
    require_extra("methods", *traits.needs)
    if not traits.learns:
        if model is not None:
            raise InputError(f"{name} learns nothing, so it takes no model. Leave out --model.")
        if device != "cpu":
            raise InputError(f"The {name} method runs on the CPU only. Use --device cpu.")
        return module_of(name).load(settings, threads)
    if settings:
        raise InputError(
            f"The settings of {name} are stored in its model. Make a model with others with "
            f"hepar train {name} --set NAME=VALUE."
        )
    if not traits.packaged and model is None:
        raise InputError(
            f"No model of {name} comes with hepar. Make one with hepar train {name}, and give it "
            "with --model."
        )
    return module_of(name).load(model, threads, device)
