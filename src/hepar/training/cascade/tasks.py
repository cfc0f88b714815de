"""Each network of the cascade with its samples, its loss and its export."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from hepar.methods.cascade.settings import Settings
from hepar.training.cascade.blocks import use_blocks
from hepar.training.cascade.networks import CoarseNetwork, FineNetwork
from hepar.training.cascade.recipe import Recipe
from hepar.training.cascade.samples import CoarseSamples, FineSamples, Samples
from hepar.training.cascade.unet import fold
from hepar.training.export import to_onnx
from hepar.training.losses import dice_loss, weighted_mean

_EXPORT_EXAMPLES = 16


class CascadeTask(ABC):
    inputs: tuple[str, ...]
    """The names of the network's inputs, with which each sample starts."""
    outputs: tuple[str, ...]

    def __init__(self, network: nn.Module, samples: Samples) -> None:
        layout: dict[str, Any] = {"memory_format": torch.channels_last_3d}
        self.network: Any = network.to(samples.device, **layout)
        self.samples = samples

    def export(self) -> bytes:
        rng = np.random.default_rng(0)
        samples = (self.samples.sample(rng) for _ in range(_EXPORT_EXAMPLES))
        examples = [
            {n: part[None] for n, part in zip(self.inputs, s, strict=False)} for s in samples
        ]
        network = copy.deepcopy(self.network).cpu().eval()
        use_blocks(network.unet)
        return to_onnx(network, examples, list(self.outputs))

    def batch(self, rng: Generator) -> tuple[Tensor, ...]:
        return self.samples.batch(rng)

    @abstractmethod
    def loss(self, *batch: Tensor) -> Tensor: ...


class CoarseTask(CascadeTask):
    inputs, outputs = ("hu",), ("probability", "pose")

    def __init__(self, settings: Settings, recipe: Recipe, device: torch.device) -> None:
        network = CoarseNetwork(recipe.coarse_widths)
        super().__init__(network, CoarseSamples(settings, recipe, device))

    def loss(self, *batch: Tensor) -> Tensor:
        hu, liver, scanned, pose = batch
        logits, poses = self.network.raw(hu)
        votes = functional.avg_pool3d((liver * scanned)[:, None], 4)
        pose_error = (poses - pose.reshape(-1, 9, 1, 1, 1)).square().mean(1, keepdim=True)
        liver, scanned = fold(liver), fold(scanned)
        entropy = functional.binary_cross_entropy_with_logits(logits, liver, reduction="none")
        return (
            3 * weighted_mean(entropy, scanned)
            + dice_loss(logits.sigmoid() * scanned, liver * scanned)
            + 0.5 * weighted_mean(pose_error, votes)
        )


class FineTask(CascadeTask):
    inputs, outputs = ("hu", "liver_hu", "context"), ("probability",)

    def __init__(self, settings: Settings, recipe: Recipe, device: torch.device) -> None:
        network = FineNetwork(recipe.fine_widths, recipe.classes, recipe.context_share > 0)
        super().__init__(network, FineSamples(settings, recipe, device))
        self.classes = recipe.classes

    def loss(self, *batch: Tensor) -> Tensor:
        hu, liver_hu, context, liver, scanned = batch
        logs = self.network.raw(hu, liver_hu, context).log_softmax(1)
        targets = [fold(share) for share in class_shares(liver, self.classes)]
        scanned = fold(scanned)
        entropy = -(logs * torch.stack(targets, 1)).sum(1)
        found = 1 - logs[:, 0].exp()
        return weighted_mean(entropy, scanned) + dice_loss(
            found * scanned, (1 - targets[0]) * scanned
        )


def class_shares(liver: Tensor, classes: int) -> list[Tensor]:
    """Background and liver, or background, interior and boundary (the liver's outer voxel)."""
    if classes == 2:
        return [1 - liver, liver]
    interior = liver.clone()
    for axis in (-3, -2, -1):
        size = liver.shape[axis] - 1
        for here, neighbour in ((0, 1), (1, 0)):
            interior.narrow(axis, here, size).clamp_(max=liver.narrow(axis, neighbour, size))
    return [1 - liver, interior, liver - interior]
