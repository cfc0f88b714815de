"""An auto-context model as plain arrays in a model file."""

import io
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hepar.errors import InputError, ModelError
from hepar.methods.context.atlas import SHAPE
from hepar.methods.context.channels import APPEARANCE, CHANNELS
from hepar.methods.context.features import is_valid
from hepar.methods.context.rounds import Classifier
from hepar.methods.context.settings import Settings
from hepar.methods.context.trees import Trees
from hepar.methods.modelfile import read_model, write_model
from hepar.volume import Array

_ARRAYS = {"table": np.int16, "features": np.uint16, "thresholds": np.uint8, "votes": np.float16}


@dataclass(frozen=True)
class Model:
    settings: Settings
    """With one spacing for each classifier."""
    atlas: Array
    classifiers: list[Classifier]


def save_model(model: Model, path: Path, record: dict[str, Any]) -> None:
    parts = {"atlas.npy": _packed(np.rint(255 * model.atlas), np.uint8)}
    for number, (table, trees) in enumerate(model.classifiers):
        for (name, dtype), array in zip(_ARRAYS.items(), (table, *trees), strict=True):
            parts[f"{number}/{name}.npy"] = _packed(array, dtype)
    write_model(path, "context", asdict(model.settings), record, parts)


def open_model(path: Path) -> tuple[Model, str]:
    """The model and its SHA-256. Every index in it is checked here, since no kernel checks one."""
    file = read_model(path, "context")
    settings = file.restored(Settings)
    try:
        atlas = _unpacked(file.parts["atlas.npy"], np.uint8).reshape(SHAPE) / np.float32(255)
        rounds = range(len(settings.spacings_mm))
        classifiers = [_classifier(file.parts, number, settings) for number in rounds]
    except (AttributeError, EOFError, InputError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is a damaged model. Copy or train it again.") from error
    return Model(settings, atlas, classifiers), file.sha256


def _classifier(parts: dict[str, bytes], number: int, settings: Settings) -> Classifier:
    table, features, thresholds, votes = (
        _unpacked(parts[f"{number}/{name}.npy"], dtype) for name, dtype in _ARRAYS.items()
    )
    _, leaves = votes.shape
    if not (
        table.shape[1:] == (5,)
        and is_valid(table, len(CHANNELS if number else APPEARANCE), settings.patch)
        and features.shape == thresholds.shape == votes.shape
        and leaves > 1
        and leaves.bit_count() == 1
        and features.max() < len(table)
        and np.isfinite(votes).all()
    ):
        raise ValueError(f"The arrays of classifier {number} do not fit together.")
    return Classifier(table, Trees(features, thresholds, votes.astype(np.float32)))


def _packed(array: Array, dtype: Any) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array.astype(dtype))
    return stream.getvalue()


def _unpacked(data: bytes, dtype: Any) -> Array:
    return np.load(io.BytesIO(data)).astype(dtype, order="C", casting="equiv")
