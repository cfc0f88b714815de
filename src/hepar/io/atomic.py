"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hepar.errors import OutputError

PARTIAL_SUFFIX = ".hepar-partial"


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A stream that becomes `path` once the block has ended well and the bytes are on disk."""
    partial = path.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    try:
        stream = partial.open("xb")
        try:
            with stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(
            f"Cannot write {path}: {error.strerror or error}. Choose another destination."
        ) from error


def check_destination(path: Path, inputs: tuple[Path, ...] = ()) -> None:
    """Refuse a `path` that cannot be written, or that is one of `inputs` under any name."""
    try:
        if path.is_dir():
            raise OutputError(f"{path} is a folder. Name a file to write.")
        if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
            raise OutputError(f"{path} is an input of this run. Choose another name.")
        if not path.parent.is_dir():
            raise OutputError(f"Cannot write {path}: there is no folder {path.parent}. Create it.")
        probe = path.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise OutputError(
            f"Cannot write {path}: {error.strerror}. Choose another destination."
        ) from error
