"""Training on a GPU. These skip where PyTorch finds none."""

import numpy as np
import pytest
import torch
from support.geometry import dice
from support.trainings import add_phantoms

import hepar
from hepar.training.cache import Preparation, prepare
from hepar.training.dataset import find_cases
from hepar.training.patches import any_pose, cut_patch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

SLICES = "pixel_mm=4 slice_mm=5 patch=96 batch=4 widths=8,16,16,16,16 steps=150 rate=0.01"
PATCHES = "spacing_mm=5 patch=16 widths=8,8,16 slices=8 rate=0.004 steps=600"
RUNS = [
    (
        "cascade",
        "coarse_spacing_mm=7,7,7 fine_spacing_mm=4,4,4 coarse_patch=48,48,48 fine_patch=48,48,48 "
        "coarse_batch=2 fine_batch=2 coarse_steps=200 fine_steps=120 rate=0.01 "
        "distortion_share=0.3 complication_share=0.3 context_share=0.3",
    ),
    ("unet", SLICES),
    ("fcn-crf", SLICES),
    ("pixel-cnn", PATCHES),
    ("sbbs", f"{PATCHES} recipe=published superpixels=500 tuning_scans=1"),
    (
        "sbbs",
        "spacing_mm=6 patch=10 widths=8,8,8 relation_width=8 crop=24,32,32 rate=0.02 steps=150 "
        "tuning_scans=1",
    ),
]


@pytest.mark.parametrize(("method", "settings"), RUNS, ids=[method for method, _ in RUNS])
def test_a_model_from_a_gpu_finds_an_unseen_liver(cli, abdomen, tmp_path, method, settings):
    dataset, model = add_phantoms(tmp_path / "set", 1, 2, 3), tmp_path / "model"
    sets = [f"--set={setting}" for setting in settings.split()]
    run = cli("train", method, dataset, "-o", model, "--device", "cuda", "--threads", 3, *sets)
    assert run.exit_code == 0
    assert dice(hepar.segment(abdomen[0], method, model).mask, abdomen[1]) > 0.8


def test_a_gpu_cuts_the_patch_that_the_cpu_does(tmp_path):
    (case,) = find_cases([add_phantoms(tmp_path / "set", 1)])
    scan = prepare(case, Preparation((-160, 240), (5, 5, 5), None, None, None), tmp_path)
    patches = []
    for device in map(torch.device, ("cpu", "cuda")):
        rng = np.random.default_rng(0)
        where = scan.surface[0], any_pose(rng), (48, 48, 48), np.full(3, 4.0)
        patches.append(cut_patch(scan, *where, rng, device, pulls=2))
    assert patches[0].liver.mean() > 0.02
    assert torch.allclose(patches[0].hu, patches[1].hu.cpu(), atol=0.1)
    assert torch.allclose(patches[0].liver, patches[1].liver.cpu(), atol=1e-3)
