import numpy as np
import pytest
from support.batches import block_scan, put

from hepar.methods import Prediction
from hepar.methods.modelfile import read_model, write_model
from hepar.volume import Volume

pytest.importorskip("matplotlib")


class Blocks:
    """Stands in for `context`, so that tests know each score and each training.

    The liver is all that is not air, less its first `depth` - 1 slices. The map `appearance` is
    all of it, and there is one round.
    """

    volume_error_percent = None

    def __init__(self, model):
        file = read_model(model, "context")
        self.model_hash, self.depth = file.sha256, file.settings["depth"]

    def predict(self, scan):
        block = (scan.array > 0).astype(np.float32)
        liver = block.copy()
        liver[: 3 + self.depth] = 0
        maps = {"appearance": Volume(block, scan.affine), "round1": Volume(liver, scan.affine)}
        return Prediction(maps["round1"] if liver.any() else None, maps=maps)


@pytest.fixture
def trainings(monkeypatch):
    """Put `Blocks` in place. Lists the options and the scans' names of each training."""
    done = []

    def train(method, cases, model, options, report):
        if options.changes.get("rate") == 1:
            raise ZeroDivisionError("no rate")
        done.append((options, [case.name for case in cases]))
        settings = {"depth": options.changes.get("depth", 6)}
        write_model(model, method, settings, {"number": len(done)}, {})

    monkeypatch.setattr("hepar.study.job.train", train)
    monkeypatch.setattr("hepar.segmenter.load_method", lambda name, model, *_: Blocks(model))
    return done


@pytest.fixture
def cubes(tmp_path):
    """Cubes `c6` to `c11`, named for their sides. The first two are of one person."""
    for side in range(6, 12):
        scan = block_scan(side)
        put(tmp_path / "set" / "images" / f"c{side}.nii", scan)
        mask = Volume((scan.array > 0).astype(np.uint8), scan.affine)
        put(tmp_path / "set" / "labels" / f"c{side}.nii", mask)
    (tmp_path / "set" / "cases.csv").write_text("case,patient\nc6,ann\nc7,ann\n")
    return tmp_path / "set"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def study(cli, tmp_path, out):
    """Write a study's file, and run it in this process."""

    def run(text, *words, encoding="utf-8"):
        (tmp_path / "study.toml").write_text(text, encoding)
        return cli("study", tmp_path / "study.toml", "-o", out, "--threads", 1, *words)

    return run
