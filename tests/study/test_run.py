"""Studies of cubes with a stand-in method, so that every number can be worked out by hand."""

import json
import shutil
from statistics import fmean, stdev

import pytest
from scipy import stats
from support.batches import block_scan, put
from support.studies import read_csv, stored

from hepar.io.lock import exclusive
from hepar.methods.modelfile import read_model

DATA = '[data]\ndatasets = "set"\nfolds = 2\n'
PEOPLE = [(6, 7), (8,), (9,), (10,), (11,)]


def arm(name, depth, more=""):
    return f'[[arm]]\nname = "{name}"\nmethod = "context"\nset.depth = {depth}\n{more}\n'


def dices(lost):
    """Each person's mean Dice, where a cube loses some slices."""
    return [fmean(2 * max(s - lost, 0) / (s + max(s - lost, 0)) for s in p) for p in PEOPLE]


@pytest.fixture(autouse=True)
def stand_in(trainings, cubes, monkeypatch):
    monkeypatch.setattr("hepar.study.page.chart", lambda *_: "data:,")


def test_each_scan_is_scored_once_by_a_model_that_never_saw_its_person(study, trainings, out):
    assert study("seed = 4\nminutes = 2\n" + DATA + arm("a", 2)).exit_code == 0
    rows = read_csv(out / "scans.csv")
    assert sorted(row["scan"] for row in rows) == sorted(f"c{side}" for side in range(6, 12))
    record = json.loads((out / "study.json").read_text())
    for fold, (options, names) in enumerate(trainings, 1):
        tested = [row for row in rows if row["fold"] == str(fold)]
        assert sorted(names + [row["scan"] for row in tested]) == [row["scan"] for row in rows]
        assert ("c6" in names) == ("c7" in names) and (options.seed, options.minutes) == (4, 2)
        notes = record["arms"][0]["models"][fold - 1]
        model = read_model(out / notes["file"], "context")
        assert {row["model"] for row in tested} == {notes["sha256"]} == {model.sha256}
        assert [scan["scan"] for scan in record["folds"][fold - 1]["train"]] == names
    assert trainings[0][0].scans == trainings[1][0].scans
    assert record["format_version"] == 1 and record["environments"][0]["threads"] == 1
    assert not (out / ".hepar-study" / "work").exists()


def test_the_summary_is_over_people(study, out):
    published = "[published.b]\ndice = [0.9, 0.01]"
    study(DATA + arm("a", 2) + arm("b", 4, 'maps = ["appearance", "round4"]') + published)
    (row,) = read_csv(out / "summary.csv", row="b", metric="dice", reference="a")
    test = stats.ttest_rel(dices(3), dices(1))
    expected = {
        "scans": 6,
        "n": 5,
        "mean": fmean(dices(3)),
        "sd": stdev(dices(3)),
        "ci_low": stats.ttest_1samp(dices(3), 0).confidence_interval().low,
        "difference_ci_high": test.confidence_interval().high,
        "p_t": test.pvalue,
        "p_wilcoxon": 2 / 2**5,
        "published": 0.9,
        "published_sd": 0.01,
    }
    assert {key: float(row[key]) for key in expected} == pytest.approx(expected)
    means = {r["row"]: float(r["mean"]) for r in read_csv(out / "summary.csv", metric="dice")}
    assert means["b:appearance"] == 1 and means["b:round4"] == means["b"]
    assert read_csv(out / "summary.csv", row="a", metric="training_seconds")[0]["n"] == "2"


def test_an_empty_result_counts_and_its_missing_distances_are_told(study, out):
    assert study(DATA + arm("a", 9, 'maps = "appearance"')).exit_code == 0
    empty = read_csv(out / "scans.csv", status="empty")
    assert [(row["scan"], row["dice"]) for row in empty] == [(f"c{n}", "0.0") for n in (6, 7, 8)]
    dice, asd = (read_csv(out / "summary.csv", row="a", metric=m)[0] for m in ("dice", "asd_mm"))
    assert float(dice["mean"]) == pytest.approx(fmean(dices(8)))
    assert (dice["scans_without_value"], asd["scans_without_value"]) == ("0", "3")
    page = (out / "report.html").read_text()
    assert "3 of 6 empty" in page and "3 of 6 scans" in page


def test_a_rerun_does_only_what_is_new(study, trainings, out, cubes, tmp_path):
    first = DATA + arm("a", 2)
    study(first)
    before, table = stored(out), (out / "summary.csv").read_text()
    shutil.copytree(cubes, tmp_path / "moved" / "set")
    assert "(2 already done)" in study(first, "--data", tmp_path / "moved").stdout
    assert stored(out) == before and (out / "summary.csv").read_text() == table

    swept = '[[arm]]\nmethod = "context"\nsweep = { depth = [2, 3], seed = [0, 1] }\n'
    assert "8 ok, 0 failed (2 already done)" in study(first + swept).stdout
    assert len(trainings) == 8 and before.items() <= stored(out).items()
    assert len(read_csv(out / "scans.csv", row="context depth=2 seed=0", status="ok")) == 6

    seconds = [row["evaluation_seconds"] for row in read_csv(out / "scans.csv", row="a")]
    study(DATA + arm("a", 2, 'maps = "appearance"'))
    assert len(trainings) == 8 and len(read_csv(out / "scans.csv", dice="1.0")) == 6
    assert seconds == [row["evaluation_seconds"] for row in read_csv(out / "scans.csv", row="a")]


def test_a_killed_training_keeps_its_folder_when_the_scans_are_copied(
    study, trainings, cubes, tmp_path, monkeypatch
):
    def kill(method, cases, model, options, report):
        folders.append(options.work)
        raise KeyboardInterrupt

    folders = []
    with monkeypatch.context() as patch:
        patch.setattr("hepar.study.job.train", kill)
        assert study(DATA + arm("a", 2)).exit_code
    shutil.copytree(cubes.rename(tmp_path / "old"), cubes, copy_function=shutil.copyfile)
    assert study(DATA + arm("a", 2)).exit_code == 0
    assert [trainings[0][0].work] == folders


def test_what_is_stale_or_damaged_is_redone(study, trainings, out, cubes):
    study(DATA + arm("a", 2))
    study("minutes = 1\n" + DATA + arm("a", 2))
    assert len(trainings) == 4
    put(cubes / "images" / "c9.nii", block_scan(12))
    study(DATA + arm("a", 2))
    assert len(trainings) == 5 and "c9" in trainings[-1][1]
    assert round(float(read_csv(out / "scans.csv", scan="c9")[0]["result_ml"])) == 11 * 12 * 12 / 8
    table = [row["dice"] for row in read_csv(out / "scans.csv")]
    for path in out.rglob("*.npz"):
        path.write_bytes(path.read_bytes()[:100])
    assert study(DATA + arm("a", 2)).exit_code == 0 and len(trainings) == 5
    assert [row["dice"] for row in read_csv(out / "scans.csv")] == table


def test_results_never_outlive_a_model_that_is_trained_again(study, out):
    study(DATA + arm("a", 2))
    shutil.rmtree(out / "models")
    study(DATA + arm("a", 2, 'maps = "appearance"'))
    hashes = {read_model(path, "context").sha256 for path in out.glob("models/*")}
    assert {row["model"] for row in read_csv(out / "scans.csv")} == hashes


def test_failures_are_named_while_the_rest_goes_on(study, out, cubes):
    (cubes / "images" / "c8.nii").write_bytes(b"not a scan")
    result = study(DATA + arm("bad", 2, "set.rate = 1") + arm("good", 2))
    assert result.exit_code == 1
    assert "Failed: bad, fold 1: Unexpected ZeroDivisionError: no rate" in result.stderr
    assert len(read_csv(out / "scans.csv", row="bad", status="failed")) == 6
    (failed,) = read_csv(out / "scans.csv", row="good", status="failed")
    assert "c8.nii" in failed["error"] and "1 of 6 failed" in (out / "report.html").read_text()


def test_chosen_arms_run_alone(study, trainings, out):
    assert study(DATA + arm("a", 2) + arm("b", 3), "--arm", "B*").exit_code == 0
    assert len(trainings) == 2 and len(read_csv(out / "scans.csv", status="not_run")) == 6


def test_fixed_splits_report_each_set_and_all(study, trainings, out, cubes, tmp_path):
    for name, sides in (("near", (8, 9)), ("far", (10,))):
        for kind in ("images", "labels"):
            (tmp_path / name / kind).mkdir(parents=True)
            for side in sides:
                shutil.move(cubes / kind / f"c{side}.nii", tmp_path / name / kind)
    data = '[data]\ntrain = "set"\ntest = { here = "near", there = "far" }\nexclude = "c11"\n'
    study(data + arm("a", 2))
    assert [names for _, names in trainings] == [["c6", "c7"]]
    means = {row["set"]: float(row["mean"]) for row in read_csv(out / "summary.csv", metric="dice")}
    own = dices(1)
    assert means == pytest.approx(
        {"all": fmean(own[1:4]), "here": fmean(own[1:3]), "there": own[3]}
    )


def test_the_folder_is_guarded(study, out):
    text = DATA + arm("a", 2)
    out.mkdir()
    (out / "summary.csv").write_text("mine")
    assert "would replace" in study(text).stderr and (out / "summary.csv").read_text() == "mine"
    (out / "summary.csv").unlink()
    study(text)
    with exclusive(out / ".hepar-study" / "lock", out, "test"):
        assert "Another study is writing" in study(text).stderr
    (out / ".hepar-study" / "folder.json").write_text('{"format_version": 2}')
    assert "newer hepar" in study(text).stderr


def test_a_scheduler_gives_the_same_scores(study, trainings, out):
    distributed = pytest.importorskip("distributed")
    web = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=web,
    ) as cluster:
        text = DATA + arm("a", 2) + arm("bad", 2, "set.rate = 1")
        result = study(text, "--scheduler", cluster.scheduler_address)
    assert "2 ok, 2 failed" in result.stdout and len(trainings) == 2
    mean = read_csv(out / "summary.csv", row="a", metric="dice")[0]["mean"]
    assert float(mean) == pytest.approx(fmean(dices(1)))
