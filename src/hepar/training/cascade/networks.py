"""The two networks. They take clipped Hounsfield units, so their scaling is exported with them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from hepar.training.cascade.unet import UNet, unfold


def _channels(*fields: Tensor) -> Tensor:
    stacked = torch.stack(fields, dim=1)
    if torch.onnx.is_in_onnx_export():
        return stacked
    return stacked.contiguous(memory_format=torch.channels_last_3d)


def _scaled(hu: Tensor) -> Tensor:
    return (hu - 40) / 100


class CoarseNetwork(nn.Module):
    """Finds the liver however the patient lies, and says how that is."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(1, widths, classes=1)
        self.pose_head = nn.Conv3d(widths[1], 9, 1)

    def raw(self, hu: Tensor) -> tuple[Tensor, Tensor]:
        """Folded logits, and at quarter resolution the matrix from array axes to body axes."""
        logits, features = self.unet(_channels(_scaled(hu)))
        return logits[:, 0], self.pose_head(features).float()

    def forward(self, hu: Tensor) -> tuple[Tensor, Tensor]:
        """The liver's probability, and the pose as its voxels vote."""
        logits, poses = self.raw(hu)
        probability = logits.sigmoid()
        votes = functional.avg_pool3d(probability.mean(1, keepdim=True), 2) ** 2
        pose = (poses * votes).sum((2, 3, 4)) / (votes.sum((2, 3, 4)) + 1e-6)
        return unfold(probability), pose.reshape(-1, 3, 3)


class FineNetwork(nn.Module):
    """Outlines the liver of an upright patient. Class 0 is the background."""

    def __init__(self, widths: Sequence[int], classes: int, use_context: bool) -> None:
        super().__init__()
        self.use_context = use_context
        self.unet = UNet(3, widths, classes)

    def raw(self, hu: Tensor, liver_hu: Tensor, context: Tensor) -> Tensor:
        """Folded logits. `liver_hu` centres a narrow window, the same in any contrast phase."""
        narrow = torch.tanh((hu - liver_hu.reshape(-1, 1, 1, 1)) / 50)
        hint = 2 * context - 1 if self.use_context else torch.zeros_like(hu)
        return self.unet(_channels(_scaled(hu), narrow, hint))[0]

    def forward(self, hu: Tensor, liver_hu: Tensor, context: Tensor) -> Tensor:
        """The liver's probability: interior and boundary together."""
        logits = self.raw(hu, liver_hu, context)
        odds = (logits[:, 1:] - logits[:, :1]).clamp(max=30).exp().sum(1)
        return unfold(odds / (1 + odds))
