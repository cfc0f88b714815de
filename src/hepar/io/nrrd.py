"""NRRD, with the header attached (.nrrd) or detached (.nhdr)."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import numpy as np
from isal import igzip

from hepar.errors import InputError
from hepar.io import textheader
from hepar.io.textheader import MM_PER_UNIT, Fields, Storage
from hepar.io.voxels import write_voxels
from hepar.limits import check_shape
from hepar.volume import LPS_TO_RAS, Array, Source, Volume

# The first name of each type is the one that is written.
_TYPE_NAMES = {
    "i1": "int8,int8_t,signed char",
    "u1": "uint8,uint8_t,uchar,unsigned char",
    "i2": "int16,int16_t,short,short int,signed short,signed short int",
    "u2": "uint16,uint16_t,ushort,unsigned short,unsigned short int",
    "i4": "int32,int32_t,int,signed int",
    "u4": "uint32,uint32_t,uint,unsigned int",
    "i8": "int64,int64_t,longlong,long long,long long int,signed long long,signed long long int",
    "u8": "uint64,uint64_t,ulonglong,unsigned long long,unsigned long long int",
    "f4": "float",
    "f8": "double",
}
_TYPES = {name: code for code, names in _TYPE_NAMES.items() for name in names.split(",")}
_ENCODINGS = {
    **{"raw": "raw", "hex": "hex", "gzip": "gzip", "gz": "gzip", "bzip2": "bzip2", "bz2": "bzip2"},
    **{"ascii": "text", "text": "text", "txt": "text"},
}
# Each letter's axis and sign in RAS.
_SIDES = {"r": (0, 1), "l": (0, -1), "a": (1, 1), "p": (1, -1), "s": (2, 1), "i": (2, -1)}
_UNANATOMICAL = ("", "scanner-xyz", "3d-right-handed", "3d-left-handed")


@dataclass(frozen=True, eq=False)
class Header:
    path: Path
    fields: Fields
    """By name, in lower case and without spaces."""
    pairs: Fields
    """The `key:=value` lines, where programs keep their own notes."""
    files: tuple[Path, ...]
    """The detached data files, if any."""
    size_bytes: int


def read(path: Path) -> Volume:
    """The volume in stored voxel order. A space that names no sides of a patient is LPS."""
    with textheader.refusing_damage(path):
        return read_layers(read_header(path), several=False)[0]


def write(volume: Volume, stream: IO[bytes]) -> None:
    """Write `volume` gzipped, in LPS, with the header attached."""
    array = textheader.little_endian(volume.array)
    columns = (LPS_TO_RAS @ volume.affine + 0.0)[:3].T.tolist()
    vectors = [f"({x!r},{y!r},{z!r})" for x, y, z in columns]
    lines = [
        "NRRD0004",
        f"type: {_TYPE_NAMES[array.dtype.str[1:]].split(',')[0]}",
        "dimension: 3",
        "space: left-posterior-superior",
        f"sizes: {' '.join(map(str, array.shape))}",
        f"space directions: {' '.join(vectors[:3])}",
        "kinds: domain domain domain",
        "endian: little",
        "encoding: gzip",
        f"space origin: {vectors[3]}",
    ]
    stream.write(("\n".join(lines) + "\n\n").encode())
    with igzip.IGzipFile("", "wb", 1, stream, mtime=0) as packed:
        write_voxels(cast(IO[bytes], packed), array)


def read_header(path: Path) -> Header:
    fields, pairs = Fields(), Fields()
    files: tuple[Path, ...] = ()
    with path.open("rb") as stream:
        if b"NRRD" not in stream.readline(80):
            raise InputError(f"{path} has no NRRD header. Check the file, or export it again.")
        lines = textheader.header_lines(stream)
        for line in iter(lambda: next(lines, ""), ""):
            name, _, value = line.partition(":")
            if value.startswith("="):
                pairs[name] = value[1:]
            elif (name := name.lower().replace(" ", "")) == "datafile":
                files = textheader.data_files(path, value.strip(), lines)
            else:
                fields[name] = value.strip()
        return Header(path, fields, pairs, files, stream.tell())


def read_layers(header: Header, several: bool) -> list[Volume]:
    """One volume or, with `several`, one for each index of an axis that lies outside space."""
    path, sizes = header.path, header.fields.sizes("sizes")
    steps = _steps(header, len(sizes))
    order = sorted(range(len(sizes)), key=lambda axis: steps[axis] is None)
    layered = several and len(sizes) == 4 and steps[order[3]] is None
    shape = textheader.spatial_shape(
        path, [sizes[axis] for axis in order[: 3 if layered else None]]
    )
    check_shape(path, sizes)
    affine = _affine(header, [steps[axis] for axis in order[:3]])
    array = textheader.read_array(header.files or [path], sizes, _storage(header))
    layers = array.transpose(order).reshape(*shape, -1)
    source = Source(path=path, files=header.files)
    return [Volume(layer, affine, source) for layer in np.moveaxis(layers, 3, 0)]


def _steps(header: Header, count: int) -> list[Array | None]:
    """For each axis, the step from one voxel to the next in the file's space, if it has one."""
    fields = header.fields
    steps: list[Array | None] = [None] * count
    if "spacedirections" in fields:
        words = re.findall(r"\((.*?)\)|none", fields["spacedirections"].lower())
        steps = [np.array(word.split(","), float)[:3] if word else None for word in words]
    elif "spacings" in fields:
        spacings = fields.numbers("spacings")
        steps = [None] * len(spacings)
        for axis, direction in zip(np.flatnonzero(np.isfinite(spacings)), np.eye(3), strict=False):
            steps[axis] = spacings[axis] * direction
    if len(steps) != count:
        raise ValueError(f"its header has {count} sizes and {len(steps)} voxel steps")
    return steps


def _affine(header: Header, steps: list[Array | None]) -> Array:
    fields = header.fields
    known = [step for step in steps if step is not None]
    if len(known) < 3:
        raise InputError(
            f"{header.path} does not give its voxel size. Export it again with space directions."
        )
    affine = np.eye(4)
    affine[:3, :3] = np.transpose(known)
    if "spaceorigin" in fields:
        affine[:3, 3] = fields.numbers("spaceorigin")[:3]
    units = re.findall(r'"(.*?)"', fields.get("spaceunits", fields.get("units", "")).lower())
    scales = [MM_PER_UNIT[unit] for unit in units if unit in MM_PER_UNIT]
    affine[:3] *= np.reshape(scales[:3] or 1.0, (-1, 1))
    return _to_ras(fields.get("space", "")) @ affine


def _to_ras(space: str) -> Array:
    name = space.lower().replace(" ", "-").removesuffix("-time")
    if name in _UNANATOMICAL:
        return LPS_TO_RAS
    letters = [word[:1] for word in name.split("-")] if "-" in name else name.removesuffix("t")
    sides = [_SIDES.get(letter, (-1, 0)) for letter in letters]
    if sorted(axis for axis, _ in sides) != [0, 1, 2]:
        raise ValueError(f"its header gives the unknown space {space[:40]!r}")
    matrix = np.diag([0.0, 0.0, 0.0, 1.0])
    for column, (axis, sign) in enumerate(sides):
        matrix[axis, column] = sign
    return matrix


def _storage(header: Header) -> Storage:
    fields = header.fields
    dtype, encoding = np.dtype(fields.choice("type", _TYPES)), fields.choice("encoding", _ENCODINGS)
    if dtype.itemsize > 1 and encoding != "text":
        dtype = np.dtype(fields.choice("endian", {"little": "<", "big": ">"}) + dtype.str[1:])
    return Storage(
        dtype=dtype,
        encoding=encoding,
        start=0 if header.files else header.size_bytes,
        line_skip=int(fields.get("lineskip", 0)),
        byte_skip=int(fields.get("byteskip", 0)),
    )
