"""The report, as headless Chromium shows and prints it."""

import io
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect, sync_playwright
from pydicom import Dataset, config
from support.exports import run_tool
from support.programs import program

from hepar.findings import FLAGS, ExportOptions, Findings
from hepar.io.dicom.source import DicomSource, Plane
from hepar.outputs import write_findings, write_volume
from hepar.report import viewer
from hepar.report.preview import OUTLINE_COLOUR
from hepar.report.views import Scene
from hepar.volume import Source, Volume

BODY = {"height_cm": 180, "weight_kg": 80}
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. It may log no error and ask for nothing but itself."""
    page, path, problems = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda asked: asked.url == path.as_uri() or problems.append(asked.url))

    def open_report(findings, **options):
        write_findings(findings, path, ExportOptions(**options))
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []


@pytest.fixture
def findings(abdomen):
    scan, mask = abdomen
    return Findings(scan=scan, mask=mask, method="cascade", model="ab" * 32, volume_error_percent=5)


def with_source(findings, source):
    return replace(findings, scan=Volume(findings.scan.array, findings.scan.affine, source))


def from_dicom(findings, name="Müller^Zoë", identifier="ID4711", description="Venous, Müller"):
    header = Dataset()
    with config.disable_value_validation():
        header.update({"PatientName": name, "PatientID": identifier})
    header.PatientBirthDate = "19510304"
    source = DicomSource(
        path=Path("Müller.zip"),
        series_uid="1.2.826.0.99",
        study_date="20240102",
        planes=(Plane("", "", None, np.zeros(3), header),),
        resampled=False,
        series=1,
        description=description,
    )
    return with_source(findings, source)


def outline_pixels(page):
    pixels = np.asarray(Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("RGB"))
    drawn = np.abs(pixels - np.array(ImageColor.getrgb(OUTLINE_COLOUR))).max(axis=2) < 60
    return np.argwhere(drawn), pixels


def test_the_figures_and_whose_they_are(show, findings):
    page, ml = show(from_dicom(findings), **BODY), findings.volume_ml
    slices = np.count_nonzero(findings.mask.array.any(axis=(0, 1)))
    text = page.inner_text("main")
    for words in (
        *(f"{ml:.0f} mL", f"{ml * 0.95:.0f} to {ml * 1.05:.0f} mL", f"{findings.mean_hu:.0f} HU"),
        *(f"{slices * 0.4:.1f} cm", "1741 mL", "Müller, Zoë", "ID4711", "2024-01-02", "Venous"),
        *("cascade, automatic", findings.model, "For research use"),
    ):
        assert words in text
    assert "at least" not in text
    assert "review" not in text
    assert "default-src 'none'" in page.get_attribute("meta[http-equiv]", "content")


def test_flags_and_edited_masks(show, findings):
    flagged = replace(findings, flags=list(FLAGS), doubtful_slices=[30, 31, 32, 40])
    text = show(flagged).inner_text("main")
    for words in (*FLAGS.values(), "30-32, 40", f"at least {findings.volume_ml:.0f} mL"):
        assert words in text
    edited = replace(findings, method="edited", model=None, volume_error_percent=None)
    text = show(edited).inner_text("main")
    assert "not automatic" in text
    assert "No error range has been measured for an edited mask" in text
    assert "Standard liver volume" not in text


def test_no_liver(show, findings):
    nothing = replace(findings, mask=findings.mask.blank(np.uint8))
    page = show(nothing, **BODY)
    assert "No liver found" in page.inner_text("main")
    assert "mL" not in page.inner_text("main")
    assert page.locator("img").count() == 1
    assert show(nothing, anonymous=True).locator("img").count() == 0


def test_anonymous_leaves_no_trace_in_the_file(findings, tmp_path):
    path = tmp_path / "a.html"
    for named in (from_dicom(findings), with_source(findings, Source(path=Path("Müller.nii")))):
        write_findings(named, path, ExportOptions())
        assert "Müller" in path.read_text("utf-8")
        write_findings(named, path, ExportOptions(anonymous=True))
        text = re.sub(r"base64,[\w+/=]+", "", path.read_text("utf-8"))
        assert not re.search(r"Müller|Zoë|4711|1951|2024|1\.2\.826", text)


def test_header_text_stays_text(show, findings):
    markup = '"></dd><script>alert(1)</script><img src=x>{{ 7*7 }}&amp;'
    page = show(from_dicom(findings, "<b>A</b>", markup, markup))
    assert page.inner_text("main").count(markup) == 2
    assert "<b>A</b>" in page.inner_text(".patient")


def test_the_viewer_scrolls_with_the_outline(show, findings):
    scene = Scene.of(findings)
    first = scene.numbers[scene.centre[0]]
    page = show(replace(findings, flags=["low_confidence"], doubtful_slices=[int(first) - 1]))
    label = page.locator("output")
    expect(label).to_have_text(f"Slice {first}")
    line, pixels = outline_pixels(page)
    assert line[:, 1].mean() < pixels.shape[1] / 2, "the liver is on the left of the screen"
    edge = line[line[:, 1].argmax()]
    assert pixels[edge[0], edge[1] - 12, 0] > 130, "inside the line is liver"
    assert pixels[edge[0], edge[1] + 8, 0] < 130, "and outside it is none"

    page.hover("canvas")
    page.mouse.wheel(0, 100)
    expect(label).to_have_text(f"Slice {first - 1}, doubtful")
    page.press("canvas", "ArrowDown")
    expect(label).to_have_text(f"Slice {first - 2}")
    assert not np.array_equal(outline_pixels(page)[0], line)
    page.uncheck("#outline")
    assert len(outline_pixels(page)[0]) == 0
    page.check("#outline")
    page.press("#slice", "Home")
    assert len(outline_pixels(page)[0]) == 0, "the first slice lies above the liver"


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_it_prints_to_one_page_however_long_the_text(show, findings, paper, tmp_path):
    flagged = replace(findings, flags=list(FLAGS), doubtful_slices=list(range(0, 900, 2)))
    for report in (findings, flagged, from_dicom(flagged, *["W" * 900] * 3)):
        show(report, **BODY).pdf(path=tmp_path / "a.pdf", format=paper)
        text = run_tool("pdftotext", tmp_path / "a.pdf", "-")
        assert text.count("\f") == 1
        assert "rely on a figure" in text, "the last line is on the page"
        assert "Slice by slice" not in text


def test_thin_slices_are_thinned_out(findings, monkeypatch):
    monkeypatch.setattr(viewer, "MAX_SLICES", 15)
    data = viewer.viewer_data(Scene.of(findings), [])
    assert 10 < len(data["slices"]) <= 15
    assert set(np.diff([one["number"] for one in data["slices"]])) == {-data["every"]}


def test_the_command_imports_no_dicom_or_plotting_library(abdomen, tmp_path):
    for name, volume in zip(("scan.nrrd", "mask.mha"), abdomen, strict=True):
        write_volume(volume, tmp_path / name)
    words = "-X importtime -m hepar segment scan.nrrd --mask mask.mha -o a.html -o a.png -o a.stl"
    run = subprocess.run([sys.executable, *words.split()], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0
    assert not re.search(rb"pydicom|matplotlib|nibabel", run.stderr)
    assert len(list(tmp_path.glob("a.*"))) == 3
