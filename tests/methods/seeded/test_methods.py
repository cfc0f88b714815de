import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage
from support.batches import read_rows
from support.geometry import ORDERS, dice, stored_as
from support.series import ct_images, save_images

import hepar
from hepar.errors import InputError, OutputError
from hepar.outputs import write_volume
from hepar.resample import resample, respaced
from hepar.volume import Volume

METHODS = ("chan-vese", "level-set", "graph-cut")


@pytest.fixture(scope="module")
def cut():
    return hepar.Segmenter("graph-cut")


def changed(volume, array):
    return Volume(array, volume.affine)


def ball(volume, centre_mm, radius_mm):
    points = volume.grid.to_mm(np.indices(volume.shape).reshape(3, -1).T)
    return (np.linalg.norm(points - centre_mm, axis=1) < radius_mm).reshape(volume.shape)


@pytest.mark.parametrize("method", METHODS)
def test_improves_on_the_seed_alike_in_any_order_and_thread(method, abdomen):
    scan, liver = abdomen
    with ThreadPoolExecutor(2) as pool:
        result, turned = pool.map(hepar.Segmenter(method), [scan, stored_as(scan, ORDERS[29])])
    assert (result.status, result.model) == ("ok", None)
    assert dice(result.mask, liver) > max(0.95, dice(result.map("seed").array > 0.5, liver) + 0.03)
    assert np.array_equal(turned.mask.on_grid(scan.grid), result.mask)


def test_clipping_changes_nothing(cut, abdomen):
    scan = abdomen[0]
    assert np.array_equal(cut(changed(scan, scan.array.clip(-160, 240))).mask, cut(scan).mask)


@pytest.mark.parametrize("shift_hu", [-85, 80])
def test_the_level_is_the_livers_own(cut, abdomen, shift_hu):
    scan, liver = abdomen
    result = cut(changed(scan, scan.array + shift_hu * liver.array.astype(np.int16)))
    assert dice(result.mask, liver) > 0.93


def test_a_liver_on_the_left_is_found_and_flagged(cut, abdomen):
    scan, liver = (changed(volume, volume.array[::-1]) for volume in abdomen)
    result = cut(scan)
    assert result.flags == ["orientation_suspect"] and dice(result.mask, liver) > 0.95


def test_a_scan_that_ends_in_the_liver_is_flagged(cut, abdomen):
    scan, liver = (volume.cropped(np.s_[:, :, 35:]) for volume in abdomen)
    result = cut(scan)
    assert result.flags == ["cut_off"] and dice(result.mask, liver) > 0.95


def test_air_and_a_limb_hold_no_liver(cut, abdomen):
    scan = abdomen[0]
    for hu in (np.full(scan.shape, -1000), np.where(ball(scan, (0, 0, 0), 90), 55, -1000)):
        assert cut(changed(scan, hu)).status == "no_liver"


def test_a_small_mark_chooses_the_organ(cut, abdomen):
    scan, liver = abdomen
    in_liver = cut(scan, initial=changed(scan, ball(scan, (90, -30, 20), 5)))
    in_spleen = cut(scan, initial=changed(scan, ball(scan, (-104, -42, 22), 5)))
    assert dice(in_liver.mask, liver) > 0.95
    assert dice(in_spleen.mask, liver) == 0 and 100 < in_spleen.volume_ml < 350


def test_one_fine_voxel_is_mark_enough(cut, abdomen):
    slab = abdomen[0].cropped(np.s_[:, :, 30:42])
    grid = respaced(slab.grid, (0.5, 3, 4))
    scan, dot = resample(slab, grid), np.zeros(grid.shape, np.uint8)
    volumes_ml = []
    for column in (150, 151):
        dot[:, 55, 6] = np.arange(len(dot)) == column
        volumes_ml.append(cut(scan, initial=changed(scan, dot)).volume_ml)
    assert volumes_ml == pytest.approx([abdomen[1].array[:, :, 30:42].sum() * 0.036] * 2, rel=0.08)


@pytest.mark.parametrize("method", METHODS)
def test_a_rough_outline_is_the_seed_and_is_corrected(method, abdomen):
    scan, liver = abdomen
    rough = np.roll(liver.array, (2, -2), (0, 1))
    result = hepar.segment(scan, method, initial=stored_as(changed(scan, rough), ORDERS[13]))
    assert dice(result.map("seed").array > 0.5, rough) > 0.98
    assert dice(rough, liver) < 0.91 and dice(result.mask, liver) > 0.95


def test_an_outline_keeps_a_tumour_that_the_rules_leave_out(cut, abdomen):
    scan, liver = abdomen
    tumour = ball(scan, (125, 0, 10), 40) & (liver.array > 0)
    scan = changed(scan, np.where(tumour, 30, scan.array))
    deep = tumour & ndimage.binary_erosion(liver.array, iterations=4)
    assert cut(scan).mask.array[deep].mean() < 0.5
    assert cut(scan, initial=liver).mask.array[deep].mean() > 0.99


def test_refuses_an_initial_mask_that_cannot_be_a_start(cut, abdomen):
    scan, liver = abdomen
    for mask, cause in (
        (scan.blank(np.uint8), "is empty"),
        (changed(scan, ball(scan, (170, 130, 0), 8)), "only fat or air"),
        (changed(scan, np.ones(scan.shape)), "far larger"),
        (liver.cropped(np.s_[1:, :, :]), "another grid"),
        (liver.array, "no voxel size"),
    ):
        with pytest.raises(InputError, match=cause):
            cut(scan, initial=mask)


def test_never_saves_over_the_initial_mask(cut, abdomen, tmp_path):
    write_volume(abdomen[1], tmp_path / "start.nii")
    result = cut(abdomen[0], initial=tmp_path / "start.nii")
    for save in (result.save, result.save_probability):
        with pytest.raises(OutputError, match="is an input"):
            save(tmp_path / "start.nii")


@pytest.mark.parametrize(
    ("method", "settings", "cause"),
    [
        ("chan-vese", {"curvature": 1}, "no setting 'curvature'"),
        ("chan-vese", {"iterations": 0}, "iterations from 1"),
        ("level-set", {"curvature": "high"}, "look like 0.2"),
        ("graph-cut", {"Spacing-mm": "0.1"}, "spacing_mm from 1.5"),
    ],
)
def test_refuses_wrong_settings(method, settings, cause):
    with pytest.raises(InputError, match=cause):
        hepar.Segmenter(method, settings=settings)


def test_needs_no_model_for_any_output_and_starts_from_its_own_contours(cli, abdomen, tmp_path):
    folder = save_images(ct_images(abdomen[0]), tmp_path / "ct")
    names = ("a.seg.dcm", "a.rtstruct.dcm", "a.sr.dcm", "a.html")
    outputs = [word for name in names for word in ("-o", tmp_path / name)]
    run = cli("segment", folder, "--method", "graph-cut", *outputs, "--roi", "Hepar", "--json")
    assert json.loads(run.stdout)["model"] is None
    page = (tmp_path / "a.html").read_text()
    assert "graph-cut" in page and "Model hash" not in page
    again = hepar.segment(folder, "graph-cut", initial=tmp_path / "a.rtstruct.dcm", roi="Hepar")
    assert dice(again.mask.on_grid(abdomen[1].grid), abdomen[1]) > 0.95


def test_a_batch_leaves_the_model_blank(cli, scan_file, tmp_path):
    assert cli("batch", scan_file.parent, "-o", tmp_path, "--method", "graph-cut").exit_code == 0
    (row,) = read_rows(tmp_path)
    assert (row["status"], row["method"], row["model"]) == ("ok", "graph-cut", "")


@pytest.mark.parametrize("method", METHODS)
def test_a_real_scan(method, data):
    result = hepar.segment(data / "val/images/lits_041.nii.gz", method)
    assert dice(result.mask, hepar.load_mask(data / "val/labels/lits_041.nii.gz")) > 0.92


def test_real_limbs_hold_no_liver(cut, data):
    assert {cut(path).status for path in (data / "no_liver/images").iterdir()} == {"no_liver"}


def test_a_left_lobe_beyond_a_neck_is_kept(cut, segmenter, data):
    scan = hepar.load(data / "unlabelled/images/planning.nii.gz")
    assert dice(cut(scan).mask, segmenter(scan).mask) > 0.9
