import highdicom
import pytest
from support.exports import LIVER_HU, export, findings_of, make_series, run_tool, shape_mask


def measurements(path):
    (group,) = highdicom.sr.srread(path).content.get_image_measurement_groups()
    return {measurement.name.meaning: measurement for measurement in group.get_measurements()}


@pytest.mark.parametrize("layout", ["supine", "tilted", "enhanced"])
def test_it_holds_the_volume_and_the_mean_attenuation(tmp_path, layout):
    make_series(tmp_path / "ct", layout)
    written = export(findings_of(tmp_path / "ct"), tmp_path / "a.sr.dcm")
    volume, attenuation = measurements(tmp_path / "a.sr.dcm").values()
    voxel_ml = 1.5 * 1.25 * 2.5 * (0.96 if layout == "tilted" else 1) / 1000
    assert written.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    assert volume.value == pytest.approx(shape_mask().sum() * voxel_ml, abs=0.01)
    assert (volume.unit.value, volume.derivation) == ("ml", None)
    assert (attenuation.value, attenuation.unit.value) == (LIVER_HU, "[hnsf'U]")
    assert attenuation.derivation.meaning == "Mean"


def test_a_cut_off_volume_is_a_minimum(tmp_path):
    make_series(tmp_path / "ct")
    export(findings_of(tmp_path / "ct", flags=["cut_off"]), tmp_path / "a.sr.dcm")
    assert measurements(tmp_path / "a.sr.dcm")["Volume"].derivation.meaning == "Minimum"


def test_it_refers_only_to_the_scan_and_lists_all_that_as_evidence(tmp_path):
    images = make_series(tmp_path / "ct")
    written = export(findings_of(tmp_path / "ct"), tmp_path / "a.sr.dcm")
    with_liver = {i.SOPInstanceUID for k, i in enumerate(images) if shape_mask()[:, :, k].any()}
    for (part,) in written.CurrentRequestedProcedureEvidenceSequence, written.ContentSequence[-1:]:
        uids = {e.value for e in part.iterall() if e.keyword == "ReferencedSOPInstanceUID"}
        assert uids == with_liver


@pytest.mark.parametrize("layout", ["supine", "enhanced"])
def test_dcmtk_reads_it_without_complaint(tmp_path, layout):
    make_series(tmp_path / "ct", layout)
    export(findings_of(tmp_path / "ct"), tmp_path / "a.sr.dcm")
    lines = run_tool("dsrdump", tmp_path / "a.sr.dcm").splitlines()
    assert any('"Volume"' in line for line in lines)
    assert [line for line in lines if line.startswith(("E:", "F:"))] == []
