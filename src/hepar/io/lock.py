"""Keeping other processes out of a folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hepar.errors import OutputError


@contextmanager
def exclusive(file: Path, folder: Path, holder: str, wait_s: float = 1) -> Iterator[None]:
    """Lock `file` on behalf of `folder`. The lock ends with the process, however it ends.

    `holder` is what a refusal calls the process that has it, such as "batch".
    """
    try:
        # SQLite is the standard library's one file lock that works on every system.
        lock = sqlite3.connect(file, timeout=wait_s)
    except sqlite3.Error as error:
        raise OutputError(f"Cannot write in {folder}. Choose another output folder.") from error
    with closing(lock):
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise OutputError(
                    f"Another {holder} is writing to {folder}. Wait for it, or choose another "
                    "folder."
                ) from error
            raise OutputError(f"Cannot lock {folder}: {error}. Choose another folder.") from error
        yield


@contextmanager
def refusing_unwritable(folder: Path) -> Iterator[None]:
    """Turn a failure of the file system into a refusal that names the output `folder`."""
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write in {folder}: {error.strerror or error}. Choose another output folder."
        ) from error
