"""The model file: a zip of `model.json` and the networks that it names."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hepar.errors import InputError, ModelError
from hepar.io.atomic import atomic_write

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 1 << 30
_MANIFEST = "model.json"


@dataclass(frozen=True)
class ModelFile:
    sha256: str
    settings: dict[str, Any]
    """The preprocessing that the networks were trained with."""
    training: dict[str, Any]
    """A record of the data and the recipe. Inference does not read it."""
    parts: dict[str, bytes]
    path: Path

    def restored[T](self, kind: Callable[..., T], *needed: str) -> T:
        """The settings as a `kind`. Refused if they are invalid, or a `needed` part is gone."""
        try:
            if not set(needed) <= set(self.parts):
                raise KeyError(needed)
            return kind(**{k: tuple(v) if type(v) is list else v for k, v in self.settings.items()})
        except (AttributeError, InputError, KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{self.path} is a damaged model. Copy or train it again.") from error


def read_model(path: Path, method: str) -> ModelFile:
    """Open a model of `method`, or refuse with the cause."""
    try:
        _check_size(path, path.stat().st_size)
        data = path.read_bytes()
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            parts = {name: archive.read(name) for name in archive.namelist()}
        manifest = json.loads(parts.pop(_MANIFEST))
        if manifest["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"{path} has model format {manifest['format_version']}, and this hepar reads up "
                f"to {FORMAT_VERSION}. Upgrade hepar."
            )
        if manifest["method"] != method:
            raise ModelError(
                f"{path} is a model for {manifest['method']}, not {method}. Change --method."
            )
        digest = hashlib.sha256(data).hexdigest()
        return ModelFile(digest, manifest["settings"], manifest["training"], parts, path)
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, RuntimeError, KeyError, TypeError, ValueError) as error:
        raise ModelError(
            f"{path} is not a hepar model, or is damaged. Give a file made by hepar train."
        ) from error


def write_model(
    path: Path,
    method: str,
    settings: dict[str, Any],
    training: dict[str, Any],
    parts: dict[str, bytes],
) -> None:
    """Write a model. The same content gives the same bytes, and so the same hash."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "method": method,
        "settings": settings,
        "training": training,
    }
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, data in {_MANIFEST: json.dumps(manifest, indent=1).encode(), **parts}.items():
            archive.writestr(zipfile.ZipInfo(name), data)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise ModelError(f"{path} is over 1 GB, the limit for a model. Check the path.")
