import pytest
from support.exports import LAYOUTS, dciodvfy_errors, export, findings_of, make_series
from support.series import save_images

import hepar
from hepar.errors import HeparError
from hepar.findings import EDITED, FLAGS, ExportOptions
from hepar.io.dicom.identity import check_exportable

IODS = {"rtstruct": "RTStructureSet", "seg": "Segmentation", "sr": "ComprehensiveSR"}
each_kind = pytest.mark.parametrize("kind", IODS)


def names_in(dataset):
    keywords = ("ROIName", "SegmentLabel", "TextValue")
    return [element.value for element in dataset.iterall() if element.keyword in keywords]


@each_kind
@pytest.mark.parametrize("layout", LAYOUTS)
def test_dciodvfy_finds_no_error(tmp_path, kind, layout):
    make_series(tmp_path / "ct", layout)
    export(findings_of(tmp_path / "ct"), tmp_path / f"a.{kind}.dcm")
    assert dciodvfy_errors(tmp_path / f"a.{kind}.dcm", IODS[kind]) == []


@each_kind
@pytest.mark.parametrize("method", ["cascade", EDITED])
def test_a_bare_source_with_every_flag_is_still_valid(tmp_path, kind, method):
    images = make_series(tmp_path / "full", PatientIdentityRemoved="YES")
    for image in images:
        for keyword in ("PatientName", "PatientID", "PatientSex", "StudyDate", "StudyID"):
            delattr(image, keyword)
    findings = findings_of(
        save_images(images, tmp_path / "ct"), method, flags=list(FLAGS), model="f" * 64
    )
    written = export(findings, tmp_path / f"a.{kind}.dcm")
    assert dciodvfy_errors(tmp_path / f"a.{kind}.dcm", IODS[kind]) == []
    assert written.PatientID == written.StudyDate == ""
    assert written.SeriesDescription.startswith("REVIEW")
    assert ("not automatic" in written.SeriesDescription) == (method == EDITED)
    assert "at least" in str([element.value for element in written.iterall()])


@each_kind
@pytest.mark.parametrize("folder", ["ge_liver_seg/ct", "ge_tilt_uneven"])
def test_exports_of_real_series_are_valid(formats, tmp_path, kind, folder):
    export(findings_of(formats / folder), tmp_path / f"a.{kind}.dcm")
    assert dciodvfy_errors(tmp_path / f"a.{kind}.dcm", IODS[kind]) == []


@each_kind
def test_the_patient_and_study_are_copied_and_the_series_is_new(tmp_path, kind):
    image = make_series(tmp_path / "ct", AccessionNumber="A17")[0]
    first, second = (export(findings_of(tmp_path / "ct"), tmp_path / f"a.{kind}.dcm") for _ in "12")
    for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "StudyDate", "AccessionNumber"):
        assert first[keyword].value == image[keyword].value
    assert kind == "sr" or first.FrameOfReferenceUID == image.FrameOfReferenceUID
    for keyword in ("SeriesInstanceUID", "SOPInstanceUID"):
        assert len({dataset[keyword].value for dataset in (image, first, second)}) == 3
    assert "REVIEW" not in first.SeriesDescription


@each_kind
@pytest.mark.parametrize(
    ("encoding", "patient", "roi", "written_in"),
    [
        ("ISO_IR 100", "Müller^Jörg", "Hígado", "ISO_IR 100"),
        ("ISO_IR 100", "Müller^Jörg", "肝臓", "ISO_IR 192"),
        ("ISO_IR 144", "Иванов^Иван", "Liver", "ISO_IR 192"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎", "Liver", "ISO_IR 192"),
    ],
)
def test_names_in_any_script_survive(tmp_path, kind, encoding, patient, roi, written_in):
    make_series(tmp_path / "ct", SpecificCharacterSet=encoding, PatientName=patient)
    written = export(findings_of(tmp_path / "ct"), tmp_path / f"a.{kind}.dcm", roi=roi)
    assert (str(written.PatientName), written.SpecificCharacterSet) == (patient, written_in)
    assert roi in names_in(written)


@each_kind
def test_malformed_values_are_copied_without_a_warning(tmp_path, kind, recwarn):
    bad = {"StudyInstanceUID": "1.02.abc", "SeriesInstanceUID": "1.03", "StudyID": "x" * 20}
    images = make_series(tmp_path / "first", **bad)
    for number, image in enumerate(images):
        image.SOPInstanceUID = f"1.04.{number}"
    findings = findings_of(save_images(images, tmp_path / "ct"))
    recwarn.clear()
    written = export(findings, tmp_path / f"a.{kind}.dcm")
    assert not recwarn.list
    assert written.StudyInstanceUID == "1.02.abc"


def test_a_scan_that_is_not_dicom_is_refused(cli, scan_file, tmp_path):
    done = cli("segment", scan_file, "-o", tmp_path / "a.nii.gz", "-o", tmp_path / "a.seg.dcm")
    assert (done.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert "is not DICOM" in done.stderr


@pytest.mark.parametrize(
    "keyword", ["StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"]
)
def test_an_erased_uid_is_refused_by_name(tmp_path, keyword):
    make_series(tmp_path, **{keyword: ""})
    with pytest.raises(HeparError, match=f"has no {keyword[:5]}"):
        check_exportable(hepar.load(tmp_path), ExportOptions())


@pytest.mark.parametrize("name", ["", "  ", "a\\b", "a\nb", "x" * 65, "\udce9"])
def test_a_name_that_dicom_cannot_hold_is_refused(tmp_path, name):
    make_series(tmp_path)
    with pytest.raises(HeparError, match="cannot hold the ROI name"):
        check_exportable(hepar.load(tmp_path), ExportOptions(roi=name))
