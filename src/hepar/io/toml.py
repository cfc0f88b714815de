"""TOML files as people type them. Each dataclass is a table, and its fields are the keys."""

import tomllib
from collections.abc import Collection
from dataclasses import MISSING, field, fields, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from hepar.errors import InputError

_KINDS: dict[Any, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str,), "text in quotes"),
    Path: ((str,), "a path in quotes"),
}


def between(low: float, high: float, default: Any = MISSING) -> Any:
    """A field for numbers from `low` to `high`."""
    return field(default=default, metadata={"span": (low, high)})


def among(choices: Collection[str], default: Any = MISSING) -> Any:
    """A field for words out of `choices`, typed in any letter case."""
    return field(default=default, metadata={"choices": choices})


def advice(name: str, known: Collection[str], prefix: str = "") -> str:
    """A sentence for someone who typed `name` in place of one of `known`."""
    if close := get_close_matches(name, known, 1):
        return f"Did you mean {prefix}{close[0]}?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."


def read_toml[Table](path: Path, kind: type[Table]) -> Table:
    """The dataclass `kind` with the values in `path`. Paths in it count from its folder."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        return _Reader(kind, path.resolve().parent).table(kind, table, "")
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


class _Reader:
    def __init__(self, top: Any, folder: Path) -> None:
        self.top_keys, self.folder = {key.name for key in fields(top)}, folder

    def table(self, kind: Any, table: Any, prefix: str) -> Any:
        known = {key.name: key for key in fields(kind)}
        values = {}
        for typed, value in table.items():
            name = typed.lower().replace("-", "_")
            if name not in known:
                misplaced = name in self.top_keys and not get_close_matches(name, known, 1, 0.85)
                remedy = advice(name, known, prefix)
                if misplaced:
                    remedy = f"Move {name} above the first table."
                raise InputError(f"There is no key {prefix + typed!r}. {remedy}")
            if name in values:
                raise InputError(f"{prefix}{name} is given twice. Remove one.")
            values[name] = self.value(known[name].type, value, prefix + name, known[name].metadata)
        for name, key in known.items():
            if name not in values and key.default is key.default_factory is MISSING:
                raise InputError(f"{prefix}{name} is missing. Add it.")
        return kind(**values)

    def value(self, kind: Any, value: Any, name: str, bounds: Any) -> Any:
        if kind is Any:
            return value
        if isinstance(kind, UnionType):
            tables = [k for k in get_args(kind) if get_origin(k) is dict and type(value) is dict]
            kind = (tables or get_args(kind))[0]
        if is_dataclass(kind) or get_origin(kind) is dict:
            if not isinstance(value, dict):
                raise InputError(f"{name} must be a table. Write [{name}] above its keys.")
            if is_dataclass(kind):
                return self.table(kind, value, f"{name}.")
            inner = get_args(kind)[1]
            return {k: self.value(inner, v, f"{name}.{k}", bounds) for k, v in value.items()}
        if value == []:
            raise InputError(f"{name} is empty. List at least one.")
        if get_origin(kind) is tuple:
            items = value if isinstance(value, list) else [value]
            read = [self.value(get_args(kind)[0], item, name, bounds) for item in items]
            return tuple(item for n, item in enumerate(read) if item not in read[:n])
        types, expected = _KINDS[kind]
        if type(value) not in types or not str(value).strip() or "\0" in str(value):
            raise InputError(f"Expected {expected} for {name}, got {value!r}.")
        if kind is Path:
            return self.folder / Path(value).expanduser()
        return _within(value.strip() if isinstance(value, str) else value, name, **bounds)


def _within(
    value: Any, name: str, choices: Collection[str] = (), span: tuple[float, float] | None = None
) -> Any:
    if choices:
        if value.lower() not in choices:
            hint = "".join(
                f" Did you mean {c}?" for c in get_close_matches(value.lower(), choices, 1)
            )
            raise InputError(
                f"Expected one of {', '.join(choices)} for {name}, got {value!r}.{hint}"
            )
        return value.lower()
    if span and not span[0] <= value <= span[1]:
        raise InputError(f"Expected {span[0]:g} to {span[1]:g} for {name}, got {value}.")
    return value
