"""Refusals. Each message is one or two lines with the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class HeparError(Exception):
    """Anything that hepar refuses to do."""


class InputError(HeparError):
    """A scan, mask, dataset or setting that cannot be used."""


class OutputError(HeparError):
    """A destination that cannot be written."""


class ModelError(HeparError):
    """A model file that cannot be used."""


class MissingExtraError(HeparError):
    """An optional part of hepar that is not installed."""


@contextmanager
def refusing_unreadable(path: object) -> Iterator[None]:
    """Turn a failure of the file system into a refusal that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def require_extra(extra: str, *modules: str) -> None:
    """Refuse, with the install command, unless the extra's top-level `modules` are present."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(
                f'This needs {module}. In hepar\'s source folder, run: pip install ".[{extra}]"'
            )
