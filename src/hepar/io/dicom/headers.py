"""Telling from its header what each file of an export is."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydicom import Dataset, uid
from pydicom.datadict import tag_for_keyword
from pydicom.multival import MultiValue

from hepar.io.dicom.files import Export, Member
from hepar.io.dicom.images import Damaged, Image, Skipped, Traits, Visit
from hepar.io.dicom.parsing import Parsed, parse, quiet, read_start
from hepar.limits import MAX_HEADER_BYTES

type Elements = dict[int, Any]
"""pydicom's elements by tag. Most are still raw bytes, and converting them is the slow part."""

_CT_CLASSES = (
    uid.CTImageStorage,
    uid.EnhancedCTImageStorage,
    uid.LegacyConvertedEnhancedCTImageStorage,
)
_READ_STEPS_BYTES = (16 << 10, 256 << 10, 4 << 20, MAX_HEADER_BYTES)
_SERIES_UID, _AFTER_IDENTITY = 0x0020000E, 0x00210000
_FUNCTIONAL_GROUPS = (
    "UnassignedSharedConvertedAttributesSequence",
    "UnassignedPerFrameConvertedAttributesSequence",
    "CTImageFrameTypeSequence",
    "CTReconstructionSequence",
    "FrameContentSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "PlaneOrientationSequence",
    "PlanePositionSequence",
)
_TRAIT_TAGS = [
    tag_for_keyword(keyword) or 0
    for keyword in (
        *("SpecificCharacterSet", "PatientID", "PatientName", "StudyDate", "StudyInstanceUID"),
        *("SeriesInstanceUID", "SeriesNumber", "FrameOfReferenceUID", "SOPClassUID", "Modality"),
        *("ImageType", "FrameType", "SeriesDescription", "BodyPartExamined", "ConvolutionKernel"),
        *("ContrastBolusAgent", "RescaleType", "Columns", "Rows", "SamplesPerPixel"),
        *("PixelSpacing", "ImageOrientationPatient", "SliceThickness"),
    )
]
_BINARY = {"Rows", "Columns", "SamplesPerPixel", "FrameAcquisitionNumber", "TemporalPositionIndex"}
_tag = cache(tag_for_keyword)


@dataclass
class Contents:
    """The files of an export, by what they hold."""

    images: list[Image] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    damaged: list[Damaged] = field(default_factory=list)
    """These include all files that are not DICOM."""
    known_traits: dict[tuple[Any, ...], Traits] = field(default_factory=dict)


def read_headers(export: Export, members: Iterable[Member]) -> Contents:
    """Sort `members` by their headers, reading no more of each file than that takes."""
    contents = Contents()
    with quiet():
        for member in members:
            try:
                _add_file(contents, export, member)
            except MemoryError:
                raise
            except OSError as error:
                cause = f"cannot be read ({error.strerror or error})"
                contents.damaged.append(Damaged(member, cause, is_dicom=False))
            except Exception:  # pydicom, zipfile and isal have no common error for bad data.
                contents.damaged.append(Damaged(member, "is damaged or cut short"))
    return contents


def _add_file(contents: Contents, export: Export, member: Member) -> None:
    parsed = _parse_enough(export, member)
    if parsed is None:
        contents.damaged.append(Damaged(member, "is empty or not DICOM", is_dicom=False))
        return
    header = parsed.header
    elements = _elements(header)
    traits = _traits(contents, elements, header)
    instance_uid = _code(elements, "SOPInstanceUID") or _meta(header, "MediaStorageSOPInstanceUID")
    kind = _other_kind(traits, parsed)
    if kind:
        ours = "hepar" in _code(elements, "Manufacturer").lower()
        contents.skipped.append(Skipped(member, traits, kind, ours))
        return
    try:
        if parsed.pixels_at is None:
            raise ValueError("is cut short, or has no pixels")
        contents.images += list(_images(contents, member, header, elements, instance_uid))
    except ValueError as error:
        # The last element of a file that was cut short may be only a part of itself.
        uids = (traits.series_uid, instance_uid) if max(elements, default=0) > _SERIES_UID else ()
        contents.damaged.append(Damaged(member, str(error), True, *uids))


def _parse_enough(export: Export, member: Member) -> Parsed | None:
    """Parse ever longer starts of a file, up to the pixels or until it is clearly not CT."""
    for limit in _READ_STEPS_BYTES:
        data = read_start(export, member, limit)
        if data is None:
            return None
        whole = max(member.size_bytes, len(data)) < limit
        # A broken copy may end in zeros, which pydicom would take for millions of empty elements.
        data = data[: len(data.rstrip(b"\0")) + 16]
        parsed = _try_parse(data)
        if parsed and parsed.pixels_at is not None:
            return parsed
        start = _try_parse(data, _AFTER_IDENTITY) or _try_parse(data, 0)
        if start and _is_another_class(start.header):
            return start
        if whole:
            break
    if not (parsed or start):
        raise EOFError
    return parsed or start


def _try_parse(data: bytes, *end_tag: int) -> Parsed | None:
    try:
        return parse(data, *end_tag)
    except MemoryError:
        raise
    except Exception:
        return None


def _is_another_class(header: Dataset) -> bool:
    # The element that follows a UID shows that the file was not cut within it.
    if "TransferSyntaxUID" in header.file_meta:
        sop_class = _meta(header, "MediaStorageSOPClassUID")
    else:
        sop_class = header.get("SOPClassUID", "") if "Modality" in header else ""
    return bool(sop_class) and sop_class not in _CT_CLASSES


def _other_kind(traits: Traits, parsed: Parsed) -> str | None:
    """What a file is, unless it is meant to be a slice of a CT volume."""
    if parsed.pixels_at is None and not _is_another_class(parsed.header) and not traits.rows:
        return None
    if traits.modality not in ("CT", ""):
        return traits.modality
    if traits.sop_class_uid not in _CT_CLASSES and (traits.sop_class_uid or not traits.modality):
        return uid.UID(traits.sop_class_uid).name.removesuffix(" Storage") or "unknown DICOM"
    if "LOCALIZER" in traits.image_type:
        return "CT localizer"
    placed = traits.orientation or "PerFrameFunctionalGroupsSequence" in parsed.header
    if parsed.pixels_at is None:
        return None
    if traits.colour or (not placed and "DERIVED" in traits.image_type):
        return "CT screen picture"
    return None


def _images(
    contents: Contents, member: Member, header: Dataset, elements: Elements, instance_uid: str
) -> Iterator[Image]:
    for frame, merged in _frames(header, elements):
        traits = _traits(contents, merged, header)
        position = _numbers(merged, "ImagePositionPatient")
        if "LOCALIZER" in traits.image_type:
            continue
        if (len(position), len(traits.orientation), len(traits.pixel_mm)) != (3, 6, 2):
            raise ValueError("lacks its position, orientation or pixel spacing")
        if min(traits.rows, traits.columns, *traits.pixel_mm) <= 0:
            raise ValueError("gives its pixels no size")
        yield Image(
            member,
            traits,
            instance_uid,
            frame,
            position,
            *_rescale(merged),
            acquisition=_number(merged, "FrameAcquisitionNumber", "AcquisitionNumber"),
            temporal_position=_number(
                merged, "TemporalPositionIndex", "TemporalPositionIdentifier"
            ),
            stack_id=_code(merged, "StackID"),
            instance=_number(merged, "InstanceNumber"),
            time=_code(merged, "FrameAcquisitionDateTime")
            or _code(merged, "AcquisitionTime")
            or _code(merged, "ContentTime"),
        )


def _rescale(elements: Elements) -> tuple[float, float]:
    for keyword in ("RescaleSlope", "RescaleIntercept"):
        if not _numbers(elements, keyword) and _code(elements, keyword):
            raise ValueError(f"has a {keyword} that is not a number")
    return _number(elements, "RescaleSlope") or 1.0, _number(elements, "RescaleIntercept")


def _frames(header: Dataset, elements: Elements) -> Iterator[tuple[int | None, Elements]]:
    """Each frame's number and its attributes, wherever the functional groups keep them."""
    count = _number(elements, "NumberOfFrames")
    if _tag("PerFrameFunctionalGroupsSequence") not in elements and count <= 1:
        yield None, elements
        return
    frames = header.get("PerFrameFunctionalGroupsSequence") or []
    if len(frames) != count:
        raise ValueError(f"has {count:.0f} frames and the positions of {len(frames)}")
    for groups in header.get("SharedFunctionalGroupsSequence") or []:
        elements = elements | _flattened(groups)
    for number, groups in enumerate(frames, 1):
        yield number, elements | _flattened(groups)


def _flattened(groups: Dataset) -> Elements:
    merged: Elements = {}
    for tag in _elements(groups).keys() & map(_tag, _FUNCTIONAL_GROUPS):
        for item in groups[tag].value:
            merged |= _elements(item)
    return merged


def _traits(contents: Contents, elements: Elements, header: Dataset) -> Traits:
    present = [elements[tag] for tag in _TRAIT_TAGS if tag in elements]
    key = tuple((int(element.tag), _hashable(element.value)) for element in present)
    if not _code(elements, "SOPClassUID"):
        key += ((0, _meta(header, "MediaStorageSOPClassUID")),)
    if key not in contents.known_traits:
        tags = Dataset({element.tag: element for element in present})
        contents.known_traits[key] = _convert_traits(tags, elements, header)
    return contents.known_traits[key]


def _convert_traits(tags: Dataset, elements: Elements, header: Dataset) -> Traits:
    def text(keyword: str) -> str:
        return printable(_joined(tags.get(keyword)))

    image_type = _code(elements, "FrameType") or _code(elements, "ImageType")
    agent = text("ContrastBolusAgent").upper()
    return Traits(
        visit=Visit(*map(text, ("PatientID", "PatientName", "StudyDate", "StudyInstanceUID"))),
        series_uid=text("SeriesInstanceUID"),
        series_number=int(_number(elements, "SeriesNumber")),
        frame_of_reference_uid=text("FrameOfReferenceUID"),
        sop_class_uid=text("SOPClassUID") or _meta(header, "MediaStorageSOPClassUID"),
        modality=text("Modality").upper(),
        image_type=tuple(word.strip() for word in image_type.upper().split("\\")),
        description=text("SeriesDescription"),
        body_part=text("BodyPartExamined"),
        kernel=text("ConvolutionKernel"),
        contrast=agent not in ("", "NO", "NONE") or "ContrastBolusAgentSequence" in header,
        rescale_type=text("RescaleType").upper(),
        columns=int(_number(elements, "Columns")),
        rows=int(_number(elements, "Rows")),
        colour=_number(elements, "SamplesPerPixel") > 1,
        pixel_mm=_numbers(elements, "PixelSpacing"),
        orientation=_numbers(elements, "ImageOrientationPatient"),
        thickness_mm=_number(elements, "SliceThickness"),
    )


def printable(text: str) -> str:
    """`text` on one line, without the control codes that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()


def _elements(dataset: Dataset) -> Elements:
    return {int(tag): element for tag, element in dataset.items()}


def _hashable(value: Any) -> bytes | str:
    return value if isinstance(value, bytes) else _joined(value)


def _joined(value: Any) -> str:
    if isinstance(value, MultiValue):
        return "\\".join(map(str, value))
    return "" if value is None else str(value)


def _meta(header: Dataset, keyword: str) -> str:
    return str(header.file_meta.get(keyword) or "")


def _code(elements: Elements, keyword: str) -> str:
    """A value of a kind that is always ASCII, or "" if it is absent."""
    element = elements.get(_tag(keyword) or 0)
    if element is None:
        return ""
    value = element.value
    if not isinstance(value, bytes):
        return _joined(value)
    if keyword in _BINARY:
        return str(int.from_bytes(value, "little" if element.is_little_endian else "big"))
    return value.decode("latin-1").strip("\0 ")


def _numbers(elements: Elements, keyword: str) -> tuple[float, ...]:
    """The values of an attribute; none unless all are finite numbers."""
    text = _code(elements, keyword)
    try:
        values = tuple(map(float, text.split("\\"))) if text else ()
    except ValueError:
        return ()
    return values if all(map(math.isfinite, values)) else ()


def _number(elements: Elements, *keywords: str) -> float:
    """The first value of the first of `keywords` that has one, or 0."""
    for keyword in keywords:
        if values := _numbers(elements, keyword):
            return values[0]
    return 0.0
