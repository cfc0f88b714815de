"""Segmentation methods, each a package behind one protocol."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from hepar.errors import InputError, require_extra

if TYPE_CHECKING:
    from hepar.volume import Array, Volume


@dataclass(frozen=True)
class Traits:
    learns: Literal["network", "trees"] | None
    """None for a model-based method, which has settings in place of a model."""
    packaged: bool = False
    """A trained model comes with hepar."""
    needs: tuple[str, ...] = ()
    """The modules of the `methods` extra that it imports."""


METHODS = {
    "cascade": Traits("network", packaged=True),
    "sbbs": Traits("network", packaged=True, needs=("numba",)),
    "context": Traits("trees", packaged=True, needs=("numba",)),
    "unet": Traits("network"),
    "pixel-cnn": Traits("network"),
    "fcn-crf": Traits("network"),
    "chan-vese": Traits(None),
    "level-set": Traits(None, needs=("SimpleITK",)),
    "graph-cut": Traits(None),
}
DEFAULT_METHOD = "cascade"


@dataclass(frozen=True)
class Prediction:
    """What a method found in a scan."""

    probability: "Volume | None"
    """On the method's own cropped grid, parallel to the scan's. None if there is no liver."""
    orientation_suspect: bool = False
    """The anatomy does not lie as the header says."""
    second_opinion: "Volume | None" = None
    """Another estimate of the probability, on the same grid, where the method has one."""
    min_confidence: float = 0.0
    """The method's calibrated floor for `hepar.checks.confidence`."""
    maps: "Mapping[str, Volume]" = field(default_factory=dict)
    """The probabilities of the method's steps by name, each on a grid parallel to the scan's."""

    @cached_property
    def doubt(self) -> "tuple[Array, Array]":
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

    def predict(self, scan: "Volume") -> Prediction: ...


def load_method(name: str, model: Path | None, threads: int, device: str) -> Method:
    """The method `name`, with its packaged model unless `model` is given."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    traits = METHODS[name]
    require_extra("methods", *traits.needs)
    if traits.learns and not traits.packaged and model is None:
        raise InputError(
            f"No model of {name} comes with hepar. Make one with hepar train {name}, and give it "
            "with --model."
        )
    module = import_module(f"hepar.methods.{name.replace('-', '_')}.method")
    return module.load(model, threads, device)
