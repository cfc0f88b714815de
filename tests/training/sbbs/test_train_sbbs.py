"""`sbbs` and `pixel-cnn`, from training to a mask."""

import numpy as np
import pytest
from support.geometry import ORDERS, dice, stored_as
from support.sbbs import agreements
from support.trainings import ONE_CPU, add_phantoms, interrupt_third_step

import hepar
from hepar.methods.modelfile import read_model
from hepar.methods.sbbs import classifier
from hepar.methods.sbbs.method import load
from hepar.methods.sbbs.preprocess import with_margin
from hepar.methods.sbbs.regions import patch_cells
from hepar.training import loop
from hepar.training.sbbs.tuning import COUNTS

FLAT = {"spacing_mm": 5, "patch": 16, "widths": "8,8,16", "slices": 8, "rate": 0.004, "steps": 600}
KINDS = {
    "published": ("sbbs", FLAT | {"recipe": "published", "superpixels": 500, "tuning_scans": 1}),
    "supervoxel": (
        "sbbs",
        {"spacing_mm": 6, "patch": 10, "widths": "8,8,8", "relation_width": 8, "crop": "24,32,32"}
        | {"rate": 0.02, "steps": 150, "tuning_scans": 1},
    ),
    "pixel-cnn": ("pixel-cnn", FLAT),
}
every = pytest.mark.parametrize("kind", KINDS)
both = pytest.mark.parametrize("kind", ["published", "supervoxel"])


@pytest.fixture(scope="module")
def train(cli, tmp_path_factory):
    dataset = add_phantoms(tmp_path_factory.mktemp("set"), 1, 2, 3)

    def run(kind, model, **changes):
        method, small = KINDS[kind]
        sets = [f"--set={name}={value}" for name, value in (small | changes).items()]
        return cli("train", method, dataset, "-o", model, *ONE_CPU, *sets)

    return run


@pytest.fixture(scope="module")
def models(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for kind in KINDS:
        assert train(kind, folder / kind).exit_code == 0
    return {kind: folder / kind for kind in KINDS}


@every
def test_finds_an_unseen_liver_in_any_voxel_order(models, abdomen, kind):
    result = hepar.segment(abdomen[0], KINDS[kind][0], models[kind], threads=1)
    assert dice(result.mask, abdomen[1]) > 0.8
    segmenter = hepar.Segmenter(KINDS[kind][0], models[kind], threads=2)
    for order in ORDERS[5::14]:
        mask = segmenter(stored_as(abdomen[0], order)).mask
        assert np.array_equal(mask.array, stored_as(result.mask, order).array)


@every
def test_air_holds_no_liver(models, kind):
    air = hepar.Volume(np.full((30, 30, 30), -1000, np.int16), np.diag([5, 5, 5, 1]))
    assert hepar.segment(air, KINDS[kind][0], models[kind]).status == "no_liver"


@both
def test_slabs_give_each_patch_its_own_answer(models, abdomen, monkeypatch, kind):
    monkeypatch.setattr(classifier, "_SLAB_VOXELS", {2: 20_000, 3: 1})
    method = load(models[kind], 1, "cpu")
    maps, run = method.classify(abdomen[0]), method.classifier
    cells = np.random.default_rng(0).permutation(patch_cells(maps.regions.centroids, run.dims))[
        :300
    ]
    wide, side = with_margin(maps.image.array, maps.settings, run.dims), maps.settings.patch
    corner = np.zeros((1, 1 + run.dims), np.int64)
    for cell, found in zip(cells, run.run_patches(maps.image.array, cells)[1], strict=True):
        box = (*cell[: -run.dims], *(slice(2 * n, 2 * n + side) for n in cell[-run.dims :]))
        alone = run.patches(images=wide[box][None].copy(), cells=corner)[1][0]
        assert np.allclose(found, alone, atol=1e-4)


def test_the_fast_way_agrees_with_the_plain_one(models, abdomen):
    # Superpixels of 15 mm fall differently in each. The packaged model's test is much stricter.
    assert min(agreements(load(models["published"], 1, "cpu"), abdomen[0])) > 0.85


def test_settings_left_open_are_learned_and_given_ones_stay(train, models, tmp_path):
    learned = read_model(models["supervoxel"], "sbbs").settings
    assert learned["supervoxel"] == 2 and 0.3 <= learned["threshold"] <= 0.95
    assert [learned[f"{step}_mm"] for step in ("smoothing", "opening", "closing")] != [0, 3, 25]
    given = {"threshold": 0.42, "closing_mm": 7, "supervoxel": 4}
    train("supervoxel", tmp_path / "3d", steps=2, relation_width=0, classes=2, **given)
    assert given.items() <= read_model(tmp_path / "3d", "sbbs").settings.items()
    train("published", tmp_path / "2d", steps=2, superpixels=0)
    assert read_model(tmp_path / "2d", "sbbs").settings["superpixels"] in COUNTS[1:-1]


def test_a_finished_run_takes_another_outline(train, models, abdomen, monkeypatch):
    monkeypatch.delattr(loop.Trainer, "_step")
    before = models["published"].read_bytes()
    try:
        assert train("published", models["published"], morphology="off").exit_code == 0
        result = hepar.segment(abdomen[0], "sbbs", models["published"])
    finally:
        models["published"].write_bytes(before)
    assert np.array_equal(result.mask, result.map("thresholded").array > 0.5)


@every
def test_an_interruption_changes_no_byte(train, tmp_path, monkeypatch, kind):
    train(kind, tmp_path / "whole", steps=4)
    steps = interrupt_third_step(monkeypatch)
    assert [train(kind, tmp_path / "parts", steps=4).exit_code for _ in range(2)] == [1, 0]
    assert steps == [0, 1, 2, 2, 3]
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "parts").read_bytes()


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("published", {"recipe": "paper"}, "published or supervoxel"),
        ("published", {"patch": 30}, "16, 20"),
        ("published", {"theta": 1.5}, "theta from 0"),
        ("published", {"morphology": "maybe"}, "look like true"),
        ("published", {"relation_width": 8}, "no effect"),
        ("supervoxel", {"superpixels": 500}, "recipe=published"),
        ("pixel-cnn", {"theta": 0.5}, "no setting"),
    ],
)
def test_a_wrong_setting_is_named_before_any_work(train, tmp_path, kind, changes, cause):
    run = train(kind, tmp_path / "m", **changes)
    assert run.exit_code == 1 and cause in run.stderr
    assert not (tmp_path / "m.work").exists()
