"""Decoding the images of a volume to Hounsfield units."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels.utils import get_j2k_parameters

from hepar.errors import HeparError, InputError
from hepar.io.dicom.files import Export, Member
from hepar.io.dicom.headers import printable
from hepar.io.dicom.images import Image
from hepar.io.dicom.parsing import Parsed, parse, quiet, read_start
from hepar.io.dicom.phases import grouped
from hepar.limits import MAX_HEADER_BYTES
from hepar.volume import AIR_HU, Array

_DECODERS = {
    **dict.fromkeys((uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit), "jpeg8_decode"),
    **dict.fromkeys((uid.JPEGLossless, uid.JPEGLosslessSV1), "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
    uid.RLELossless: "dicomrle_decode",
}
_END_OF_IMAGE = b"\xff\xd9"
_UNDEFINED_LENGTH = 0xFFFFFFFF
_DENSEST_HU = 3071


class _NotInt16Error(HeparError):
    """A slice has fractions, or values too large for int16."""


def read_planes(
    export: Export, images: Sequence[Image], threads: int
) -> tuple[Array, list[Dataset]]:
    """The images as (slice, row, column), in int16 if that holds them, and each one's header."""
    with quiet():
        try:
            return _read_as(np.int16, export, images, threads)
        except _NotInt16Error:
            pass
        return _read_as(np.float32, export, images, threads)


def _read_as(
    dtype: Any, export: Export, images: Sequence[Image], threads: int
) -> tuple[Array, list[Dataset]]:
    planes = np.empty((len(images), images[0].traits.rows, images[0].traits.columns), dtype)
    headers: dict[Member, Dataset] = {}

    def read_file(slices: list[int], spread: Callable[..., Iterable[None]] = map) -> None:
        member = images[slices[0]].member
        try:
            frames = _Frames(export, images[slices[0]], max(images[k].frame or 1 for k in slices))
            list(spread(lambda k: frames.decode(images[k], planes[k]), slices))
        except HeparError, MemoryError:
            raise
        except Exception as error:  # The parser and each codec have errors of their own.
            raise InputError(
                f"{export.path}: {printable(member.name)} is damaged or cut short "
                f"({printable(str(error))[:100]}). Copy or export the series again."
            ) from error
        headers[member] = frames.header

    files = grouped(range(len(images)), lambda k: images[k].member)
    with ThreadPoolExecutor(threads) as pool:
        if len(files) == 1:
            read_file(files[0], pool.map)
        else:
            list(pool.map(read_file, files))
    return planes, [headers[image.member] for image in images]


class _Frames:
    """The pixel data of one file."""

    def __init__(self, export: Export, image: Image, last_frame: int) -> None:
        self._shape = image.traits.rows, image.traits.columns
        # A small file is read whole; no size that a zip claims makes this read more than is needed.
        needed = MAX_HEADER_BYTES + 4 * last_frame * image.traits.rows * image.traits.columns
        parsed = parse(read_start(export, image.member, needed) or b"")
        self.header = header = parsed.header
        self._syntax = header.file_meta.get("TransferSyntaxUID")
        order = ">" if self._syntax == uid.ExplicitVRBigEndian else "<"
        kind = "i" if header.get("PixelRepresentation") else "u"
        self._stored = np.dtype(f"{order}{kind}{header.BitsAllocated // 8}")
        self._bits = header.get("BitsStored") or header.BitsAllocated
        self._padding = _padding(header, self._stored)
        self._decoder = _DECODERS.get(self._syntax)
        if parsed.pixels_length == _UNDEFINED_LENGTH and not self._decoder:
            raise InputError(
                f"{export.path} is compressed as {printable(uid.UID(self._syntax or '').name)}, "
                "which hepar cannot decode. Export it uncompressed."
            )
        self._frames = self._split(parsed, last_frame)

    def decode(self, image: Image, out: Array) -> None:
        """Write the Hounsfield units of `image` to `out`."""
        stored = self._stored_values(self._frames[(image.frame or 1) - 1])
        if (
            self._padding is not None
            and self._padding * image.slope + image.intercept > _DENSEST_HU
        ):
            air = round((AIR_HU - image.intercept) / image.slope)
            stored = np.where(stored == self._padding, np.int64(air), stored)
        _rescale(stored, image.slope, image.intercept, out)

    def _split(self, parsed: Parsed, last_frame: int) -> list[Any]:
        if parsed.pixels_at is None:
            raise EOFError("it has no pixels")
        if parsed.pixels_length == _UNDEFINED_LENGTH:
            count = int(self.header.get("NumberOfFrames") or 1)
            packed = generate_frames(parsed.data[parsed.pixels_at :], number_of_frames=count)
            return [frame for _, frame in zip(range(last_frame), packed, strict=False)]
        self._decoder = None
        data = memoryview(parsed.data)[parsed.pixels_at : parsed.pixels_at + parsed.pixels_length]
        size = self._shape[0] * self._shape[1] * self._stored.itemsize
        declared = size * int(self.header.get("NumberOfFrames") or 1)
        if len(data) < size * last_frame:
            raise EOFError("the file ends before its last pixel")
        if parsed.pixels_length > declared + self._shape[0]:
            raise ValueError("it has more pixels than its rows and columns")
        return [data[k * size : (k + 1) * size] for k in range(last_frame)]

    def _stored_values(self, frame: Any) -> Array:
        bits = self._bits
        if self._decoder is None:
            values = np.frombuffer(frame, self._stored)
        else:
            values = self._decompress(self._decoder, frame)
            if self._decoder == "jpeg2k_decode":
                bits = int(get_j2k_parameters(frame).get("precision", bits))
        # Shifting up and down clears the unused bits, or fills them with the sign.
        unused = 8 * self._stored.itemsize - bits
        return ((values << unused) >> unused if unused > 0 else values).reshape(self._shape)

    def _decompress(self, decoder: str, frame: bytes) -> Array:
        decode = getattr(import_module("imagecodecs"), decoder)
        # With a buffer to fill, a stream that claims a larger picture fails before it takes memory.
        buffer = bytearray(self._shape[0] * self._shape[1] * self._stored.itemsize)
        if self._syntax == uid.RLELossless:
            return np.frombuffer(decode(frame, self._stored, out=buffer), self._stored)
        if _END_OF_IMAGE not in frame.rstrip(b"\0")[-16:]:
            raise EOFError("its compressed pixels end early")
        values = decode(frame, out=buffer)
        if values.shape != self._shape:
            raise ValueError("its compressed pixels are of another size than its header says")
        return values.astype(self._stored, copy=False)


def _padding(header: Dataset, stored: np.dtype[Any]) -> int | None:
    """PixelPaddingValue, which writers store as signed or unsigned whatever the pixels are."""
    element = header.get_item("PixelPaddingValue")
    if element is None or not isinstance(element.value, bytes) or len(element.value) != 2:
        return None
    return int(np.frombuffer(element.value, f"{stored.str[:2]}2")[0])


def _rescale(stored: Array, slope: float, intercept: float, out: Array) -> None:
    if out.dtype != np.int16:
        out[:] = stored * slope + intercept
        return
    ends = [int(value) * slope + intercept for value in (stored.min(), stored.max())]
    if min(ends) < -32768 or max(ends) > 32767:
        raise _NotInt16Error
    if slope == 1 and intercept.is_integer():
        # Both terms may wrap around in 16 bits; their sum is known to fit.
        np.add(
            stored, np.int64(intercept).astype(np.int16), out=out, dtype=np.int16, casting="unsafe"
        )
        return
    values = stored * slope + intercept
    out[:] = values
    if (out != values).any():
        raise _NotInt16Error
