"""MetaImage, with the header attached (.mha) or detached (.mhd). Its space is LPS."""

from pathlib import Path
from typing import IO

import numpy as np
from isal import isal_zlib

from hepar.errors import InputError
from hepar.io import textheader
from hepar.io.textheader import MM_PER_UNIT, Fields, Storage
from hepar.volume import LPS_TO_RAS, Array, Source, Volume

# Of two names for one type, the later is written.
_TYPES = {
    **{"met_char": "i1", "met_uchar": "u1", "met_short": "i2", "met_ushort": "u2"},
    **{"met_long": "i4", "met_ulong": "u4", "met_int": "i4", "met_uint": "u4"},
    **{"met_long_long": "i8", "met_ulong_long": "u8", "met_float": "f4", "met_double": "f8"},
}
_TYPE_NAMES = {code: name.upper() for name, code in _TYPES.items()}
_SYNONYMS = {
    "position": "offset",
    "origin": "offset",
    "rotation": "transformmatrix",
    "orientation": "transformmatrix",
    "elementbyteordermsb": "binarydatabyteordermsb",
}


def read(path: Path) -> Volume:
    """The volume in stored voxel order, placed by its TransformMatrix, as ITK places it."""
    with textheader.refusing_damage(path):
        fields, files, size_bytes = _read_header(path)
        sizes = fields.sizes("dimsize")
        shape = textheader.spatial_shape(path, sizes)
        if int(fields.get("elementnumberofchannels", 1)) != 1:
            raise InputError(f"{path} holds several values a voxel. Export it as plain numbers.")
        affine = _affine(path, fields, len(sizes))
        storage = _storage(fields, 0 if files else size_bytes)
        array = textheader.read_array(files or [path], shape, storage)
    return Volume(array, affine, Source(path=path, files=files))


def write(volume: Volume, stream: IO[bytes]) -> None:
    """Write `volume` compressed, with the header attached."""
    array = textheader.little_endian(volume.array)
    packer = isal_zlib.compressobj(1)
    packed = [*(packer.compress(plane.tobytes()) for plane in array.T), packer.flush()]
    lps = (LPS_TO_RAS @ volume.affine)[:3]
    fields = {
        "ObjectType": "Image",
        "NDims": 3,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": True,
        "CompressedDataSize": sum(map(len, packed)),
        "TransformMatrix": _words((lps[:, :3] / volume.spacing_mm).T),
        "Offset": _words(lps[:, 3]),
        "ElementSpacing": _words(volume.spacing_mm),
        "DimSize": _words(np.array(array.shape)),
        "ElementType": _TYPE_NAMES[array.dtype.str[1:]],
        "ElementDataFile": "LOCAL",
    }
    stream.write("".join(f"{name} = {value}\n" for name, value in fields.items()).encode())
    stream.writelines(packed)


def _words(numbers: Array) -> str:
    return " ".join(map(repr, numbers.ravel().tolist()))


def _read_header(path: Path) -> tuple[Fields, tuple[Path, ...], int]:
    """The fields by lower-case name, the detached data files, and the header's size in bytes."""
    fields = Fields()
    with path.open("rb") as stream:
        lines = textheader.header_lines(stream)
        for line in lines:
            name, _, value = (part.strip() for part in line.partition("="))
            name = name.lower()
            if name == "elementdatafile":
                files = (
                    () if value.upper() == "LOCAL" else textheader.data_files(path, value, lines)
                )
                return fields, files, stream.tell()
            fields[_SYNONYMS.get(name, name)] = value
    raise InputError(f"{path} has no whole MetaImage header. Check the file, or export it again.")


def _affine(path: Path, fields: Fields, axes: int) -> Array:
    spacing = next((name for name in ("elementspacing", "elementsize") if fields.get(name)), None)
    if spacing is None:
        raise InputError(f"{path} does not give its voxel size. Add ElementSpacing to its header.")
    affine = np.eye(4)
    if "transformmatrix" in fields:
        affine[:3, :3] = fields.numbers("transformmatrix").reshape(axes, axes)[:3, :3].T
    affine[:3, :3] *= fields.numbers(spacing)[:3].reshape(3)
    if "offset" in fields:
        affine[:3, 3] = fields.numbers("offset")[:3]
    affine[:3] *= MM_PER_UNIT.get(fields.get("distanceunits", "").lower(), 1.0)
    return LPS_TO_RAS @ affine


def _storage(fields: Fields, start: int) -> Storage:
    def is_set(name: str, default: str = "False") -> bool:
        return fields.get(name, default).lower().startswith(("t", "1"))

    order = ">" if is_set("binarydatabyteordermsb") else "<"
    binary = "zlib" if is_set("compresseddata") else "raw"
    skip = int(fields.get("headersize", 0))
    return Storage(
        dtype=np.dtype(order + fields.choice("elementtype", _TYPES)),
        encoding=binary if is_set("binarydata", "True") else "text",
        start=skip if skip > 0 else start,
        byte_skip=min(skip, 0),
    )
