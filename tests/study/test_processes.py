"""Real cross-validation on phantoms, in processes that are really killed."""

import json
import os
import signal
from importlib.util import find_spec

import pytest
from support.batches import processes
from support.geometry import dice
from support.programs import wait_for
from support.studies import QUICK_CONTEXT, add_case, read_csv, stored

import hepar

STUDY = f"""
[data]
datasets = "set"
folds = 3
[[arm]]
method = "context"
{QUICK_CONTEXT.replace("rounds = 2", "rounds = 5, tolerance = 0")}
[[figure]]
kind = "contours"
title = "Contours"
rows = "context"
count = 1
"""


@pytest.fixture
def launch(tmp_path, out):
    for seed in range(3):
        add_case(tmp_path / "set", f"p{seed}", seed)
    (tmp_path / "study.toml").write_text(STUDY)
    with processes(tmp_path / "processes") as start:
        yield lambda *words: start(
            "hepar", "study", tmp_path / "study.toml", "-o", out, "--threads", 1, *words
        )


def finish(process, out):
    """Wait for a study, and check each of its scores against its fold's model."""
    stdout, stderr = process.communicate(timeout=300)
    assert process.returncode == 0, stderr
    models = json.loads((out / "study.json").read_text())["arms"][0]["models"]
    rows = read_csv(out / "scans.csv")
    assert [row["scan"] for row in rows] == ["p0", "p1", "p2"] and len(stored(out)) == 6
    for row in rows:
        model = out / models[int(row["fold"]) - 1]["file"]
        mask = hepar.segment(row["image"], "context", model, threads=1).mask
        truth = hepar.load(out.parent / "set" / "labels" / f"{row['scan']}.nii.gz")
        assert float(row["dice"]) == pytest.approx(dice(mask, truth)) and float(row["dice"]) > 0.85
    assert not list(out.rglob("*partial"))
    return stdout, stderr


def checkpoints(out):
    return sorted(out.glob(".hepar-study/work/context-*/*.npz"))


def test_a_kill_loses_no_finished_fold_and_no_checkpoint(launch, out):
    run = launch()
    wait_for(lambda: len(stored(out)) >= 2 and len(checkpoints(out)) >= 2)
    run.kill()
    run.wait()
    before = stored(out)
    assert len(before) < 6 and not (out / "scans.csv").exists()
    stdout, stderr = finish(launch(), out)
    assert before.items() <= stored(out).items()
    done = len(list(filter(lambda path: path.suffix == ".npz", before)))
    assert f"({done} already done)" in stdout
    assert stderr.count("Augmenting: 100%") == 3 - done - 1  # The interrupted fold had its copies.


@pytest.mark.skipif(not find_spec("distributed"), reason="Dask is not installed")
def test_a_worker_killed_in_a_training_loses_and_doubles_nothing(launch, out):
    import psutil

    run = launch("--workers", 2)

    def training_worker():
        for child in psutil.Process(run.pid).children():
            if any(
                file.path.endswith(".lock") and "context-" in file.path
                for file in child.open_files()
            ):
                return child.pid
        return None

    wait_for(lambda: checkpoints(out))
    os.kill(wait_for(training_worker), getattr(signal, "SIGKILL", signal.SIGTERM))
    assert "3 ok, 0 failed" in finish(run, out)[0]
