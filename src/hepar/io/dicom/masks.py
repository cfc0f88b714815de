"""Reading an RTSTRUCT or a SEG as a mask."""

import warnings
from importlib import import_module
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_partial
from pydicom.tag import Tag
from pydicom.uid import UID, RTStructureSetStorage, SegmentationStorage

from hepar.errors import HeparError, InputError
from hepar.volume import Volume

MAX_FILE_BYTES = 1 << 32

_LABEL_MAP_STORAGE = "1.2.840.10008.5.1.4.1.1.66.7"
_READERS = {
    RTStructureSetStorage: "rtstruct_reader",
    SegmentationStorage: "seg_reader",
    _LABEL_MAP_STORAGE: "seg_reader",
}
_REMEDY = "Give a mask as NIfTI, NRRD, MetaImage, SEG or RTSTRUCT."
_UNDEFINED_LENGTH = 0xFFFFFFFF


def read(path: Path, scan: Volume | None, roi: str | None) -> Volume:
    """The structure `roi`, by default the liver, as a uint8 mask on the grid of `scan`.

    Without `scan`, a SEG keeps its own grid, and an RTSTRUCT is refused.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            reader = import_module(f"hepar.io.dicom.{_reader_name(path)}")
            dataset = dcmread(path, force=True)
            _check_whole(path, dataset)
            return reader.read(path, dataset, scan, roi)
    except HeparError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    # pydicom parses on first use, and a damaged file can raise nearly anything.
    except Exception as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(f"{path} is damaged or cut short ({cause}). Export it again.") from error


def _reader_name(path: Path) -> str:
    with path.open("rb") as stream:
        head = stream.read(132)
    # Some planning systems leave out the preamble, and start with group 2 or 8.
    if head[128:] != b"DICM" and head[:2] not in (b"\x02\0", b"\x08\0"):
        raise InputError(f"{path} is in no format that hepar reads as a mask. {_REMEDY}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Export the liver alone."
        )
    with path.open("rb") as stream:
        header = read_partial(stream, lambda tag, *_: tag > Tag("SOPClassUID"), force=True)
    sop_class = UID(header.get("SOPClassUID") or header.file_meta.MediaStorageSOPClassUID)
    if sop_class not in _READERS:
        raise InputError(f"{path} is DICOM but not a mask: it is {sop_class.name}. {_REMEDY}")
    return _READERS[sop_class]


def _check_whole(path: Path, dataset: Dataset) -> None:
    """Refuse a file that ends inside a value; pydicom would hand over the part that is there."""
    last = dataset.get_item(max(dataset.keys()))
    if (
        isinstance(last, RawDataElement)
        and len(last.value or b"") < last.length < _UNDEFINED_LENGTH
    ):
        raise InputError(f"{path} is cut short. Export or copy it again.")
