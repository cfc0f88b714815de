"""Training on all the supervoxels of a crop at once, with the relations between them."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from hepar.methods.sbbs.preprocess import normalised
from hepar.methods.sbbs.regions import (
    BACKGROUND,
    BOUNDARY,
    TRAITS,
    classes_of,
    clustered,
    patch_cells,
    salient,
    traits,
)
from hepar.methods.sbbs.settings import Settings
from hepar.training.augment import augment
from hepar.training.augment.anatomy import make_head
from hepar.training.cache import Prepared, by_liver, pick
from hepar.training.losses import dice_loss, weighted_mean
from hepar.training.patches import cut_patch, small_turn
from hepar.training.run import Run
from hepar.training.sbbs.cifarnet import CifarNet
from hepar.training.sbbs.decoys import add_arms, make_cylinder
from hepar.training.sbbs.relations import Relations

_NEGATIVE_SHARE = 0.06
_DECOY_SHARE = 0.03
_ARMS_SHARE = 0.3
_MIRRORED_SHARE = 0.15
_SURFACE_SHARE = 0.72
_OWN_LOSS = 0.2
"""The weight of the CifarNet's own answer, where relations give the final one."""


class SupervoxelTask:
    def __init__(
        self, cifarnet: CifarNet, run: Run, settings: Settings, scans: list[Prepared]
    ) -> None:
        self.cifarnet, self.run, self.settings = cifarnet, run, settings
        self.livers, self.negatives = by_liver(scans)
        inputs, width = cifarnet.head.in_features + TRAITS, run.recipe.relation_width
        self.relations = Relations(inputs, width, settings.classes) if width else None
        self.network = nn.ModuleList(filter(None, (cifarnet, self.relations))).to(run.device)
        self.lattice = tuple(-(-side // settings.supervoxel) for side in run.recipe.crop)

    def batch(self, rng: Generator) -> tuple[Tensor, ...]:
        samples = [self._sample(number, rng) for number in range(self.run.recipe.batch)]
        parts = (np.concatenate(part) for part in zip(*samples, strict=True))
        return tuple(torch.from_numpy(part).to(self.run.device) for part in parts)

    def loss(self, *batch: Tensor) -> Tensor:
        images, cells, described, scanned, classes, shares, weights = batch
        features = self.cifarnet.at_cells(images, cells)
        logits = self.cifarnet.head(features).float()
        emphasis = weights * torch.where(classes == BOUNDARY, self.run.recipe.boundary_patches, 1)
        loss = weighted_mean(functional.cross_entropy(logits, classes, reduction="none"), emphasis)
        if self.relations is not None:
            nodes = torch.cat([features, described], 1) * scanned[:, None]
            logits = self.relations.logits(nodes.unflatten(0, (-1, *self.lattice)))
            logits = logits.flatten(0, -2).float()
            errors = functional.cross_entropy(logits, classes, reduction="none")
            loss = _OWN_LOSS * loss + weighted_mean(errors, emphasis)
        fused = 1 - logits.softmax(1)[:, BACKGROUND]
        return 2 * loss + dice_loss(fused, shares, weights)

    def _sample(self, number: int, rng: Generator) -> tuple[np.ndarray, ...]:
        settings = self.settings
        negative = self.negatives and rng.random() < _NEGATIVE_SHARE
        scan = pick(self.negatives if negative else self.livers, rng)
        if not negative and rng.random() < _SURFACE_SHARE:
            middle = (rng.choice(scan.surface) + scan.surface.mean(axis=0)) / 2
            centre = middle + rng.normal(0, 30, 3) / scan.spacing_mm
        else:
            centre = rng.uniform([0, 0.3, 0.3], [1, 0.7, 0.7]) * scan.voxels.shape
        shape = tuple(side + settings.patch for side in self.run.recipe.crop)
        spacing_mm = np.full(3, settings.spacing_mm)
        pose = small_turn(rng) * [1, 1, -1 if rng.random() < _MIRRORED_SHARE else 1]
        patch = cut_patch(scan, centre, pose, shape, spacing_mm, rng, self.run.device)
        if rng.random() < _DECOY_SHARE:
            (make_head, make_cylinder)[rng.integers(2)](patch, rng)
        elif rng.random() < _ARMS_SHARE:
            add_arms(patch, rng)
        augment(patch, settings.window_hu, rng)

        image = normalised(patch.hu.cpu().numpy(), settings)
        inner = (slice(settings.patch // 2, -settings.patch // 2),) * 3
        regions = clustered(image[inner], settings, shape)
        shares = regions.mean_of(patch.liver[inner].cpu().numpy() > 0.5)
        # Beyond a scan's end, inference has no supervoxels.
        at = tuple(np.rint(regions.centroids).astype(int).T)
        scanned = patch.scanned[inner].cpu().numpy()[at]
        weights = scanned * salient(image[inner], regions, settings) * regions.sizes
        return (
            image[None],
            np.insert(patch_cells(regions.centroids, 3), 0, number, axis=1),
            traits(regions, settings.supervoxel),
            scanned,
            classes_of(shares, settings),
            shares,
            weights,
        )
