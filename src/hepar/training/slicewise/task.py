"""What a 2D network sees in training, and how it is scored."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from hepar.methods.slicewise.settings import SliceSettings
from hepar.training.augment import augment
from hepar.training.cache import Prepared, pick
from hepar.training.losses import dice_loss
from hepar.training.patches import Patch
from hepar.training.slicewise.network import SliceNetwork
from hepar.training.slicewise.recipe import Recipe
from hepar.training.slicewise.slices import cut_slice

_SHIFT_MM = 25


@dataclass(frozen=True)
class SliceTask:
    network: SliceNetwork
    scans: list[Prepared]
    settings: SliceSettings
    recipe: Recipe
    device: torch.device

    def batch(self, rng: Generator) -> tuple[Tensor, ...]:
        patches = [self.sample(rng) for _ in range(self.recipe.batch)]
        hu, liver = torch.cat([p.hu for p in patches]), torch.cat([p.liver for p in patches])
        return hu.to(self.device), liver.to(self.device)

    def sample(self, rng: Generator) -> Patch:
        at_liver = rng.random() < self.recipe.liver_share
        scan = pick([s for s in self.scans if len(s.surface) or not at_liver], rng)
        shape = scan.voxels.shape
        centre = np.array([rng.integers(shape[0]), shape[1] / 2, shape[2] / 2])
        if at_liver:
            # Halfway to the middle, a patch holds both the liver and the organs that mimic it.
            centre = rng.choice(scan.surface) * (1, 0.5, 0.5) + centre * (0, 0.5, 0.5)
        centre[1:] += rng.normal(0, _SHIFT_MM, 2) / scan.spacing_mm[1:]
        patch = cut_slice(scan, centre, self.recipe.patch, self.settings.pixel_mm, rng)
        if rng.random() < self.recipe.augment_share:
            augment(patch, self.settings.window_hu, rng)
        return patch

    def loss(self, *batch: Tensor) -> Tensor:
        hu, liver = batch
        logits = self.network.logits(hu)
        entropy = functional.binary_cross_entropy_with_logits(logits, liver)
        return 3 * entropy + dice_loss(logits.sigmoid(), liver)
