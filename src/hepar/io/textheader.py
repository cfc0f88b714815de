"""What NRRD and MetaImage share: a text header, with the voxels after it or in files beside it."""

import bz2
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import igzip, isal_zlib

from hepar.errors import InputError
from hepar.io.voxels import read_voxels
from hepar.limits import MAX_SIDE_VOXELS, check_shape
from hepar.volume import Array

MAX_HEADER_BYTES = 16 << 20
MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "µm": 0.001, "microns": 0.001}

_DAMAGE: tuple[Any, ...] = (
    EOFError,
    ValueError,
    IndexError,
    OverflowError,
    igzip.BadGzipFile,
    isal_zlib.error,
)
_NUMBERED = re.compile(r"([^%]*%\d?\d?d[^%]*?)\s+(-?\d+)\s+(-?\d+)\s+(-?\d+)(\s+\d)?")


class Fields(dict[str, str]):
    """A header's values by name. Asking for a missing one is a ValueError that names it."""

    def __missing__(self, name: str) -> str:
        raise ValueError(f"its header lacks the field {name!r}")

    def numbers(self, name: str) -> Array:
        return np.array(re.findall(r"[^\s(),]+", self[name]), float)

    def sizes(self, name: str) -> list[int]:
        sizes = [int(word) for word in self[name].split()]
        if min(sizes, default=0) < 1:
            raise ValueError(f"its header gives the size {sizes}")
        return sizes

    def choice(self, name: str, known: dict[str, str]) -> str:
        """What `known` holds for the field's value, in any letter case."""
        if self[name].lower() not in known:
            raise ValueError(f"its header gives the unknown {name} {self[name][:40]!r}")
        return known[self[name].lower()]


@dataclass(frozen=True, kw_only=True)
class Storage:
    """How the voxels lie in each file that holds some."""

    dtype: np.dtype[Any]
    encoding: str
    """raw, gzip, zlib, bzip2, text or hex."""
    start: int = 0
    """Bytes of the file to pass over first."""
    line_skip: int = 0
    byte_skip: int = 0
    """Decoded bytes to pass over; -1 where raw voxels are the last bytes of the file."""


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turn what goes wrong in parsing and decoding `path` into a refusal."""
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged or cut short ({str(error)[:200]}). Copy or export it again."
        ) from error


def header_lines(stream: IO[bytes]) -> Iterator[str]:
    """Stripped lines. `stream` stays just after the last line taken."""
    left = MAX_HEADER_BYTES
    while line := stream.readline(left):
        left -= len(line)
        if not left:
            raise ValueError(f"its header runs past the limit of {MAX_HEADER_BYTES >> 20} MB")
        yield line.decode("utf-8-sig", "surrogateescape").strip()


def spatial_shape(path: Path, sizes: Sequence[int]) -> tuple[int, ...]:
    """The first three `sizes`. Refused if there are fewer, too many voxels, or a fourth axis."""
    if len(sizes) < 3:
        raise InputError(f"{path} is a single slice. Give the whole series.")
    if max(sizes[3:], default=1) > 1:
        raise InputError(f"{path} is 4D, with shape {tuple(sizes)}. Save one 3D volume of it.")
    check_shape(path, sizes[:3])
    return tuple(sizes[:3])


def data_files(path: Path, value: str, lines: Iterator[str]) -> tuple[Path, ...]:
    """The files that the header at `path` names: one, a numbered run, or a LIST in `lines`."""
    names: Iterator[str] = iter([value])
    if re.fullmatch(r"LIST(\s+\dD?)?", value, re.IGNORECASE):
        names = filter(None, lines)
    elif run := _NUMBERED.fullmatch(value):
        first, last, step = map(int, run.group(2, 3, 4))
        names = (run[1] % n for n in range(first, last + (1 if step > 0 else -1), step))
    files = tuple(_beside(path, name) for name in islice(names, MAX_SIDE_VOXELS + 1))
    if not 1 <= len(files) <= MAX_SIDE_VOXELS:
        raise ValueError(f"its header should name 1 to {MAX_SIDE_VOXELS:,} data files")
    return files


def read_array(files: Sequence[Path], sizes: Sequence[int], storage: Storage) -> Array:
    """The voxels, first axis fastest, of which each of `files` holds an equal share."""
    count, spare = divmod(prod(sizes), len(files))
    if spare or (len(files) > 1 and count % sizes[0]):
        raise ValueError(f"its voxels do not divide among {len(files)} data files")
    parts = [_read_part(file, count, storage) for file in files]
    return (parts[0] if len(parts) == 1 else np.concatenate(parts)).reshape(sizes, order="F")


def little_endian(array: Array) -> Array:
    """`array` as the writers store it; a view, unless its type has to change."""
    return array.astype(array.dtype.newbyteorder("<"), copy=False)


def _beside(path: Path, name: str) -> Path:
    """A header may not make hepar read, and draw in a report, a file from anywhere else."""
    file = path.parent / name
    if not Path(os.path.normpath(file.absolute())).is_relative_to(
        os.path.normpath(path.parent.absolute())
    ):
        raise InputError(
            f"{path} keeps its voxels outside its own folder, in {name!r}. Move that file "
            "beside it, and correct its name in the header."
        )
    if not file.is_file():
        raise InputError(f"{path} keeps its voxels in {name!r}, which is missing. Copy it too.")
    return file


def _read_part(file: Path, count: int, storage: Storage) -> Array:
    with file.open("rb") as stream:
        stream.seek(storage.start)
        for _ in islice(stream, storage.line_skip):
            pass
        if storage.encoding == "raw":
            spare = file.stat().st_size - stream.tell() - count * storage.dtype.itemsize
            if spare < max(storage.byte_skip, 0):
                raise EOFError(f"{file.name} ends before its last voxel")
            stream.seek(spare if storage.byte_skip < 0 else storage.byte_skip, os.SEEK_CUR)
            return read_voxels(stream, [count], storage.dtype)
        if storage.byte_skip < 0:
            raise ValueError("only raw voxels can be counted from the end of a file")
        decoded = _decoded(stream, storage)
        values = read_voxels(decoded, [count], storage.dtype)
        decoded.read(1)  # Reaching the end verifies the checksum.
        return values


def _decoded(stream: IO[bytes], storage: Storage) -> Any:
    """A stream of the stored numbers, from the first voxel on."""
    if storage.encoding == "zlib":
        return _Inflater(stream)
    if storage.encoding in ("gzip", "bzip2"):
        unpacked: Any = (igzip.open if storage.encoding == "gzip" else bz2.open)(stream, "rb")
        unpacked.seek(storage.byte_skip)
        return unpacked
    stream.seek(storage.byte_skip, os.SEEK_CUR)
    text = stream.read().decode("ascii")
    if storage.encoding == "hex":
        return io.BytesIO(bytes.fromhex(text))
    numbers = np.fromstring(text.replace(",", " "), sep=" ")
    with np.errstate(invalid="ignore", over="ignore"):
        return io.BytesIO(numbers.astype(storage.dtype).tobytes())


class _Inflater:
    """Reads a zlib stream, and never unpacks more of it than was asked for."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._zlib = isal_zlib.decompressobj(32 + isal_zlib.MAX_WBITS)

    def read(self, size: int) -> bytes:
        parts = []
        while size and not self._zlib.eof:
            packed = self._zlib.unconsumed_tail or self._stream.read(1 << 20)
            parts.append(self._zlib.decompress(packed, size))
            size -= len(parts[-1])
            if not (packed or parts[-1] or self._zlib.eof):
                raise EOFError("the file ends inside its compressed voxels")
        return b"".join(parts)
