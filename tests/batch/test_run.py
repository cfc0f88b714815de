import errno
import json
import os
import re
import shutil
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image
from support.batches import block_scan, put, read_rows, write_times
from support.series import ct_images, save_images

import hepar
from hepar.batch import segment_all
from hepar.batch.folder import locked
from hepar.errors import OutputError
from hepar.volume import Volume

pytestmark = pytest.mark.usefixtures("method")


def masks(batch):
    return {row["scan"]: row["mask"] for row in batch.rows}


def test_a_row_and_a_mask_for_each_scan(cli, scans, out, method):
    put(scans / "a.nii.gz")
    put(scans / "deep" / "a.nrrd", block_scan(10))
    put(scans / "air.nii", block_scan(0))
    (scans / "broken.nii.gz").write_bytes(b"not a scan")
    result = cli("batch", scans, "-o", out)
    rows = {row["scan"]: row for row in read_rows(out)}
    assert result.exit_code == 1
    assert "4 scans" in result.stdout and "1 failed" in result.stdout
    assert "broken.nii.gz" in result.stderr
    assert (rows["broken.nii.gz"]["status"], rows["broken.nii.gz"]["mask"]) == ("failed", "")
    assert rows["broken.nii.gz"]["error"]
    assert rows["air.nii"]["status"] == "no_liver"
    for name, volume_ml in (("a.nii.gz", 64), ("deep/a.nrrd", 125), ("air.nii", 0)):
        assert float(rows[name]["volume_ml"]) == volume_ml
        assert hepar.load(out / rows[name]["mask"]).array.sum() == volume_ml * 8
    assert method.loads == 1
    (scans / "broken.nii.gz").unlink()
    assert cli("batch", scans, "-o", out).exit_code == 0


def test_names_never_collide_or_change(scans, out):
    put(scans / "b.nrrd", block_scan(2))
    assert masks(segment_all(scans, out)) == {"b.nrrd": "b.nii.gz"}
    for side, name in enumerate(("B.nii", "b.mha", "b.nii.gz", "x" * 240 + ".nii"), 3):
        put(scans / name, block_scan(side))
    batch = segment_all(scans, out)
    assert masks(batch)["b.nrrd"] == "b.nii.gz"
    assert len({mask.lower() for mask in masks(batch).values()}) == 5
    for scan, mask in masks(batch).items():
        assert np.array_equal(hepar.load(out / mask), hepar.load(scans / scan).array > 0)


def test_another_cohort_keeps_off_the_first_ones_masks(tmp_path, scans, out):
    segment_all(put(scans / "a.nii").parent, out)
    before = write_times(out)
    batch = segment_all(put(tmp_path / "other" / "a.nii", block_scan(3)).parent, out)
    assert masks(batch)["a.nii"] != "a.nii.gz"
    assert before.items() < write_times(out).items()


@pytest.mark.parametrize("where", [".", "masks", ".."])
def test_outputs_among_the_scans_are_never_inputs(scans, where):
    inputs = {put(scans / name) for name in ("a.nii.gz", "a_liver.nii.gz", "sub/b.nrrd")}
    before = {path: path.read_bytes() for path in inputs}
    first = segment_all(scans, scans / where, ["nii.gz", "nrrd"])
    second = segment_all(scans, scans / where)
    assert len(first.rows) == second.reused == 3 and not first.failed
    assert second.rows == first.rows
    assert {path: path.read_bytes() for path in inputs} == before


def test_another_batchs_outputs_are_not_scans(scans, out):
    put(scans / "a.nii")
    segment_all(scans, scans / "old")
    assert masks(segment_all(scans, out)) == {"a.nii": "a.nii.gz"}


def test_files_of_others_are_not_replaced(scans, out):
    put(scans / "a.nii")
    theirs = put(out / "a.nii.gz", block_scan(3)).read_bytes()
    (out / "results.csv").write_text("theirs")
    with pytest.raises(OutputError, match="would replace"):
        segment_all(scans, out)
    (out / "results.csv").unlink()
    assert not segment_all(scans, out).failed
    assert (out / "a.nii.gz").read_bytes() == theirs
    (out / "list.csv").write_text(f"scan\n{next(out.glob('a~*')).name}\n")
    with pytest.raises(OutputError, match="name of an output"):
        segment_all(out / "list.csv", out)


def test_a_rerun_does_what_is_missing_or_stale(scans, out, method):
    for name in "abc":
        put(scans / f"{name}.nii")
    first = segment_all(scans, out)
    assert segment_all(scans, out).rows == first.rows and method.runs == 3
    (out / "a.nii.gz").unlink()
    stat = (scans / "b.nii").stat()
    put(scans / "b.nii", block_scan(10))
    os.utime(scans / "b.nii", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    kept = write_times(out, "c.nii.gz")
    second = segment_all(scans, out)
    assert (second.reused, second.rows[1]["volume_ml"]) == (1, 125)
    assert (out / "a.nii.gz").exists() and write_times(out, "c.nii.gz") == kept
    method.model_hash = "second"
    third = segment_all(scans, out)
    assert third.reused == 0 and {row["model"] for row in third.rows} == {"second"}


def test_a_moved_cohort_keeps_its_results(tmp_path, scans, out):
    put(scans / "a.nii")
    segment_all(scans, out)
    moved = shutil.copytree(scans, tmp_path / "moved")
    batch = segment_all(moved, out.rename(tmp_path / "moved-out"))
    assert (batch.reused, masks(batch)) == (1, {"a.nii": "a.nii.gz"})


def test_the_data_of_a_detached_header_count(scans, out):
    (scans / "a.mhd").write_text(
        "ObjectType = Image\nNDims = 3\nDimSize = 24 24 24\nElementSpacing = 5 5 5\n"
        "ElementType = MET_SHORT\nElementDataFile = a.raw\n"
    )
    for side, reused in ((8, 0), (8, 1), (10, 0)):
        (scans / "a.raw").write_bytes(block_scan(side).array.tobytes())
        batch = segment_all(scans, out)
        assert [row["volume_ml"] for row in batch.rows] == [side**3 / 8]
        assert batch.reused == reused


def test_a_new_format_leaves_a_corrected_mask_alone(scans, out):
    put(scans / "a.nii")
    segment_all(scans, out)
    corrected = put(out / "a.nii.gz", block_scan(3)).read_bytes()
    segment_all(scans, out, ["STL", ".nii.gz"])
    assert (out / "a.stl").exists() and (out / "a.nii.gz").read_bytes() == corrected


def test_a_corrected_mask_outlives_a_stale_or_failed_scan(scans, out):
    for name in "abc":
        put(scans / f"{name}.nii.gz")
    segment_all(scans, out)
    (out / "a.nii.gz").write_bytes(b"corrected")
    untouched = (out / "c.nii.gz").read_bytes()
    for name in "ab":
        put(scans / f"{name}.nii.gz", block_scan(10))
    (scans / "c.nii.gz").write_bytes(b"junk")
    batch = segment_all(scans, out)
    assert [path.read_bytes() for path in batch.kept] == [b"corrected", untouched]
    assert [row["scan"] for row in batch.failed] == ["c.nii.gz"]
    assert (out / "a.nii.gz").read_bytes() == (out / "b.nii.gz").read_bytes()


def test_no_older_result_is_left_standing(scans, out):
    put(scans / "a.nii"), put(scans / "b.nii")
    segment_all(scans, out, ["nii.gz", "stl", "nrrd"])
    (scans / "a.nii").write_bytes(b"damaged")
    put(scans / "b.nii", block_scan(0))
    assert [r["status"] for r in segment_all(scans, out, ["nii.gz", "stl"]).rows] == [
        "failed",
        "no_liver",
    ]
    assert [path.name for path in out.glob("[ab].*")] == ["b.nii.gz"]
    assert not hepar.load(out / "b.nii.gz").array.any()
    assert segment_all(scans, out, ["nii.gz", "stl"]).reused == 1


def test_a_damaged_record_is_done_again(scans, out):
    put(scans / "a.nii")
    segment_all(scans, out)
    next(out.glob(".hepar-batch/scans/*.json")).write_text("[1")
    batch = segment_all(scans, out)
    assert batch.reused == 0 and not batch.failed


def test_a_newer_folder_is_refused(scans, out):
    put(scans / "a.nii")
    segment_all(scans, out)
    (out / ".hepar-batch" / "folder.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(OutputError, match="newer hepar"):
        segment_all(scans, out)


def test_a_full_disk_ends_the_run_and_a_rerun_goes_on(cli, scans, out, monkeypatch):
    for name in "abc":
        put(scans / f"{name}.nii")
    sync = os.fsync

    def fill_up(descriptor):
        if (out / "b.nii.gz").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        result = cli("batch", scans, "-o", out, "--threads", 1)
    assert result.exit_code == 1 and "is full" in result.stderr
    assert not list(out.rglob("*partial")) and not (out / "results.csv").exists()
    batch = segment_all(scans, out)
    assert batch.reused == 1 and not batch.failed


def test_an_unforeseen_error_fails_one_scan(scans, out, method, monkeypatch):
    put(scans / "a.nii"), put(scans / "b.nii", block_scan(0))
    predict = method.predict
    monkeypatch.setattr(method, "predict", lambda s: 1 / 0 if s.array.max() > 0 else predict(s))
    rows = segment_all(scans, out).rows
    assert "ZeroDivisionError" in rows[0]["error"] and rows[1]["status"] == "no_liver"


def test_a_second_run_is_kept_out(scans, out):
    put(scans / "a.nii")
    with locked(out), pytest.raises(OutputError, match="Another batch"):
        segment_all(scans, out)
    assert not segment_all(scans, out).failed


def test_workers_without_dask(scans, out, monkeypatch):
    monkeypatch.setattr("hepar.batch.run.find_spec", lambda _: None)
    for side in range(2, 8):
        put(scans / f"{side}.nii", block_scan(side))
    rows = segment_all(scans, out, workers=3).rows
    assert [row["volume_ml"] for row in rows] == pytest.approx(np.arange(2, 8) ** 3 / 8, abs=0.01)


def test_dicom_outputs_fail_only_for_other_scans(scans, out):
    put(scans / "a.nii")
    save_images(ct_images(block_scan()), scans / "b")
    rows = segment_all(scans, out, "rtstruct.dcm").rows
    assert rows[0]["status"] == "failed" and "DICOM" in rows[0]["error"]
    assert rows[1]["mask"] == "b.rtstruct.dcm" and (out / "b.rtstruct.dcm").exists()
    assert rows[1]["series_uid"] and rows[1]["study_date"]


def test_names_stay_text_and_doubtful_scans_come_first(scans, out, monkeypatch):
    monkeypatch.setattr(
        "hepar.segmenter.review",
        lambda scan, *_: (["thick_slices"] if scan.spacing_mm[2] > 5 else [], []),
    )
    put(scans / "=1+1 &amp; #é.nii")
    put(scans / "thick.nii", Volume(block_scan().array, np.diag([5.0, 5.0, 9.0, 1.0])))
    page = segment_all(scans, out).contact_sheet.read_text(encoding="utf-8")
    assert read_rows(out)[0]["scan"].startswith("'=")
    assert page.index("thick.nii") < page.index("=1+1 &amp;amp; #é.nii")
    links = [out / unquote(link) for link in re.findall(r'(?:src|href)="(\./[^"]*)"', page)]
    assert len(links) == 4 and all(link.is_file() for link in links)
    with Image.open(links[0]) as picture:
        assert picture.width > picture.height > 100


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ((), 1, "no scans"),
        (("--format", "jpg"), 2, "Expected formats"),
        (("--workers", 2, "--scheduler", "tcp://127.0.0.1:1"), 2, "not both"),
        (("--model", "missing.hepar", "--workers", 0), 2, "--workers"),
    ],
)
def test_refusals_write_nothing(cli, scans, out, words, status, message):
    result = cli("batch", scans, "-o", out, *words)
    assert result.exit_code == status and message in result.stderr
    assert not out.exists()
