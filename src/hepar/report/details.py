"""Whose scan a report shows, and how the outline was made."""

import re
from typing import Any

from hepar import __version__
from hepar.findings import Findings
from hepar.volume import Volume

_MAX_CHARACTERS = 120


def patient_details(scan: Volume, anonymous: bool) -> dict[str, str]:
    """Labelled lines of plain text. With `anonymous`, none holds text from a header or a path."""
    source: Any = scan.source
    if anonymous:
        return {"Patient": "Anonymous"}
    if source is None or source.series_uid is None:
        return _filled({"Patient": "Not recorded", "File": source and source.path.name})
    header = source.planes[0].header
    return _filled(
        {
            "Patient": _name(header.get("PatientName")) or "Not recorded",
            "ID": header.get("PatientID"),
            "Born": _date(header.get("PatientBirthDate")),
            "Sex": header.get("PatientSex"),
            "Exam date": _date(source.study_date) or "Not recorded",
        }
    )


def technical_details(findings: Findings, anonymous: bool) -> dict[str, str]:
    """Labelled lines on the series, the method and the model."""
    source: Any = findings.scan.source
    lines: dict[str, object] = {}
    if source is not None and source.series_uid is not None:
        lines["Series"] = f"{source.series} of {source.volumes_found}"
        if not anonymous:
            lines["Series"] = f"{lines['Series']}: {source.description}"
            lines["Series UID"] = source.series_uid
    upright = findings.scan.upright()
    step_mm, *pixel_mm = upright.spacing_mm
    lines["Grid"] = (
        f"{upright.shape[0]} slices {step_mm:.3g} mm apart, "
        f"pixels of {pixel_mm[1]:.3g} × {pixel_mm[0]:.3g} mm"
    )
    how = f"{findings.method}, automatic" if findings.automatic else "Edited mask, not automatic"
    return _filled(lines | {"Method": f"{how}; hepar {__version__}", "Model hash": findings.model})


def _filled(lines: dict[str, Any]) -> dict[str, str]:
    """The lines that have a value, each short enough for the printed page."""
    texts = {label: " ".join(str(value).split()) for label, value in lines.items() if value}
    return {
        label: text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}…"
        for label, text in texts.items()
    }


def _name(name: object) -> str:
    """A DICOM person name as "Family, Given Middle", in the first script that it is given in."""
    family, *others = str(name or "").strip("=^ ").split("=")[0].split("^")
    return ", ".join(filter(None, [family.strip(), " ".join(others).strip()]))


def _date(date: object) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", str(date or "").strip())
