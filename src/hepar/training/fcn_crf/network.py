"""A fully convolutional network in the manner of FCN-8s."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from hepar.training.slicewise.network import SliceNetwork, head, layer

_SCORES = 32
"""Channels in a score map. A single one could not say where in its 8 × 8 pixels an edge runs."""


class Fcn(SliceNetwork):
    """Sums score maps at strides 32, 16 and 8 and enlarges the sum, all by linear layers."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(widths)
        self.classifier = nn.Sequential(layer(widths[4], widths[4]), layer(widths[4], widths[4], 1))
        self.score = nn.ModuleList(nn.Conv2d(width, _SCORES, 1) for width in widths[2:])
        self.up = nn.ModuleList(nn.ConvTranspose2d(_SCORES, _SCORES, 4, 2, 1) for _ in range(2))
        # With the shuffle, this is a transposed convolution of stride 8, and quicker.
        self.head = head(_SCORES, kernel=3, scale=8)

    def decode(self, levels: list[Tensor]) -> Tensor:
        scores = self.score[2](self.classifier(levels[4]))
        for n in (1, 0):
            scores = self.up[n](scores) + self.score[n](levels[n + 2])
        return functional.pixel_shuffle(self.head(scores), 8)
