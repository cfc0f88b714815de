import json
import subprocess
import sys

import numpy as np
import pytest

import hepar
from hepar import segmenter as module
from hepar.errors import InputError, OutputError
from hepar.methods import Prediction
from hepar.resample import respaced
from hepar.result import on_scan_grid
from hepar.volume import Volume


@pytest.fixture(scope="module")
def result(segmenter, scan_file):
    return segmenter(scan_file)


def test_the_figures_are_those_of_the_mask(result, abdomen):
    liver = result.mask.array == 1
    assert result.mask.dtype == np.uint8
    assert result.volume_ml == pytest.approx(liver.sum() * 3 * 3 * 4 / 1000)
    assert result.mean_hu == pytest.approx(abdomen[0].array[liver].mean())


def test_the_mask_is_the_probability_above_one_half(result):
    probability = result.probability
    assert probability.dtype == np.float32
    assert probability.array.min() >= 0 and probability.array.max() <= 1
    assert np.array_equal(probability.array > 0.5, result.mask.array)


def test_the_threshold_comes_after_the_interpolation():
    scan = Volume(np.zeros((30, 3, 3)), np.eye(4))
    grid = respaced(scan.grid, [10, 3, 3])
    ramp = Volume(np.reshape([0.9, 0.4, 0.0], grid.shape), grid.affine)
    assert on_scan_grid(ramp, scan, 0.5).array[:, 0, 0].sum() == 13


def test_air_holds_no_liver(segmenter):
    result = segmenter(Volume(np.full((40, 40, 20), -1000), np.diag([4, 4, 4, 1])))
    assert (result.status, result.volume_ml, result.mean_hu) == ("no_liver", 0, None)
    assert not result.mask.array.any() and not result.probability.array.any()


def test_an_empty_mask_is_no_liver_with_any_method(monkeypatch, abdomen):
    class Doubter:
        model_hash = volume_error_percent = None

        def predict(self, scan):
            return Prediction(Volume(np.full(scan.shape, 0.4), scan.affine))

    monkeypatch.setattr(module, "load_method", lambda *_: Doubter())
    result = hepar.segment(abdomen[0])
    assert (result.status, result.flags) == ("no_liver", [])


def test_never_saves_over_the_scan(result, scan_file):
    for save in (result.save, result.save_probability):
        with pytest.raises(OutputError, match="is an input"):
            save(scan_file)


def test_an_edited_mask_gives_the_same_figures(result, scan_file):
    edited = hepar.from_mask(scan_file, result.mask.upright())
    assert np.array_equal(edited.mask, result.mask)
    assert (edited.volume_ml, edited.mean_hu) == (result.volume_ml, result.mean_hu)
    assert (edited.method, edited.model, edited.automatic) == ("edited", None, False)


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"method": "magic"}, "no method"),
        ({"threads": 0}, "1 thread"),
        ({"device": "x"}, "no device"),
        ({"settings": {"window_hu": "0,100"}}, "hepar train cascade --set"),
        ({"method": "graph-cut", "model": "m.hepar"}, "takes no model"),
        ({"method": "graph-cut", "device": "cuda"}, "CPU only"),
    ],
)
def test_refuses_wrong_choices(choices, cause):
    with pytest.raises(InputError, match=cause):
        hepar.Segmenter(**choices)


def test_a_learned_method_refuses_an_initial_mask_before_reading_anything(segmenter):
    for run in (segmenter, hepar.segment):
        with pytest.raises(InputError, match="cannot start from an initial mask"):
            run("missing.nii", initial="missing too.nii")


def test_no_process_socket_torch_or_leftover_thread(scan_file, tmp_path):
    program = """
import json, os, sys, threading
events = []
watched = ("subprocess.", "os.fork", "os.posix_spawn", "os.exec", "os.system", "socket.connect")
sys.addaudithook(lambda name, _: name.startswith(watched) and events.append(name))
import hepar
hepar.segment(sys.argv[1]).save(sys.argv[2])
heavy = sorted({"torch", "highdicom", "skimage", "rich"} & set(sys.modules))
print(json.dumps([events, heavy, threading.active_count(), os.environ["ORT_DISABLE_TELEMETRY"]]))
"""
    command = [sys.executable, "-c", program, scan_file, tmp_path / "out.nii.gz"]
    assert json.loads(subprocess.check_output(command)) == [[], [], 1, "1"]
