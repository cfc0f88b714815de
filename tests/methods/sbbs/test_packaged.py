import tracemalloc

import numpy as np
import pytest
from support.geometry import ORDERS, dice, stored_as
from support.sbbs import agreements

import hepar
from hepar import errors
from hepar.errors import MissingExtraError, ModelError
from hepar.methods.cascade.method import PACKAGED_MODEL as CASCADE
from hepar.methods.modelfile import read_model, write_model
from hepar.methods.sbbs.method import PACKAGED_MODEL, load
from hepar.volume import Volume


@pytest.fixture(scope="module")
def sbbs():
    return hepar.Segmenter("sbbs", threads=1)


@pytest.fixture(scope="module")
def result(sbbs, abdomen):
    return sbbs(abdomen[0])


def test_the_command_outlines_the_phantom_and_saves_its_maps(cli, scan_file, abdomen, tmp_path):
    names = ("interior", "boundary", "fused")
    maps = [f"--map={name}={tmp_path / name}.nii" for name in names]
    run = cli("segment", scan_file, "--method", "sbbs", "-o", tmp_path / "liver.nii", *maps)
    assert run.exit_code == 0 and dice(hepar.load(tmp_path / "liver.nii"), abdomen[1]) > 0.9
    interior, boundary, fused = (hepar.load(tmp_path / f"{name}.nii").array for name in names)
    assert np.allclose(interior + boundary, fused, atol=1e-5)
    assert interior.sum() > boundary.sum() > 0.05 * interior.sum()


def test_threads_and_the_voxel_order_change_no_voxel(result, abdomen):
    mask = hepar.segment(stored_as(abdomen[0], ORDERS[29]), "sbbs", threads=2).mask
    np.testing.assert_array_equal(mask.on_grid(result.mask.grid), result.mask)


@pytest.mark.parametrize("kept", [slice(40, None), slice(None, 40)])
def test_a_scan_may_end_inside_the_liver(sbbs, abdomen, kept):
    scan, liver = (volume.cropped((slice(None), slice(None), kept)) for volume in abdomen)
    result = sbbs(scan)
    assert dice(result.mask, liver) > 0.85 and "cut_off" in result.flags


@pytest.mark.parametrize("shape", [(40, 40, 30), (2, 2, 2)])
@pytest.mark.parametrize("hu", [-1000, 0, np.nan])
def test_a_blank_scan_has_no_liver(sbbs, shape, hu):
    assert sbbs(Volume(np.full(shape, hu), np.diag([4, 4, 4, 1]))).status == "no_liver"


def test_memory_stays_near_that_of_the_working_image(sbbs, abdomen, result):
    tracemalloc.start()
    sbbs(abdomen[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * result.working_maps.image.array.nbytes


def test_real_scans(sbbs, data):
    result = sbbs(data / "val/images/lits_041.nii.gz")
    assert dice(result.mask, hepar.load_mask(data / "val/labels/lits_041.nii.gz")) > 0.94
    assert sbbs(data / "no_liver/images/sarcoma_43.nii.gz").status == "no_liver"


def test_the_fast_way_agrees_with_the_plain_one(data):
    scan = hepar.load(data / "train/images/lits_001.nii.gz").upright()
    assert min(agreements(load(None, 1, "cpu"), scan.cropped(np.s_[8:20, :, :]))) > 0.98


@pytest.mark.parametrize(
    "damage", [{"supervoxel": 0}, {"threshold": 0}, {"patch": 15}, {"colour": 1}, None]
)
def test_a_damaged_model_is_refused(tmp_path, damage):
    file = read_model(PACKAGED_MODEL, "sbbs")
    parts = file.parts if damage else {}
    write_model(tmp_path / "m", "sbbs", file.settings | (damage or {}), {}, parts)
    with pytest.raises(ModelError, match="damaged"):
        hepar.Segmenter("sbbs", tmp_path / "m")


def test_a_wrong_model_or_install_is_named(monkeypatch):
    with pytest.raises(ModelError, match="a model for cascade"):
        hepar.Segmenter("sbbs", CASCADE)
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match=r"\[methods\]"):
        hepar.Segmenter("sbbs")


def test_a_water_phantom_has_no_liver(sbbs):
    y, x, _ = np.indices((80, 80, 30)) - 40
    water = np.where(np.hypot(y, x) < 28, np.random.default_rng(0).normal(0, 8, y.shape), -1000)
    assert sbbs(Volume(water, np.diag([4, 4, 4, 1]))).status == "no_liver"
