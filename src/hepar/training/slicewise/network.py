"""The encoder that both 2D networks start with."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn


def layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def head(inputs: int, kernel: int, scale: int) -> nn.Conv2d:
    """The logits of the `scale` × `scale` pixels at each position, ready for a pixel shuffle."""
    convolution = nn.Conv2d(inputs, scale**2, kernel, padding=kernel // 2)
    assert convolution.bias is not None
    nn.init.constant_(convolution.bias, -2)  # Most of a slice is background.
    return convolution


class SliceNetwork(nn.Module, ABC):
    """Takes slices of clipped Hounsfield units, so that their scaling is exported with it.

    Each level of the encoder halves the resolution and has two convolutions.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        halvings = layer(1, widths[0], 4, 2), *(layer(a, b, 3, 2) for a, b in pairwise(widths))
        self.down = nn.ModuleList(
            nn.Sequential(halving, layer(width, width))
            for halving, width in zip(halvings, widths, strict=True)
        )

    @abstractmethod
    def decode(self, levels: list[Tensor]) -> Tensor:
        """Logits (batch, 1, y, x) at full resolution, from the encoder's levels, finest first."""

    def logits(self, hu: Tensor) -> Tensor:
        features, levels = (hu.unsqueeze(1) - 40) / 100, []
        for stage in self.down:
            features = stage(features)
            levels.append(features)
        return self.decode(levels)[:, 0].float()

    def forward(self, hu: Tensor) -> Tensor:
        """The liver's probability."""
        return self.logits(hu).sigmoid()
