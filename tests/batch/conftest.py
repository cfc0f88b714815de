import numpy as np
import pytest
from support.batches import processes

from hepar.methods import Prediction
from hepar.volume import Volume


class Threshold:
    """Takes all that is not air for liver, so that tests know each result and run quickly."""

    model_hash = "first"
    volume_error_percent = None
    loads = 0
    runs = 0

    def predict(self, scan):
        self.runs += 1
        liver = (scan.array > 0).astype(np.float32)
        return Prediction(Volume(liver, scan.affine) if liver.any() else None)


@pytest.fixture
def method(monkeypatch):
    threshold = Threshold()

    def load(*_):
        threshold.loads += 1
        return threshold

    monkeypatch.setattr("hepar.segmenter.load_method", load)
    return threshold


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans").mkdir()
    return tmp_path / "scans"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def start(tmp_path):
    with processes(tmp_path / "processes") as start:
        yield start
