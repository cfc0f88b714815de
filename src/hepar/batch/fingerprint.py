"""Telling whether files have changed."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypedDict

from isal.isal_zlib import crc32

_CHUNK_BYTES = 1 << 20


class Fingerprint(TypedDict):
    stamp: str
    """Of the sizes and times. While it stays the same, the files need not be read."""
    content: str
    """Of the bytes, which a copy or a move keeps."""


def fingerprint(files: Sequence[Path], known: Fingerprint | None = None) -> Fingerprint:
    """The fingerprint of `files`, which is `known` if they have not been touched since."""
    stamps = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)]
    if known and known["stamp"] == digest(stamps):
        return known
    return {
        "stamp": digest(stamps),
        "content": digest(list(map(_checksum, files, stamps, strict=True))),
    }


def digest(value: object) -> str:
    """A short hash of strings and numbers, the same on every machine."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]


@lru_cache(maxsize=4)  # The exams in one zip all ask for the same file.
def _checksum(file: Path, stamp: tuple[int, ...]) -> tuple[int, int]:
    checksum = 0
    with file.open("rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            checksum = crc32(chunk, checksum)
    return stamp[0], checksum
