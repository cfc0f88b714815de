"""Voxel arrays to and from streams of stored numbers."""

from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from hepar.volume import Array

_CHUNK_VOXELS = 1 << 19


def read_voxels(
    stream: IO[bytes],
    shape: Sequence[int],
    stored: np.dtype[Any],
    slope: float = 1.0,
    intercept: float = 0.0,
) -> Array:
    """Read an array whose first axis is stored fastest, and scale it.

    Whole numbers come back as integers and all others as float32. Raises EOFError if the
    stream ends early.
    """
    scaled = (slope, intercept) != (1, 0)
    whole = stored.kind in "iu" and slope.is_integer() and intercept.is_integer()
    kept: np.dtype[Any] = np.dtype(np.float32)
    if whole:
        kept = np.dtype(np.int16) if scaled or stored.itemsize > 2 else stored.newbyteorder("=")
    values = np.empty(int(np.prod(shape, dtype=np.int64)), kept)
    for start in range(0, values.size, _CHUNK_VOXELS):
        count = min(_CHUNK_VOXELS, values.size - start)
        data = stream.read(count * stored.itemsize)
        if len(data) < count * stored.itemsize:
            raise EOFError("the file ends before its last voxel")
        chunk = np.frombuffer(data, stored)
        if scaled:
            chunk = chunk * np.float32(slope) + np.float32(intercept)
        if values.dtype == np.int16 and chunk.dtype != np.int16 and not _fits_int16(chunk):
            values = values.astype(np.float32)
        with np.errstate(over="ignore"):
            values[start : start + count] = chunk
    return values.reshape(shape, order="F")


def write_voxels(stream: IO[bytes], array: Array) -> None:
    """Write `array` with its first axis fastest, a plane at a time."""
    for plane in array.T:
        stream.write(plane.tobytes())


def _fits_int16(values: Array) -> bool:
    return bool(values.min() >= -32768 and values.max() <= 32767)
