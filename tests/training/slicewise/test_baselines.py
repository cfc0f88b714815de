"""`unet` and `fcn-crf`, from training to a mask."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import torch
from support.geometry import ORDERS, dice, stored_as
from support.trainings import ONE_CPU, add_phantoms, interrupt_third_step

import hepar
from hepar.errors import ModelError
from hepar.methods.cascade.method import PACKAGED_MODEL
from hepar.methods.modelfile import read_model, write_model
from hepar.methods.runtime import Network
from hepar.methods.unet.method import load
from hepar.training import loop
from hepar.training.fcn_crf.network import Fcn
from hepar.training.unet.network import UNet
from hepar.volume import Volume

NETWORKS = {"unet": UNet, "fcn-crf": Fcn}
WIDTHS = (8, 16, 16, 16, 16)
SMALL = {"pixel_mm": 4, "slice_mm": 5, "patch": 96, "batch": 4, "widths": WIDTHS, "steps": 4}
LEARNING = {"steps": 150, "rate": 0.01}
both = pytest.mark.parametrize("method", NETWORKS)


@pytest.fixture(scope="module")
def train(cli, tmp_path_factory):
    dataset = add_phantoms(tmp_path_factory.mktemp("set"), 1, 2, 3)

    def run(method, model, *words, **changes):
        sets = [f"--set={name}={value}" for name, value in (SMALL | changes).items()]
        return cli("train", method, dataset, "-o", model, *ONE_CPU, *sets, *words)

    return run


@pytest.fixture(scope="module")
def models(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for method in NETWORKS:
        assert train(method, folder / method, **LEARNING).exit_code == 0
    return {method: folder / method for method in NETWORKS}


@both
def test_finds_an_unseen_liver_in_any_voxel_order(models, abdomen, method):
    segmenter = hepar.Segmenter(method, models[method], threads=1)
    result = segmenter(abdomen[0])
    assert dice(result.mask, abdomen[1]) > 0.9
    assert dice(result.map("network").array > 0.5, abdomen[1]) > 0.85
    for order in ORDERS[5::14]:
        mask = segmenter(stored_as(abdomen[0], order)).mask
        assert np.array_equal(mask.array, stored_as(result.mask, order).array)
    assert np.array_equal(
        hepar.segment(abdomen[0], method, models[method], threads=2).mask, result.mask
    )


@both
def test_air_holds_no_liver(models, method):
    air = Volume(np.full((30, 30, 30), -1000, np.int16), np.diag([5, 5, 5, 1]))
    result = hepar.segment(air, method, models[method], threads=1)
    assert result.status == "no_liver" and result.map("network").array.max() < 0.5


@both
def test_onnx_agrees_with_pytorch_at_another_size(models, abdomen, method):
    network = NETWORKS[method](WIDTHS).eval()
    with np.load(models[method].with_suffix(".work") / f"{method}.npz") as saved:
        weights = {name: torch.from_numpy(saved[f"weight/{name}"]) for name in network.state_dict()}
    network.load_state_dict(weights)
    hu = abdomen[0].upright().array[30:45:5, 10:74, :96].clip(-160, 240).astype(np.float32)
    expected = network(torch.from_numpy(hu)).detach().numpy()
    graph = read_model(models[method], method).parts["network.onnx"]
    assert expected.min() < 0.1 and expected.max() > 0.9
    assert np.allclose(Network(graph, 1, "cpu")(hu=hu)[0], expected, atol=1e-4)


def test_segmenting_needs_neither_pytorch_nor_numba(models, scan_file):
    script = (
        "import sys, hepar\n"
        "for method, model in zip(('unet', 'fcn-crf'), sys.argv[2:]):\n"
        "    assert hepar.segment(sys.argv[1], method, model, threads=1).volume_ml > 500\n"
        "assert not {'torch', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, scan_file, *models.values()], check=True)


def test_a_long_scan_takes_little_memory_beside_its_map(models):
    method = load(models["unet"], 1, "cpu")
    scan = Volume(np.zeros((900, 90, 90), np.int16), np.diag([5, 4, 4, 1]))
    tracemalloc.start()
    found = method.classify(scan)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * found.array.nbytes


@both
def test_an_interruption_changes_no_byte(train, tmp_path, monkeypatch, method):
    train(method, tmp_path / "whole")
    steps = interrupt_third_step(monkeypatch)
    assert [train(method, tmp_path / "parts").exit_code for _ in range(2)] == [1, 0]
    assert steps == [0, 1, 2, 2, 3]
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "parts").read_bytes()
    assert "other pixel_mm" in train(method, tmp_path / "parts", pixel_mm=5).stderr


def test_a_finished_run_takes_another_field(train, models, abdomen, tmp_path, monkeypatch):
    monkeypatch.delattr(loop.Trainer, "_step")
    paths = models["fcn-crf"], tmp_path / "plain"
    work = paths[0].with_suffix(".work")
    assert train("fcn-crf", paths[1], "--work", work, **LEARNING, crf_iterations=0).exit_code == 0
    field, plain = (hepar.segment(abdomen[0], "fcn-crf", path, threads=1) for path in paths)
    assert np.array_equal(field.map("network"), plain.map("network"))
    assert field.confidence > plain.confidence


@pytest.mark.parametrize(
    ("method", "changes", "cause"),
    [
        ("unet", {"appearance_hu": 9}, "no setting"),
        ("unet", {"patch": 100}, "multiples of 32"),
        ("unet", {"steps": 0}, "above 0"),
        ("unet", {"liver_share": 2}, "between 0 and 1"),
        ("fcn-crf", {"pixel_mm": 0}, "0.5 to 20"),
        ("fcn-crf", {"crf_reach_mm": "500,500"}, "crf_reach_mm"),
        ("fcn-crf", {"appearance_hu": 0}, "at least 0.1"),
    ],
)
def test_a_wrong_setting_is_named_before_any_work(train, tmp_path, method, changes, cause):
    run = train(method, tmp_path / "m", **changes)
    assert run.exit_code == 1 and cause in run.stderr
    assert not (tmp_path / "m.work").exists()


@both
def test_a_damaged_or_wrong_model_is_refused(models, tmp_path, method):
    file = read_model(models[method], method)
    cascade = read_model(PACKAGED_MODEL, "cascade").parts
    damages = [
        (file.settings, {}),
        (file.settings, {"network.onnx": file.parts["network.onnx"][:5000]}),
        (file.settings, {"network.onnx": cascade["coarse.onnx"]}),
        (file.settings | {"pixel_mm": -1}, file.parts),
        (file.settings | {"window_hu": "wide"}, file.parts),
        ({}, file.parts),
        (None, file.parts),
    ]
    for settings, parts in damages:
        write_model(tmp_path / "m", method, settings, {}, parts)
        with pytest.raises(ModelError, match="train it again"):
            hepar.Segmenter(method, tmp_path / "m", threads=1)
    with pytest.raises(ModelError, match="for cascade"):
        hepar.Segmenter(method, PACKAGED_MODEL)
