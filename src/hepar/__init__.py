"""Outline the liver in a CT scan."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hepar.errors import HeparError as HeparError
    from hepar.io import load as load
    from hepar.io import load_mask as load_mask
    from hepar.io.listing import inspect as inspect
    from hepar.metrics import Scores as Scores
    from hepar.metrics import evaluate as evaluate
    from hepar.refine import random_walk as random_walk
    from hepar.result import Result as Result
    from hepar.segmenter import Segmenter as Segmenter
    from hepar.segmenter import from_mask as from_mask
    from hepar.segmenter import segment as segment
    from hepar.volume import Volume as Volume

__version__ = "0.1.0"

# Names load on first use, so that a command imports only what it runs.
_HOMES = {
    "HeparError": "errors",
    "Result": "result",
    "Scores": "metrics",
    "Segmenter": "segmenter",
    "Volume": "volume",
    "evaluate": "metrics",
    "from_mask": "segmenter",
    "inspect": "io.listing",
    "load": "io",
    "load_mask": "io",
    "random_walk": "refine",
    "segment": "segmenter",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hepar' has no attribute {name!r}")
    return getattr(import_module(f"hepar.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
