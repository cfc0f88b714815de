"""The node's TOML file. Each dataclass is a table, and its fields are the keys."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from types import UnionType
from typing import Any, NewType, get_args, get_origin

from hepar.errors import InputError
from hepar.methods import DEFAULT_METHOD, METHODS

Title = NewType("Title", str)
"""An application entity (AE) title."""

_TITLE = re.compile(r"[ -\[\]-~]{1,16}")
_KINDS: dict[Any, tuple[tuple[type, ...], str]] = {
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str,), "text in quotes"),
    Title: ((str,), "an AE title in quotes"),
    Path: ((str,), "a path in quotes"),
}


def _between(low: float, high: float, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"range": (low, high)})


def _among(choices: Collection[str], default: Any) -> Any:
    return field(default=default, metadata={"choices": choices})


@dataclass(frozen=True, kw_only=True)
class ServerTls:
    certificate: Path
    key: Path | None = None
    ca: Path | None = None
    """With it, a caller must show a certificate that one of these signed."""


@dataclass(frozen=True, kw_only=True)
class ClientTls:
    ca: Path | None = None
    """Who signed the destination's certificate; by default, the system's authorities."""
    certificate: Path | None = None
    key: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Destination:
    ae_title: Title
    host: str
    port: int = _between(1, 65535)
    retries: int = _between(0, 10_000, 30)
    retry_seconds: float = _between(0.01, 600, 5.0)
    tls: ClientTls | None = None


@dataclass(frozen=True, kw_only=True)
class Config:
    ae_title: Title = Title("HEPAR")
    host: str = "127.0.0.1"
    port: int = _between(0, 65535, 11112)
    callers: tuple[Title, ...]
    spool: Path
    spool_limit_gb: float = _between(1e-6, 1e6, 20.0)
    quiet_seconds: float = _between(0, 86_400, 30.0)
    hold_minutes: float = _between(0, 10_080, 15.0)
    outputs: tuple[str, ...] = _among(("rtstruct", "seg", "sr"), ("rtstruct",))
    roi: str = "Liver"
    method: str = _among(tuple(METHODS), DEFAULT_METHOD)
    model: Path | None = None
    threads: int | None = _between(1, 1024, None)
    device: str = _among(("cpu", "cuda"), "cpu")
    destination: Destination
    tls: ServerTls | None = None

    def __post_init__(self) -> None:
        if len(self.roi) > 64 or "\\" in self.roi or not self.roi.isprintable():
            raise InputError("Expected up to 64 characters and no backslash for roi.")
        target = self.destination
        local = target.host in (self.host, "localhost", "127.0.0.1", "::1")
        if local and target.port == self.port:
            raise InputError("The destination is this node itself. Give it the PACS's address.")


def read_config(path: Path) -> Config:
    """The settings in `path`. Paths in it count from its folder."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        return _read_table(Config, table, "", path.resolve().parent)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not in UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not TOML: {error}. Put text in quotes, and Windows paths in single ones."
        ) from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _read_table(kind: Any, table: Any, prefix: str, folder: Path) -> Any:
    if not isinstance(table, dict):
        raise InputError(f"{prefix[:-1]} must be a table. Write [{prefix[:-1]}] above its keys.")
    known = {key.name: key for key in fields(kind)}
    values = {}
    for typed, value in table.items():
        name = typed.lower().replace("-", "_")
        if name not in known:
            raise InputError(f"There is no key {prefix + typed!r}. {_advice(name, known, prefix)}")
        if name in values:
            raise InputError(f"{prefix}{name} is given twice. Remove one.")
        values[name] = _read_value(known[name].type, value, prefix + name, folder, known[name])
    for name, key in known.items():
        if name not in values and key.default is MISSING:
            raise InputError(f"{prefix}{name} is missing. Add it.")
    return kind(**values)


def _advice(name: str, known: Collection[str], prefix: str) -> str:
    if prefix and name in Config.__annotations__:
        return f"Move {name} above the first table."
    if close := get_close_matches(name, known, 1):
        return f"Did you mean {prefix}{close[0]}?"
    return f"The keys are: {', '.join(known)}."


def _read_value(kind: Any, value: Any, name: str, folder: Path, key: Any) -> Any:
    if isinstance(kind, UnionType):
        kind = get_args(kind)[0]
    if is_dataclass(kind):
        return _read_table(kind, value, f"{name}.", folder)
    if value == []:
        raise InputError(f"{name} is empty. List at least one.")
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list) else [value]
        read = (_read_value(get_args(kind)[0], item, name, folder, key) for item in items)
        return tuple(dict.fromkeys(read))
    types, expected = _KINDS[kind]
    if type(value) not in types or not str(value).strip() or "\0" in str(value):
        raise InputError(f"Expected {expected} for {name}, got {value!r}.")
    if kind is Path:
        return folder / Path(value).expanduser()
    if kind is Title and not _TITLE.fullmatch(value.strip()):
        raise InputError(
            f"Expected up to 16 ASCII characters and no backslash for {name}, got {value!r}."
        )
    return _within_bounds(value.strip() if isinstance(value, str) else value, name, **key.metadata)


def _within_bounds(value: Any, name: str, **bounds: Any) -> Any:
    if choices := bounds.get("choices"):
        if value.lower() not in choices:
            raise InputError(f"Expected one of {', '.join(choices)} for {name}, got {value!r}.")
        return value.lower()
    if (span := bounds.get("range")) and not span[0] <= value <= span[1]:
        raise InputError(f"Expected {span[0]:g} to {span[1]:g} for {name}, got {value}.")
    return value
