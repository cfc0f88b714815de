"""Reading scans and masks. A format's module is imported only when a file needs it."""

from collections.abc import Collection
from importlib import import_module
from os import PathLike
from pathlib import Path

from hepar.errors import InputError
from hepar.io.formats import VOLUME_READERS, volume_ending
from hepar.io.labels import liver_mask
from hepar.volume import Volume

AnyPath = str | PathLike[str]


def load(path: AnyPath, series: int | None = None) -> Volume:
    """Read a scan from a file, a DICOM folder or a zip, in its own voxel order.

    `series` is a number from `hepar inspect`.
    """
    path = Path(path).expanduser()
    ending = volume_ending(path)
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if ending and not path.is_dir():
            if series not in (None, 1):
                raise InputError(f"{path} holds one volume, series 1. Leave out --series.")
            return import_module(f"hepar.io.{VOLUME_READERS[ending]}").read(path)
        return import_module("hepar.io.dicom.reader").read(path, series)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def load_mask(
    path: AnyPath,
    labels: Collection[int] | None = None,
    scan: Volume | None = None,
    roi: str | None = None,
) -> Volume:
    """Read a label map, a SEG or an RTSTRUCT as a uint8 mask, 1 for liver.

    `labels` are the liver's values in a label map: by default 1 and 2, or the only non-zero
    value. `roi` names the structure in a SEG or an RTSTRUCT, which is drawn on the grid of `scan`.
    """
    path = Path(path).expanduser()
    if path.is_file() and not volume_ending(path):
        return import_module("hepar.io.dicom.masks").read(path, scan, roi)
    return liver_mask(load(path), labels)
