"""An RTSTRUCT or a SEG as the mask, on an export with several volumes."""

import json

import pytest
from support.series import ct_images, save_images

import hepar
from hepar.training.cache import Preparation, prepare
from hepar.training.dataset import Case
from hepar.volume import Volume


@pytest.fixture(scope="module")
def exam(abdomen, tmp_path_factory):
    """Structures drawn on a plain series, which lies beside a better one for the liver."""
    folder = tmp_path_factory.mktemp("exam")
    scan, mask = abdomen
    portal = ct_images(scan, SeriesDescription="Portal venous", SeriesNumber=3)
    shared = {name: portal[0][name].value for name in ("StudyInstanceUID", "FrameOfReferenceUID")}
    plain = ct_images(Volume(scan.array - 50, scan.affine), SeriesDescription="Native", **shared)
    save_images(portal, folder / "export" / "portal")
    drawn = hepar.from_mask(save_images(plain, folder / "export" / "plain"), mask)
    drawn.save(folder / "a.rtstruct.dcm", roi="Leber_final")
    drawn.save(folder / "a.seg.dcm")
    return folder, drawn


@pytest.mark.parametrize("name", ["a.rtstruct.dcm", "a.seg.dcm"])
def test_the_volume_that_a_structure_was_drawn_on_is_taken(cli, exam, tmp_path, name):
    folder, drawn = exam
    assert hepar.load(folder / "export").source.series_uid != drawn.scan.source.series_uid
    roi = ["--roi", "leber_final"] * ("rtstruct" in name)
    words = ["--mask", folder / name, *roi, "-o", tmp_path / "a.nii", "--json"]
    fields = json.loads(cli("segment", folder / "export", *words).stdout)
    assert fields["series_uid"] == drawn.scan.source.series_uid
    assert fields["mean_hu"] == pytest.approx(drawn.mean_hu, abs=0.01)


@pytest.mark.parametrize("with_scan", [False, True])
def test_a_seg_against_a_clinics_rtstruct(cli, exam, with_scan):
    folder = exam[0]
    scan = ["--scan", folder / "export"] * with_scan
    files = folder / "a.seg.dcm", folder / "a.rtstruct.dcm"
    run = cli("evaluate", *files, *scan, "--roi", "Leber_final", "--json")
    assert json.loads(run.stdout)["dice"] == 1


def test_training_reads_an_rtstruct(exam, tmp_path):
    folder, drawn = exam
    case = Case("a", "a", folder / "export", folder / "a.rtstruct.dcm")
    how = Preparation((-160, 240), (2, 1.5, 1.5), None, None, "Leber_final")
    voxels = prepare(case, how, tmp_path).voxels
    liver = voxels["liver"] > 127
    assert liver.sum() == drawn.mask.array.sum()
    assert voxels["hu"][liver].mean(dtype=float) == pytest.approx(drawn.mean_hu, abs=0.5)


def test_a_perfusion_map_is_refused_by_name(cli, formats, tmp_path):
    run = cli("segment", formats / "enhanced_ct_perfusion", "-o", tmp_path / "a.nii")
    assert run.exit_code == 1 and "map" in run.stderr
