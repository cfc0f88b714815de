"""What each network of the cascade sees in training."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hepar.methods.cascade.settings import Settings
from hepar.training.augment import augment
from hepar.training.augment.anatomy import add_ascites, add_mass, make_head, resect
from hepar.training.augment.complications import complicate, fill_lung
from hepar.training.augment.contrast import vary_tissues
from hepar.training.augment.fields import liver_level
from hepar.training.cache import Prepared, by_liver, pick
from hepar.training.cascade.beyond import beyond_liver
from hepar.training.cascade.centres import LookAlikes, at_left_lobe, near_liver
from hepar.training.cascade.context import imitate_coarse
from hepar.training.cascade.recipe import Recipe
from hepar.training.patches import Patch, any_pose, cut_patch, small_turn, wide_turn
from hepar.volume import Array

_NEGATIVE_SHARE = 0.12
_HEAD_SHARE = 0.02
_ANY_POSE_SHARE = 0.55


class Samples(ABC):
    """Makes patches on `device`."""

    def __init__(
        self, settings: Settings, recipe: Recipe, device: torch.device, count: int
    ) -> None:
        self.settings, self.recipe, self.device, self.count = settings, recipe, device, count
        self.livers: list[Prepared] = []
        self.negatives: list[Prepared] = []

    def use(self, scans: list[Prepared]) -> None:
        self.livers, self.negatives = by_liver(scans)

    def batch(self, rng: Generator) -> tuple[Tensor, ...]:
        samples = [self.sample(rng) for _ in range(self.count)]
        return tuple(torch.stack(part).to(self.device) for part in zip(*samples, strict=True))

    def cut(
        self,
        scan: Prepared,
        centre: Array,
        pose: Array,
        shape: tuple[int, ...],
        spacing_mm: tuple[float, ...],
        rng: Generator,
    ) -> Patch:
        share = self.recipe.distortion_share
        pulls = int(rng.integers(2, 6)) if rng.random() < share else 0
        patch = cut_patch(scan, centre, pose, shape, np.array(spacing_mm), rng, self.device, pulls)
        if rng.random() < 0.14 * share:
            add_ascites(patch, rng, lifts=True)
        if rng.random() < share:
            vary_tissues(patch, self.settings.window_hu, rng)
        if rng.random() < self.recipe.collapse_share:
            fill_lung(patch, rng, collapsed=True)
        if rng.random() < self.recipe.complication_share:
            complicate(patch, rng)
        if rng.random() < self.recipe.resection_share:
            resect(patch, rng, lobe=True)
        return patch

    @abstractmethod
    def sample(self, rng: Generator) -> tuple[Tensor, ...]: ...


class CoarseSamples(Samples):
    def __init__(self, settings: Settings, recipe: Recipe, device: torch.device) -> None:
        super().__init__(settings, recipe, device, recipe.coarse_batch)

    def sample(self, rng: Generator) -> tuple[Tensor, ...]:
        scan, centre = self._place(rng)
        pose = any_pose(rng) if rng.random() < _ANY_POSE_SHARE else small_turn(rng)
        # A swap comes last, so that thick slices and the scan's ends still lie along the body.
        swap = [0, 1, 2]
        if rng.random() < self.recipe.swap_share:
            swap = [[1, 0, 2], [2, 1, 0]][rng.integers(2)]
        shape = tuple(self.settings.coarse_patch[axis] for axis in swap)
        spacing_mm = tuple(self.settings.coarse_spacing_mm[axis] for axis in swap)
        patch = self.cut(scan, centre, pose, shape, spacing_mm, rng)
        if rng.random() < _HEAD_SHARE:
            make_head(patch, rng)
        elif rng.random() < self.recipe.mass_share and not patch.liver.any():
            add_mass(patch, rng)
        augment(patch, self.settings.window_hu, rng)
        fields = (field.permute(swap) for field in (patch.hu, patch.liver, patch.scanned))
        return *fields, torch.tensor(pose[:, swap], dtype=torch.float32)

    def _place(self, rng: Generator) -> tuple[Prepared, Array]:
        """A scan, and the index in it on which to centre a patch."""
        if rng.random() < self.recipe.beyond_share and (scan := beyond_liver(self.livers, rng)):
            return scan, rng.uniform([0.4, 0.35, 0.35], [0.6, 0.65, 0.65]) * scan.voxels.shape
        negative = self.negatives and rng.random() < _NEGATIVE_SHARE
        scan = pick(self.negatives if negative else self.livers, rng)
        if not negative and rng.random() < 0.65:
            return scan, rng.choice(scan.surface) + rng.normal(0, 25, 3) / scan.spacing_mm
        return scan, rng.uniform([0, 0.25, 0.25], [1, 0.75, 0.75]) * scan.voxels.shape


class FineSamples(Samples):
    def __init__(self, settings: Settings, recipe: Recipe, device: torch.device) -> None:
        super().__init__(settings, recipe, device, recipe.fine_batch)
        self._look_alikes = LookAlikes()

    def sample(self, rng: Generator) -> tuple[Tensor, ...]:
        scan = pick(self.livers, rng)
        shape, spacing_mm = self.settings.fine_patch, self.settings.fine_spacing_mm
        pose = (
            wide_turn(rng) if rng.random() < self.recipe.distortion_share / 3 else small_turn(rng)
        )
        patch = self.cut(scan, self._centre(scan, rng), pose, shape, spacing_mm, rng)
        augment(patch, self.settings.window_hu, rng, rng.random() < self.recipe.thick_share)
        if rng.random() < self.recipe.context_share:
            context = imitate_coarse(patch, rng)
        else:
            context = torch.full_like(patch.hu, 0.5)
        # With no liver in view, the hardest case is that it matches whatever lies in the middle.
        middle = patch.hu[tuple(slice(3 * n // 8, 5 * n // 8, 2) for n in shape)].median()
        level = liver_level(patch, otherwise=max(float(middle), 20) + rng.normal(0, 15))
        liver_hu = torch.tensor(level + rng.normal(0, 5), dtype=torch.float32)
        return patch.hu, liver_hu, context, patch.liver, patch.scanned

    def _centre(self, scan: Prepared, rng: Generator) -> Array:
        recipe, centre = self.recipe, None
        if rng.random() < recipe.look_alike_share:
            centre = self._look_alikes.draw(scan, rng)
        elif rng.random() < recipe.left_lobe_share:
            centre = at_left_lobe(scan, rng)
        if centre is None:
            centre = near_liver(scan, rng, at_surface=rng.random() < recipe.boundary_share)
        return centre + rng.normal(0, 12, 3) / scan.spacing_mm
