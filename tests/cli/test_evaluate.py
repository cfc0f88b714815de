import json

import numpy as np
import pytest

from hepar.io.tables import read_table
from hepar.outputs import write_volume
from hepar.volume import Volume


def write_bar(path, length):
    path.parent.mkdir(exist_ok=True)
    array = np.zeros((12, 6, 6), np.uint8)
    array[1 : 1 + length, 1:5, 1:5] = 1
    write_volume(Volume(array, np.eye(4)), path)
    return path


def test_two_files(cli, tmp_path):
    files = write_bar(tmp_path / "a.nii", 6), write_bar(tmp_path / "b.nii", 10)
    fields = json.loads(cli("evaluate", *files, "--neighbours", 6, "--json").stdout)
    assert (fields["dice"], fields["rvd_percent"], fields["msd_mm"]) == (0.75, -40, 4)
    assert fields["neighbours"] == 6
    assert "0.7500" in cli("evaluate", *files).stdout


def test_an_undefined_metric_is_null(cli, tmp_path):
    files = write_bar(tmp_path / "a.nii", 0), write_bar(tmp_path / "b.nii", 10)
    assert json.loads(cli("evaluate", *files, "--json").stdout)["asd_mm"] is None
    assert "undefined" in cli("evaluate", *files).stdout


def test_two_folders(cli, tmp_path):
    results, references = tmp_path / "results", tmp_path / "references"
    write_bar(results / "A.nii.gz", 6), write_bar(references / "a.nii", 10)
    write_bar(results / "volume-1.nii", 10), write_bar(references / "segmentation-1.nii", 10)
    (results / "._A.nii.gz").touch()
    run = cli("evaluate", results, references, "--json", "--csv", tmp_path / "scores.csv")
    fields = json.loads(run.stdout)
    assert {row["case"]: row["dice"] for row in fields["cases"]} == {"A": 0.75, "volume-1": 1}
    assert (fields["mean"]["dice"], fields["sd"]["dice"]) == pytest.approx((0.875, 0.1767767))
    assert [row["dice"] for row in read_table(tmp_path / "scores.csv", ["dice"])] == ["0.75", "1.0"]
    assert "18 neighbours" in cli("evaluate", results, references).stdout

    write_bar(references / "lonely.nii", 3)
    run = cli("evaluate", results, references)
    assert run.exit_code == 1 and "lonely.nii" in run.stderr
