"""Reading scans and masks. A format's module is imported only when a file needs it."""

from collections.abc import Collection
from importlib import import_module
from os import PathLike
from pathlib import Path
from types import ModuleType

from hepar.errors import InputError, refusing_unreadable
from hepar.io.formats import VOLUME_READERS, volume_ending
from hepar.io.labels import liver_mask
from hepar.volume import Volume

type AnyPath = str | PathLike[str]


def load(
    path: AnyPath,
    series: int | None = None,
    threads: int | None = None,
    outlined_in: AnyPath | None = None,
) -> Volume:
    """Read a scan from a file, a DICOM folder or a zip, in its own voxel order.

    `series` is a number from `hepar inspect`. Without it, of several volumes the one that the
    RTSTRUCT or SEG `outlined_in` refers to is read, or else the best for the liver.
    """
    path = Path(path).expanduser()
    with refusing_unreadable(path):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if _reader(path):
            if series not in (None, 1):
                raise InputError(f"{path} holds one volume, series 1. Leave out --series.")
            return reader_module(path).read(path)
        images: Collection[str] = ()
        if series is None and outlined_in is not None and is_structure_file(outlined_in):
            images = import_module("hepar.io.dicom.masks").images_of(Path(outlined_in).expanduser())
        return reader_module(path).read(path, series, threads, images)


def load_mask(
    path: AnyPath,
    labels: Collection[int] | None = None,
    scan: Volume | None = None,
    roi: str | None = None,
) -> Volume:
    """Read a label map, a SEG or an RTSTRUCT as a uint8 mask, 1 for liver.

    `labels` are the liver's values in a label map: by default 1 and 2, or the only non-zero
    value. `roi` names the structure in a Slicer segmentation, a SEG or an RTSTRUCT. The last two
    are drawn on the grid of `scan`.
    """
    path = Path(path).expanduser()
    with refusing_unreadable(path):
        if is_structure_file(path):
            return import_module("hepar.io.dicom.masks").read(path, scan, roi)
        if path.is_file() and _reader(path) == "nrrd":
            return import_module("hepar.io.slicer").read_mask(path, labels, roi)
    return liver_mask(load(path), labels)


def is_structure_file(path: AnyPath) -> bool:
    """Whether a mask at `path` would be read as an RTSTRUCT or a SEG."""
    path = Path(path).expanduser()
    with refusing_unreadable(path):
        return path.is_file() and not volume_ending(path)


def reader_module(path: AnyPath) -> ModuleType:
    """Import the module that reads the scan at `path`."""
    with refusing_unreadable(path):
        return import_module(f"hepar.io.{_reader(Path(path).expanduser()) or 'dicom.reader'}")


def _reader(path: Path) -> str | None:
    return None if path.is_dir() else VOLUME_READERS.get(volume_ending(path) or "")
