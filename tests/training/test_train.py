import json
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from support.geometry import dice
from support.trainings import ONE_CPU, add_phantoms, interrupt_third_step

import hepar
from hepar import errors
from hepar.methods.modelfile import read_model
from hepar.outputs import write_volume
from hepar.training.cascade.restore import _layers
from hepar.volume import Volume

SMALL = {
    "coarse_spacing_mm": "7,7,7",
    "fine_spacing_mm": "4,4,4",
    "coarse_patch": "48,48,48",
    "fine_patch": "48,48,48",
    "coarse_widths": "8,16,16,16",
    "fine_widths": "8,16,16,16",
    "coarse_batch": 2,
    "fine_batch": 2,
    "coarse_steps": 4,
    "fine_steps": 4,
}


@pytest.fixture
def dataset(tmp_path):
    return add_phantoms(tmp_path / "set", 1, 2)


@pytest.fixture
def train(cli, dataset):
    def run(model, *words, **changes):
        sets = [f"--set={name}={value}" for name, value in (SMALL | changes).items()]
        return cli("train", "cascade", dataset, "-o", model, *ONE_CPU, *sets, *words)

    return run


def test_a_trained_model_finds_an_unseen_liver(train, abdomen, tmp_path):
    model = tmp_path / "m.hepar"
    assert train(model, coarse_steps=200, fine_steps=120, rate=0.01).exit_code == 0
    result = hepar.segment(abdomen[0], model=model)
    assert dice(result.mask, abdomen[1]) > 0.85
    assert result.volume_error_percent is None
    assert read_model(model, "cascade").settings["fine_spacing_mm"] == [4, 4, 4]


def test_interruptions_and_stages_change_no_byte_but_the_seed_does(train, tmp_path, monkeypatch):
    kinds = "distortion", "left_lobe", "look_alike", "thick", "resection", "collapse"
    train = partial(train, **{f"{kind}_share": 0.6 for kind in kinds})
    train(tmp_path / "whole")
    train(tmp_path / "seeded", "--seed", 1)
    steps = interrupt_third_step(monkeypatch)
    assert train(tmp_path / "parts", "--stage", "fine").exit_code == 1
    assert train(tmp_path / "parts", "--stage", "fine").exit_code == 0
    assert not (tmp_path / "parts").exists()
    train(tmp_path / "parts", "--stage", "coarse")
    assert steps == [0, 1, 2, 2, 3, 0, 1, 2, 3]
    whole, parts, seeded = ((tmp_path / n).read_bytes() for n in ("whole", "parts", "seeded"))
    assert whole == parts != seeded


def test_a_finished_run_takes_another_thick_bias_and_keeps_its_networks(train, tmp_path):
    train(tmp_path / "model")
    before = read_model(tmp_path / "model", "cascade")
    (tmp_path / "model").unlink()
    assert train(tmp_path / "model", thick_bias=0.5).exit_code == 0
    after = read_model(tmp_path / "model", "cascade")
    assert after.settings == before.settings | {"thick_bias": 0.5} and after.parts == before.parts


def test_a_finished_run_can_retain_the_fine_network_that_it_started_from(train, tmp_path):
    def head(name):
        return _layers(read_model(tmp_path / name, "cascade").parts["fine.onnx"])["unet.head"][0]

    train(tmp_path / "start")
    again = partial(train, tmp_path / "m", "--from", tmp_path / "start", fine_steps=30, rate=0.02)
    again()
    start, trained = head("start"), head("m")
    assert again(retained_share=0.75).exit_code == 0
    assert (head("m") - start.lerp(trained, 0.25)).norm() < 0.1 * (trained - start).norm()


def test_a_time_budget_ends_the_run(train, tmp_path):
    train(tmp_path / "m", "--minutes", 0.01, coarse_steps=10**6, fine_steps=10**6, context_share=1)
    assert all(
        0 < n < 1000 for n in read_model(tmp_path / "m", "cascade").training["steps"].values()
    )
    assert hepar.Segmenter(model=tmp_path / "m").model


def test_the_command_ends_on_the_path_of_its_model(dataset, tmp_path):
    sets = [f"--set={name}={value}" for name, value in SMALL.items()]
    words = [sys.executable, "-m", "hepar", "train", "cascade", dataset, "-o", tmp_path / "m"]
    printed = subprocess.check_output([*words, *sets], stderr=subprocess.STDOUT, text=True)
    assert printed.splitlines()[-1] == str(tmp_path / "m")


def test_a_run_may_grow_but_not_change(train, dataset, tmp_path):
    model = tmp_path / "m"
    train(model)
    add_phantoms(dataset, 3)
    assert train(model, fine_steps=6).exit_code == 0
    record = read_model(model, "cascade").training
    assert (record["scans"], record["steps"]) == (3, {"coarse": 4, "fine": 6})
    assert "other classes" in train(model, classes=2).stderr
    assert "other cases" in train(model, "--exclude", "1").stderr


def test_a_run_goes_on_with_a_copy_of_its_scans_but_not_with_others(train, dataset, tmp_path):
    model = tmp_path / "m"
    train(model)
    shutil.copytree(dataset.rename(tmp_path / "old"), dataset, copy_function=shutil.copyfile)
    assert train(model, fine_steps=6).exit_code == 0
    assert read_model(model, "cascade").training["steps"] == {"coarse": 4, "fine": 6}
    shutil.copyfile(*sorted((dataset / "labels").iterdir()))
    assert "other cases" in train(model, fine_steps=8).stderr


def test_a_work_folder_without_contents_resumes(train, tmp_path):
    train(tmp_path / "m")
    record = tmp_path / "m.work" / "run.json"
    run = json.loads(record.read_text())
    record.write_text(json.dumps({key: run[key] for key in run.keys() - {"contents"}}))
    assert train(tmp_path / "m", fine_steps=6).exit_code == 0
    assert json.loads(record.read_text()) == run


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"clases": 2}, "no setting"),
        ({"rate": "fast"}, "look like"),
        ({"fine_patch": "9,9,9"}, "16"),
        ({"retained_share": 0.5}, "--from"),
    ],
)
def test_a_wrong_setting_is_named_before_any_work(train, tmp_path, changes, cause):
    run = train(tmp_path / "m", **changes)
    assert run.exit_code == 1 and cause in run.stderr
    assert not (tmp_path / "m.work").exists()


def test_many_labels_are_refused_until_named(train, dataset, tmp_path):
    for path in (dataset / "labels").iterdir():
        mask = hepar.load(path)
        write_volume(Volume(np.where(mask.array, 6, 3).astype(np.uint8), mask.affine), path)
    assert "--labels" in train(tmp_path / "m").stderr
    assert train(tmp_path / "m", "--labels", 6).exit_code == 0


def test_a_missing_extra_names_its_install_command(train, tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    run = train(tmp_path / "m")
    assert run.exit_code == 1 and '[train]"' in run.stderr and len(run.stderr.splitlines()) == 1


def test_a_diverged_run_stops_and_saves_nothing(train, tmp_path):
    run = train(tmp_path / "m", rate=1e30)
    assert run.exit_code == 1 and "diverged" in run.stderr
    assert not (tmp_path / "m.work" / "coarse.npz").exists()


def test_a_run_from_a_model_takes_its_weights_and_its_shape(cli, train, dataset, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    train(first, coarse_steps=2, fine_steps=2, classes=2)
    changes = "coarse_steps=0", "fine_steps=2", "fine_patch=48,48,64", "rate=1e-9"
    sets = [f"--set={change}" for change in changes]
    assert cli("train", "cascade", dataset, "-o", second, "--from", first, *sets).exit_code == 0
    before, after = read_model(first, "cascade"), read_model(second, "cascade")
    assert after.training["from"] == before.sha256
    assert after.parts["coarse.onnx"] == before.parts["coarse.onnx"]
    kernels = []
    for model in (first, second):
        with np.load(model.with_suffix(".work") / "fine.npz") as saved:
            kernels.append(saved["weight/unet.up.0.weight"])
    assert np.allclose(*kernels, atol=np.abs(kernels[0]).max() / 100)  # Stored in 7 bits.


@pytest.mark.parametrize(
    ("words", "changes", "cause"),
    [((), {"coarse_steps": 0}, "--from"), (("--from", "packaged"), {}, "spacing")],
)
def test_a_start_that_does_not_fit_is_refused(train, tmp_path, words, changes, cause):
    run = train(tmp_path / "m", *words, **changes)
    assert run.exit_code == 1 and cause in run.stderr
