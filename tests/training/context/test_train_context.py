import subprocess
import sys

import numpy as np
import pytest
from support.geometry import dice

import hepar
from hepar import errors
from hepar.methods.context.model import open_model
from hepar.methods.modelfile import read_model
from hepar.outputs import write_volume
from hepar.phantom import phantom
from hepar.training.context.adaboost import Booster
from hepar.training.context.rounds import Trainer

SMALL = {
    "spacings_mm": "10,10,5,5,5,5",
    "rounds": 2,
    "copies": 4,
    "samples": 8000,
    "features": 40,
    "trees": "10,10,10,10,10,10",
    "depth": 3,
    "rate": 0.5,
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    for kind, volumes in zip(
        ("images", "labels"),
        zip(*(phantom((5, 5, 5), s) for s in (1, 2)), strict=True),
        strict=True,
    ):
        (folder / kind).mkdir()
        for number, volume in enumerate(volumes):
            write_volume(volume, folder / kind / f"{number}.nii.gz")
    return folder


@pytest.fixture
def train(cli, dataset):
    def run(model, *words, **changes):
        sets = [f"--set={name}={value}" for name, value in (SMALL | changes).items()]
        return cli("train", "context", dataset, "-o", model, "--threads", 1, *sets, *words)

    return run


def test_two_scans_teach_it_an_unseen_liver_and_context_helps(train, abdomen, tmp_path):
    assert train(tmp_path / "m").exit_code == 0
    result = hepar.segment(abdomen[0], "context", tmp_path / "m", threads=1)
    assert list(result.working_maps) == ["appearance", "round1", "round2", "walk"]
    alone = dice(result.map("appearance").array > 0.5, abdomen[1])
    assert dice(result.mask, abdomen[1]) > max(alone + 0.02, 0.9)
    assert all(len(table) == 40 for table, _ in open_model(tmp_path / "m")[0].classifiers)


def test_the_papers_protocol_reads_one_slice_and_flat_rays(train, tmp_path, monkeypatch):
    fit, counts = Booster.fit, []
    monkeypatch.setattr(Booster, "fit", lambda *given: counts.append(len(given[2])) or fit(*given))
    paper = {"slices": "Largest", "rays": 8, "atlas": 0, "copies": 1, "rounds": 1}
    assert train(tmp_path / "m", **paper).exit_code == 0
    assert 0 < max(counts) <= 36 * 28  # One slice at 10 mm: the other is the fold left out.
    for table, _ in open_model(tmp_path / "m")[0].classifiers:
        assert not table[table[:, 0] < 2, 2].any()


def test_threads_and_interruptions_change_no_byte_but_the_seed_does(train, tmp_path, monkeypatch):
    train(tmp_path / "whole", rounds=1)
    train(tmp_path / "seeded", "--seed", 1, rounds=1)
    work, started = Trainer._round, []

    def interrupted(trainer, number, seconds):
        started.append(number)
        if started == [0, 1]:
            raise KeyboardInterrupt
        return work(trainer, number, seconds)

    monkeypatch.setattr(Trainer, "_round", interrupted)
    assert train(tmp_path / "parts", "--threads", 2, rounds=1).exit_code == 1
    assert train(tmp_path / "parts", "--threads", 2, rounds=1).exit_code == 0
    assert started == [0, 1, 1]
    whole, parts, seeded = ((tmp_path / n).read_bytes() for n in ("whole", "parts", "seeded"))
    assert whole == parts != seeded
    assert "other rounds" in train(tmp_path / "parts").stderr


def test_the_rounds_end_at_convergence(train, tmp_path):
    train(tmp_path / "m", rounds=5, tolerance=0.9, copies=1)
    assert read_model(tmp_path / "m", "context").settings["spacings_mm"] == [10, 10]


def test_a_time_limit_cuts_the_copies_and_the_trees(train, tmp_path):
    train(tmp_path / "m", "--minutes", 0.005, copies=500, trees="9999," * 5 + "9999", rounds=1)
    assert read_model(tmp_path / "m", "context").training["copies"] < 20
    assert all(len(trees.votes) < 999 for _, trees in open_model(tmp_path / "m")[0].classifiers)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--set", "slices=some"], "all or largest"),
        (["--set", "patch=4"], "odd patch"),
        (["--set", "distances=1,5"], "below the patch"),
        (["--stage", "fine"], "one stage"),
    ],
)
def test_a_wrong_setting_is_named_before_any_work(train, tmp_path, words, cause):
    run = train(tmp_path / "m", *words)
    assert run.exit_code == 1 and cause in run.stderr
    assert not (tmp_path / "m.work").exists()


def test_masks_without_a_liver_are_refused(train, tmp_path):
    assert "No mask" in train(tmp_path / "m", "--labels", 7).stderr


def test_it_needs_numba_and_no_torch(train, tmp_path, monkeypatch):
    code = "import sys, hepar.training.context.train; print(sorted(sys.modules))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert not np.any([name in loaded for name in ("'torch'", "onnx", "cascade")])
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    assert '[methods]"' in train(tmp_path / "m").stderr
