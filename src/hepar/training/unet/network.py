"""The 2D U-Net."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from hepar.training.slicewise.network import SliceNetwork, head, layer


class UNet(SliceNetwork):
    """Works at half resolution and below. Its head gives the 2 × 2 pixels of each position."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        self.up = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in pairwise(widths))
        self.merge = nn.ModuleList(layer(2 * width, width) for width in widths[:-1])
        self.head = head(widths[0], kernel=1, scale=2)

    def decode(self, levels: list[Tensor]) -> Tensor:
        features = levels[-1]
        for n in reversed(range(len(self.up))):
            features = self.merge[n](torch.cat([self.up[n](features), levels[n]], dim=1))
        return functional.pixel_shuffle(self.head(features), 2)
