"""A log that never says who a patient is."""

import logging
import re
import traceback
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydicom import dcmread
from pynetdicom import _config

from hepar.errors import HeparError

# Descriptions and comments are typed by people, who put names in them.
_IDENTIFYING = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "AccessionNumber",
    "StudyDescription",
    "SeriesDescription",
    "ProtocolName",
    "ImageComments",
)


def start_log() -> None:
    """Log to standard error. Of the libraries, which quote headers, only connection errors pass."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    handler.addFilter(_may_pass)
    logging.getLogger().addHandler(handler)
    logging.getLogger("hepar.node").setLevel(logging.INFO)
    _config.LOG_HANDLER_LEVEL = "none"


def _may_pass(entry: logging.LogRecord) -> bool:
    if entry.name == "pynetdicom.transport":
        return str(entry.msg).startswith("TCP Initialisation Error")
    return entry.name.startswith("hepar.node")


def describe(error: Exception, images: Iterable[Path] = ()) -> str:
    """One line on `error`. A refusal loses what identifies `images`; others lose their text."""
    if isinstance(error, HeparError):
        return " ".join(_without_identities(str(error), images).split())
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"Unexpected {type(error).__name__} in {Path(place.filename).name}:{place.lineno}."


def _without_identities(text: str, images: Iterable[Path]) -> str:
    values = set()
    for path in images:
        with suppress(Exception):  # What cannot be read cannot have been quoted.
            header = dcmread(path, stop_before_pixels=True, specific_tags=list(_IDENTIFYING))
            values |= {str(header.get(keyword) or "").strip() for keyword in _IDENTIFYING}
            values |= set(re.split(r"[\^=,\s]+", str(header.get("PatientName") or "")))
    for value in sorted(values - {""}, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "…", text)
    return text
