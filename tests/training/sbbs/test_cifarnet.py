import numpy as np
import pytest
import torch
from scipy import signal
from torch import nn

from hepar.methods.sbbs.settings import Patches
from hepar.training.descent import AdamDescent
from hepar.training.sbbs.cifarnet import CifarNet
from hepar.training.sbbs.recipe import Schedule
from hepar.training.sbbs.relations import Relations


def network(dims=2, patch=32, kernel=5):
    torch.manual_seed(0)
    made = CifarNet(dims, Patches(patch=patch, kernel=kernel), Schedule(widths=(7, 6, 5)), 3)
    with torch.no_grad():
        for values in made.parameters():
            values *= 4  # Far enough from zero for tanh and the pooling to matter.
    return made.double()


def by_the_paper(weights, patch):
    """Equations 2 and 3 in NumPy."""
    maps = 4 * patch[None] - 2
    for stage in ("first", "second"):
        kernels, biases = (weights[f"{stage}.convolution.{n}"] for n in ("weight", "bias"))
        maps = np.concatenate([signal.correlate(maps, kernel, "valid") for kernel in kernels])
        maps = np.tanh(maps + biases[:, None, None])
        count, side, _ = maps.shape
        maps = maps.reshape(count, side // 2, 2, side // 2, 2).max(axis=(2, 4))
        near = [(maps[max(i - 2, 0) : i + 3] ** 2).sum(axis=0) for i in range(count)]
        maps = maps * (2 + 1e-4 * np.array(near)) ** -0.75
    flat = maps.transpose(1, 2, 0).ravel()
    hidden = np.tanh(weights["dense.weight"] @ flat + weights["dense.bias"])
    return weights["head.weight"] @ hidden + weights["head.bias"]


@pytest.mark.parametrize("patch", [16, 24, 32, 64])
def test_computes_the_papers_equations(patch):
    made, image = network(patch=patch), np.random.default_rng(0).random((patch, patch))
    weights = {name: values.numpy() for name, values in made.state_dict().items()}
    found = made.on_patches(torch.from_numpy(image)[None]).detach()[0]
    assert np.allclose(found, by_the_paper(weights, image), rtol=0, atol=1e-9)


def test_starts_from_the_papers_weights():
    for name, values in CifarNet(2, Patches(), Schedule(), 3).state_dict().items():
        if name.endswith("bias"):
            assert (values == 0.1).all()
        else:  # A normal of σ 0.05 that is cut at 2σ has a spread of 0.044.
            assert values.abs().max() <= 0.1 and values.std() == pytest.approx(0.044, abs=0.005)


@pytest.mark.parametrize(("dims", "patch", "kernel"), [(2, 32, 5), (2, 16, 5), (3, 14, 3)])
def test_shared_convolutions_are_exact(dims, patch, kernel):
    made = network(dims, patch, kernel)
    images = torch.rand(2, *(patch + 6 + n for n in range(dims)), dtype=torch.float64)
    cells = torch.cat([torch.randint(2, (20, 1)), torch.randint(4, (20, dims))], 1)
    patches = [images[n][tuple(slice(2 * c, 2 * c + patch) for c in at)] for n, *at in cells]
    assert torch.allclose(made(images, cells)[1], made.on_patches(torch.stack(patches)).softmax(1))


def test_every_pixel_gets_the_answer_of_its_patch():
    made, image = network(), torch.rand(37, 38, dtype=torch.float64)
    patches = image.unfold(0, 32, 1).unfold(1, 32, 1)
    expected = made.on_patches(patches.flatten(0, 1)).T.reshape(3, 6, 7)
    assert torch.allclose(made.at_pixels(image[None])[0], expected)


def test_adam_follows_table_1():
    layers = nn.ModuleDict({"dense": nn.Linear(1, 1, bias=False), "head": nn.Linear(1, 1, False)})
    weights = list(layers.double().parameters())
    descent = AdamDescent(layers, rate=0.1, weight_decay=0.004, decay=0.9)
    expected, average = np.array([weight.item() for weight in weights]), None
    first = second = 0
    for step, rate in enumerate([0.1] * 2 + [0.01] * 4 + [0.001] * 4):
        for weight in weights:
            weight.grad = torch.full_like(weight, 0.01 * np.sin(step))
        descent.step(step, step / 10)
        gradient = 0.01 * np.sin(step) + np.array([0.004, 0]) * expected
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        scale = np.sqrt(second / (1 - 0.999 ** (step + 1))) + 1e-8
        expected = expected - rate * first / (1 - 0.9 ** (step + 1)) / scale
        average = expected if average is None else 0.9 * average + 0.1 * expected
    assert np.allclose([weight.item() for weight in weights], expected)
    descent.average.adopt()
    assert np.allclose([weight.item() for weight in weights], average)


def test_a_supervoxel_hears_near_and_distant_ones():
    torch.manual_seed(0)
    nodes = torch.rand(1, 3, 2, 61, 4, requires_grad=True)
    chances = Relations(4, 8, 3)(nodes)
    chances[0, 1, 1, 0, 0].backward()
    heard = nodes.grad.abs().sum(dim=(0, 1, 2, 4)) > 0
    assert chances.shape == (1, 3, 2, 61, 3) and heard[:20].all() and not heard[45:].any()
