import json
import subprocess
import sys

import nibabel
import numpy as np
import pytest
from support.geometry import dice

import hepar
from hepar.outputs import write_volume
from hepar.volume import Volume


def test_writes_masks_and_prints_one_object(cli, scan_file, abdomen, tmp_path):
    outputs = ["-o", tmp_path / "a.nii.gz", "-o", tmp_path / "B.NII"]
    run = cli("segment", scan_file, *outputs, "--probability", tmp_path / "p.nii", "--json")
    fields = json.loads(run.stdout)
    assert run.exit_code == 0
    assert fields.keys() >= {
        "status",
        "flags",
        "volume_ml",
        "mean_hu",
        "method",
        "model",
        "seconds",
    }
    mask = nibabel.load(tmp_path / "a.nii.gz")
    assert np.array_equal(mask.affine, nibabel.load(scan_file).affine)
    assert dice(mask.dataobj, abdomen[1]) > 0.9
    assert np.array_equal(hepar.load(tmp_path / "B.NII"), mask.dataobj)
    assert np.array_equal(hepar.load(tmp_path / "p.nii").array > 0.5, mask.dataobj)
    assert fields["volume_ml"] == pytest.approx(mask.get_fdata().sum() * 0.036, abs=0.01)


def test_no_liver_is_status_3_with_an_empty_mask(cli, tmp_path):
    write_volume(Volume(np.full((9, 9, 9), -1000, np.int16), np.eye(4)), tmp_path / "air.nii")
    run = cli(
        "segment",
        tmp_path / "air.nii",
        "-o",
        tmp_path / "out.nii",
        "--json",
        "--map",
        f"coarse={tmp_path / 'map.nii'}",
    )
    assert (run.exit_code, json.loads(run.stdout)["status"]) == (3, "no_liver")
    assert "Did not write" in run.stderr
    assert not hepar.load(tmp_path / "out.nii").array.any()


@pytest.mark.parametrize("name", ["missing.nii", "junk.nii.gz", "junk.zip", "junk.txt", "empty"])
def test_a_refusal_is_short_and_writes_nothing(cli, tmp_path, name):
    (tmp_path / "empty").mkdir()
    if name.startswith("junk"):
        (tmp_path / name).write_bytes(b"junk" * 200)
    before = set(tmp_path.iterdir())
    run = cli("segment", tmp_path / name, "-o", tmp_path / "out.nii.gz")
    assert (run.exit_code, run.stdout) == (1, "")
    assert name in run.stderr and len(run.stderr.splitlines()) <= 2
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(("name", "cause"), [("a/b.nii", "no folder"), ("b.txt", "the format")])
def test_a_bad_destination_is_refused_before_the_scan_is_read(cli, tmp_path, name, cause):
    run = cli("segment", tmp_path / "missing.nii", "-o", tmp_path / name)
    assert run.exit_code == 1 and cause in run.stderr


def test_never_writes_over_an_input(cli, scan_file, abdomen, tmp_path):
    edited = tmp_path / "edited.nii"
    write_volume(abdomen[1], edited)
    start = ["--method", "graph-cut", "--initial", edited]
    for words in (
        ["-o", scan_file],
        ["--mask", edited, "-o", edited],
        [*start, "-o", edited],
        [*start, "-o", tmp_path / "a.nii", "--map", f"seed={edited}"],
    ):
        run = cli("segment", scan_file, *words)
        assert run.exit_code == 1 and "is an input" in run.stderr


def test_settings_and_an_initial_label_reach_the_method(cli, scan_file, abdomen, tmp_path):
    liver = abdomen[1]
    labels = np.where(liver.array, 5, 3 * (abdomen[0].array > 0)).astype(np.uint8)
    write_volume(Volume(labels, liver.affine), tmp_path / "organs.nii")
    words = ["segment", scan_file, "--method", "level-set", "-o", tmp_path / "a.nii", "--json"]
    words += ["--initial", tmp_path / "organs.nii", "--labels", "5"]
    run = cli(*words, "--set", "curvature=10", "--map", f"Seed={tmp_path / 'x=1.nrrd'}")
    assert dice(hepar.load(tmp_path / "x=1.nrrd").array > 0.5, liver) > 0.98
    assert json.loads(run.stdout)["volume_ml"] < json.loads(cli(*words).stdout)["volume_ml"] - 50


@pytest.mark.parametrize(
    ("choice", "cause"), [("x=m.nii", "from: coarse"), ("coarse=m.png", ".mha")]
)
def test_a_wrong_map_writes_nothing(cli, scan_file, tmp_path, monkeypatch, choice, cause):
    monkeypatch.chdir(tmp_path)
    run = cli("segment", scan_file, "-o", "a.nii", "--map", choice)
    assert run.exit_code == 1 and cause in run.stderr and not any(tmp_path.iterdir())


def test_a_cut_off_volume_is_a_lower_bound(cli, abdomen, tmp_path):
    for volume, name in zip(abdomen, ("scan.nii", "mask.nii"), strict=True):
        write_volume(volume.cropped(np.s_[:, :, 35:]), tmp_path / name)
    run = cli(
        "segment", tmp_path / "scan.nii", "--mask", tmp_path / "mask.nii", "-o", tmp_path / "o.nii"
    )
    assert run.exit_code == 0 and "at least" in run.stdout and "cut_off" in run.stdout


def test_wrong_usage_is_status_2(cli, scan_file):
    assert cli("segment", scan_file).exit_code == 2
    for words in (
        ["--method", "magic"],
        ["--map", "coarse"],
        ["--map", "coarse=a.nii"],
        ["--mask", "m.nii", "--initial", "m.nii"],
    ):
        assert cli("segment", scan_file, "-o", "a.nii", *words).exit_code == 2


def test_the_demo_says_that_it_is_synthetic(cli, tmp_path):
    run = cli("demo", "-o", tmp_path / "demo", "--json")
    assert run.exit_code == 0 and "synthetic" in run.stderr
    files = (tmp_path / "demo" / f"synthetic_{name}.nii.gz" for name in ("liver", "reference"))
    assert json.loads(run.stdout)["dice"] == pytest.approx(dice(*map(hepar.load, files)))


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hepar", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "segment" in run.stdout and "numpy" not in run.stderr and "rich" not in run.stderr
