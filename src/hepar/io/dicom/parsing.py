"""From a file of an export to a pydicom dataset, in bounded memory."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import NamedTuple

from pydicom import Dataset
from pydicom.filereader import read_partial
from pydicom.uid import DeflatedExplicitVRLittleEndian, ExplicitVRLittleEndian

from hepar.io.dicom.files import Export, Member, inflate

_PIXEL_DATA = 0x7FE00010
_UID_ROOT = b"1.2.840.10008."
_MAGIC = slice(128, 132)
_META_LENGTH = slice(140, 144)
_DEFLATED = DeflatedExplicitVRLittleEndian.encode()
_INFLATED = ExplicitVRLittleEndian.encode().ljust(len(_DEFLATED), b"\0")


class Parsed(NamedTuple):
    header: Dataset
    """All that comes before the pixels, or as much of it as was read."""
    data: bytes
    pixels_at: int | None
    """Where the value of PixelData starts in `data`; None if it was not reached."""
    pixels_length: int


@contextmanager
def quiet() -> Iterator[None]:
    """Silence pydicom's remarks on the small breaches of the standard that exports are full of."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom")
        yield


def read_start(export: Export, member: Member, limit_bytes: int) -> bytes | None:
    """Up to `limit_bytes` of a DICOM file, inflated if it is deflated. None if it is not DICOM."""
    data = export.read(member, limit_bytes)
    if data[_MAGIC] != b"DICM":
        # Old archives leave out the preamble and start with an element of group 2 or 8.
        return data if data[:2] in (b"\2\0", b"\x08\0") and _UID_ROOT in data[:1024] else None
    end = _META_LENGTH.stop + int.from_bytes(data[_META_LENGTH], "little")
    if _DEFLATED in data[: min(end, 1024)]:
        # pydicom would inflate it whole, whatever its size.
        return data[:end].replace(_DEFLATED, _INFLATED) + inflate(data[end:], limit_bytes)
    return data


def parse(data: bytes, end_tag: int = _PIXEL_DATA) -> Parsed:
    """Parse up to the pixels, or `end_tag`. pydicom raises errors of many kinds on damaged data."""
    stream = BytesIO(data)
    pixels_at, pixels_length = None, 0

    def at_end(tag: int, _: str | None, length: int) -> bool:
        nonlocal pixels_at, pixels_length
        number = int(tag)
        if number == _PIXEL_DATA:
            pixels_at, pixels_length = stream.tell(), length
        return number >= end_tag or number == 0

    header = read_partial(stream, at_end, force=True)
    header.buffer = None  # Otherwise every header would keep its file's pixels in memory.
    return Parsed(header, data, pixels_at, pixels_length)
