"""Which patches the published recipe trains on."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from hepar.methods.sbbs.preprocess import preprocessed
from hepar.methods.sbbs.settings import Settings
from hepar.training.cache import Prepared
from hepar.training.sbbs.bank import PatchTask
from hepar.training.sbbs.recipe import Recipe
from hepar.training.sbbs.superpixels import choose_patches

# Squares of 8 pixels, on a slice whose right third is flat. The liver fills six columns of the
# second square.
SETTINGS = Settings(superpixels=6, compactness=100, patch=16, entropy_window=3)
IMAGE = np.random.default_rng(0).random((8, 48), np.float32) * (np.arange(48) < 32)
LIVER = np.broadcast_to(np.arange(48) < 14, IMAGE.shape)


def chosen(settings=SETTINGS, **changes):
    centres, classes = choose_patches(IMAGE, LIVER, settings, Recipe(**changes))
    return sorted((*centre, label) for centre, label in zip(centres.tolist(), classes, strict=True))


def test_a_boundary_superpixel_gives_five_patches_and_a_flat_one_none():
    cross = [(3.5, 11.5), (2.5, 11.5), (4.5, 11.5), (3.5, 10.5), (3.5, 12.5)]
    others = [(3.5, 3.5, 1), (3.5, 19.5, 0), (3.5, 27.5, 0)]
    assert chosen() == sorted([*others, *((*at, 2) for at in cross)])
    assert chosen(boundary_patches=1) == sorted([*others, (3.5, 11.5, 2)])
    binary = Settings(**vars(SETTINGS) | {"classes": 2})
    assert chosen(binary) == sorted([*others, (3.5, 11.5, 1)])


def test_equation_1_can_count_the_patch():
    wide = Settings(**vars(SETTINGS) | {"patch": 32})
    assert [row[2] for row in chosen(wide, label_by="patch", boundary_patches=1)] == [2, 2, 0, 0]


def test_a_batch_holds_the_patches_shifted_and_flipped(tmp_path):
    voxels = np.zeros((1, 40, 50), [("hu", np.float16), ("liver", np.uint8)])
    voxels["hu"] = np.random.default_rng(0).normal(50, 80, voxels.shape)
    np.save(tmp_path / "scan.npy", voxels)
    scan = Prepared(tmp_path / "scan.npy", "p", np.ones(3), np.zeros((0, 3)))
    run = SimpleNamespace(
        settings=Settings(patch=16),
        recipe=Recipe(batch=200),
        options=SimpleNamespace(work=tmp_path, seed=0),
        device=torch.device("cpu"),
        report=lambda *_: None,
    )
    centres = np.array([(7.5, 7.5), (20.4, 30.6)])
    task = PatchTask(torch.nn.Identity(), run, [scan], lambda *_: (centres, np.array([0, 2])))
    image = preprocessed(scan.volumes()[0], scan.volumes()[0].grid, run.settings)[0]
    expected = {0: image[:16, :16], 2: image[13:29, 23:39]}
    flips, shifts = [], []
    for patch, label in zip(
        *(p.numpy() for p in task.batch(np.random.default_rng(0))), strict=True
    ):
        gaps = [patch - view for view in (expected[label], expected[label][:, ::-1])]
        flips.append(np.argmin([gap.std() for gap in gaps]))
        assert gaps[flips[-1]].std() < 1e-3
        shifts.append(gaps[flips[-1]].mean())
    assert 0.4 < np.mean(flips) < 0.6
    assert (min(shifts), max(shifts)) == pytest.approx((-0.05, 0.05), abs=0.005)
