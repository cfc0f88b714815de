"""Reading an RTSTRUCT or a SEG as a mask."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BytesIO
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_partial
from pydicom.tag import Tag
from pydicom.uid import UID, RTStructureSetStorage, SegmentationStorage

from hepar.errors import HeparError, InputError
from hepar.io.dicom.files import Export, Member
from hepar.io.dicom.parsing import quiet, read_start
from hepar.volume import Volume

MAX_FILE_BYTES = 1 << 32

_LABEL_MAP_STORAGE = "1.2.840.10008.5.1.4.1.1.66.7"
_READERS = {
    RTStructureSetStorage: "rtstruct_reader",
    SegmentationStorage: "seg_reader",
    _LABEL_MAP_STORAGE: "seg_reader",
}
_REMEDY = "Give a mask as NIfTI, NRRD, MetaImage, SEG or RTSTRUCT."
_START_BYTES = 1 << 16
_UNDEFINED_LENGTH = 0xFFFFFFFF


def read(path: Path, scan: Volume | None, roi: str | None) -> Volume:
    """The structure `roi`, by default the liver, as a uint8 mask on the grid of `scan`.

    Without `scan`, a SEG keeps its own grid, and an RTSTRUCT is refused.
    """
    with _opened(path) as (reader, dataset):
        return import_module(f"hepar.io.dicom.{reader}").read(path, dataset, scan, roi)


def images_of(path: Path) -> set[str]:
    """The SOP Instance UIDs of the images that the structures in `path` were drawn on."""
    with _opened(path) as (_, dataset):
        return {
            str(element.value)
            for name in ("ReferencedFrameOfReferenceSequence", "ReferencedSeriesSequence")
            for item in dataset.get(name, [])
            for element in item.iterall()
            if element.keyword == "ReferencedSOPInstanceUID" and element.value
        }


def has_own_grid(path: Path) -> bool:
    """Whether `path` can be read without a scan: a SEG can, and an RTSTRUCT cannot."""
    with _opened(path) as (reader, _):
        return reader == "seg_reader"


@contextmanager
def _opened(path: Path) -> Iterator[tuple[str, Dataset]]:
    try:
        with quiet(), Export(path) as export:
            member = Member(path.name, path.stat().st_size)
            yield _reader_name(export, member), _parse(export, member)
    except HeparError, MemoryError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    # pydicom parses on first use, and a damaged file can raise nearly anything.
    except Exception as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(f"{path} is damaged or cut short ({cause}). Export it again.") from error


def _reader_name(export: Export, member: Member) -> str:
    path = export.path
    start = None if export.is_zip else read_start(export, member, _START_BYTES)
    if start is None:
        raise InputError(f"{path} is in no format that hepar reads as a mask. {_REMEDY}")
    header = read_partial(BytesIO(start), lambda tag, *_: tag > Tag("SOPClassUID"), force=True)
    sop_class = UID(header.get("SOPClassUID") or header.file_meta.MediaStorageSOPClassUID)
    if sop_class not in _READERS:
        raise InputError(f"{path} is DICOM but not a mask: it is {sop_class.name!r}. {_REMEDY}")
    return _READERS[sop_class]


def _parse(export: Export, member: Member) -> Dataset:
    too_large = member.size_bytes >= MAX_FILE_BYTES
    data = b"" if too_large else read_start(export, member, MAX_FILE_BYTES) or b""
    if too_large or len(data) >= MAX_FILE_BYTES:
        raise InputError(
            f"{export.path} is over the limit of {MAX_FILE_BYTES / 2**30:g} GiB for a mask. "
            "Export the liver alone."
        )
    dataset = dcmread(BytesIO(data), force=True)
    # Where a file ends inside a value, pydicom hands over the part that is there.
    last = dataset.get_item(max(dataset.keys()))
    if (
        isinstance(last, RawDataElement)
        and len(last.value or b"") < last.length < _UNDEFINED_LENGTH
    ):
        raise InputError(f"{export.path} is cut short. Export or copy it again.")
    return dataset
