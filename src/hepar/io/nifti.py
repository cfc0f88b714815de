"""NIfTI-1 and NIfTI-2, plain or gzipped."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import nibabel
import numpy as np
from isal import igzip, isal_zlib
from nibabel.spatialimages import HeaderDataError

from hepar.errors import InputError
from hepar.io.voxels import read_voxels, write_voxels
from hepar.limits import check_shape
from hepar.volume import Array, Source, Volume

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_GEOMETRY_FIELDS = (
    *("dim", "dim_info", "pixdim", "xyzt_units", "qform_code", "sform_code"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("srow_x", "srow_y", "srow_z"),
)
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    ValueError,
    OverflowError,
    HeaderDataError,
    igzip.BadGzipFile,
    isal_zlib.error,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class NiftiSource(Source):
    header: Any


def read(path: Path) -> Volume:
    """The volume in stored voxel order, scaled, placed by the sform or else the qform."""
    try:
        with _open(path) as stream:
            header = _read_header(path, stream)
            shape = _shape(path, header)
            stream.seek(max(header.get_data_offset(), header.single_vox_offset))
            slope, intercept = header.get_slope_inter()
            array = read_voxels(
                stream, shape, header.get_data_dtype(), slope or 1.0, intercept or 0.0
            )
            stream.read(1)  # Reaching the end makes gzip verify its checksum.
            return Volume(array, _affine(header), NiftiSource(path=path, header=header))
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged or cut short ({error}). Copy or export it again."
        ) from error


def write(volume: Volume, stream: IO[bytes]) -> None:
    """Write `volume` unscaled, with both forms of the header that it was read with, if any."""
    _header_for(volume).write_to(stream)
    write_voxels(stream, volume.array)


def write_gzipped(volume: Volume, stream: IO[bytes]) -> None:
    with igzip.IGzipFile("", "wb", 1, stream, mtime=0) as packed:
        write(volume, cast(IO[bytes], packed))


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as stream:
        gzipped = stream.read(2) == b"\x1f\x8b"
    return igzip.open(path, "rb") if gzipped else path.open("rb")


def _read_header(path: Path, stream: IO[bytes]) -> Any:
    block = stream.read(nibabel.Nifti1Header.sizeof_hdr)
    kind: Any = nibabel.Nifti1Header
    if block[4:7] == b"n+2":
        kind = nibabel.Nifti2Header
        block += stream.read(kind.sizeof_hdr - len(block))
    if len(block) < kind.sizeof_hdr or not kind.may_contain_header(block):
        raise InputError(f"{path} has no NIfTI header. Check the file, or export it again.")
    header = kind(block, check=False)
    quiet = logging.Logger("nibabel", logging.CRITICAL)
    header.check_fix(logger=quiet)
    if header.get_data_dtype().kind not in "iuf":
        raise InputError(f"{path} holds colour or complex values. Export it as plain numbers.")
    return header


def _shape(path: Path, header: Any) -> tuple[int, ...]:
    shape = (*header.get_data_shape(), 1, 1)
    if min(shape) < 1 or len(shape) < 3:
        raise ValueError(f"its header gives the size {shape[:-2]}")
    if max(shape[3:], default=1) > 1:
        raise InputError(
            f"{path} is 4D, with shape {header.get_data_shape()}. Save one 3D volume of it."
        )
    check_shape(path, shape[:3])
    return shape[:3]


def _affine(header: Any) -> Array:
    affine = np.array(header.get_best_affine(), dtype=float)
    scale = _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    # Some writers name a unit and store millimetres all the same.
    if 0.01 < np.linalg.norm(affine[:3, :3], axis=0).min() * scale < 50:
        affine[:3] *= scale
    return affine


def _header_for(volume: Volume) -> Any:
    if isinstance(volume.source, NiftiSource):
        original = volume.source.header
        same_shape = (*original.get_data_shape(), 1)[:3] == volume.shape
        if same_shape and np.array_equal(_affine(original), volume.affine):
            header = type(original)()
            for name in _GEOMETRY_FIELDS:
                header[name] = original[name]
            header.set_data_dtype(volume.dtype)
            return header
    header = nibabel.Nifti1Header()
    header.set_data_shape(volume.shape)
    header.set_data_dtype(volume.dtype)
    header.set_xyzt_units("mm")
    header.set_sform(volume.affine, "scanner")
    header.set_qform(volume.affine, "scanner")
    if not np.allclose(header.get_qform(), volume.affine, atol=1e-3):
        header["qform_code"] = 0  # A qform cannot hold shear, and would misplace the voxels.
    return header
