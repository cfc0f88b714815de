"""The report: one HTML file that needs nothing else and prints to one page."""

import base64
import hashlib
from importlib.resources import files
from math import prod
from typing import IO, Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from hepar.findings import FLAGS, ExportOptions, Findings
from hepar.report.details import patient_details, technical_details
from hepar.report.measures import craniocaudal_mm, standard_liver_ml
from hepar.report.preview import axial_montage, three_planes
from hepar.report.viewer import jpeg_url, viewer_data
from hepar.report.views import WINDOW_HU, Scene

_PLANES_PX = 440
_MONTAGE_PX = 320
_MONTAGE_SHAPE = (2, 3)


def write(findings: Findings, stream: IO[bytes], options: ExportOptions) -> None:
    """Write the report in UTF-8. The template escapes all text."""
    environment = html_environment()
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["whole"] = _whole
    page = environment.from_string(_asset("page.html")).render(
        style=_asset("page.css"),
        script=_asset("viewer.js"),
        findings=findings,
        options=options,
        flag_words=FLAGS,
        window_hu=WINDOW_HU,
        patient=patient_details(findings.scan, options.anonymous),
        technical=technical_details(findings, options.anonymous),
        **_figures(findings, options),
        **_pictures(findings, options),
    )
    stream.write(page.encode(errors="replace"))


def html_environment() -> Environment:
    """For templates that escape all text, and name their inline assets with the filter `sha256`."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["sha256"] = _sha256
    return environment


def _figures(findings: Findings, options: ExportOptions) -> dict[str, float | None]:
    box, height_cm, weight_kg = findings.box, options.height_cm, options.weight_kg
    return {
        "length_mm": craniocaudal_mm(findings.mask.cropped(box)) if box else None,
        "standard_ml": standard_liver_ml(height_cm, weight_kg) if height_cm and weight_kg else None,
    }


def _pictures(findings: Findings, options: ExportOptions) -> dict[str, Any]:
    pictures: dict[str, Any] = {"planes": None, "montage": None, "viewer": None}
    if findings.box is None and options.anonymous:
        return pictures  # With no liver to crop to, the planes could show a face.
    scene = Scene.of(findings)
    pictures["planes"] = jpeg_url(three_planes(scene, _PLANES_PX), quality=88, subsampling=0)
    if scene.liver:
        levels = np.linspace(
            scene.liver[0].stop, scene.liver[0].start, 2 * prod(_MONTAGE_SHAPE) + 1
        )
        rows = levels[1::2].astype(int).reshape(_MONTAGE_SHAPE).tolist()
        montage = axial_montage(scene, rows, _MONTAGE_PX)
        pictures["montage"] = jpeg_url(montage, quality=88, subsampling=0)
        pictures["viewer"] = viewer_data(scene, findings.doubtful_slices)
    return pictures


def _asset(name: str) -> str:
    return files("hepar.report").joinpath(name).read_text(encoding="utf-8")


def _whole(number: float) -> str:
    """Rounded, with no separator that a reader could take for a decimal mark."""
    return str(round(number)).replace("-", "−")


def _sha256(text: str) -> str:
    """The source expression by which a Content Security Policy allows an inline `text`."""
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
