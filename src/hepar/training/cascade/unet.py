"""The 3D U-Net that both stages of the cascade use."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from hepar.training.cascade.winograd import WinogradConv


def _normed(convolution: nn.Conv3d) -> nn.Sequential:
    norm = nn.BatchNorm3d(convolution.out_channels)
    return nn.Sequential(convolution, norm, nn.ReLU(inplace=True))


def _layer(width: int) -> nn.Sequential:
    return _normed(WinogradConv(width))


def _halving(inputs: int, outputs: int) -> nn.Sequential:
    return _normed(nn.Conv3d(inputs, outputs, 2, 2, bias=False))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_layer(width), _layer(width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.branch(features)).relu_()


class UNet(nn.Module):
    """A U-Net that works at half resolution and below, where convolutions cost an eighth.

    The stem folds each 2 × 2 × 2 block into channels and the head unfolds one, so the input and
    the output both keep full resolution.
    """

    def __init__(self, inputs: int, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        self.classes = classes
        stem = nn.Sequential(_halving(inputs, widths[0]), _layer(widths[0]))
        self.down = nn.ModuleList(
            [stem, *(nn.Sequential(_halving(a, b), _Residual(b)) for a, b in pairwise(widths))]
        )
        self.up = nn.ModuleList(nn.ConvTranspose3d(b, a, 2, 2) for a, b in pairwise(widths))
        self.merge = nn.ModuleList(_layer(width) for width in widths[:-1])
        self.head = nn.Conv3d(widths[0], 8 * classes, 1)

    def forward(self, channels: Tensor) -> tuple[Tensor, Tensor]:
        """Folded logits (batch, class, 8, z, y, x), and the features at quarter resolution."""
        levels = []
        for stage in self.down:
            channels = stage(channels)
            levels.append(channels)
        for n in reversed(range(len(self.up))):
            levels[n] = self.merge[n](self.up[n](levels[n + 1]) + levels[n])
        logits = self.head(levels[0]).float().contiguous()
        return logits.reshape(-1, self.classes, 8, *logits.shape[2:]), levels[1]


def fold(field: Tensor) -> Tensor:
    """(batch, z, y, x) to the head's layout (batch, 8, z/2, y/2, x/2)."""
    batch, z, y, x = field.shape
    blocks = field.reshape(batch, z // 2, 2, y // 2, 2, x // 2, 2)
    return blocks.permute(0, 2, 4, 6, 1, 3, 5).reshape(batch, 8, z // 2, y // 2, x // 2)


def unfold(folded: Tensor) -> Tensor:
    """The inverse of `fold`."""
    batch, _, z, y, x = folded.shape
    blocks = folded.reshape(batch, 2, 2, 2, z, y, x)
    return blocks.permute(0, 4, 1, 5, 2, 6, 3).reshape(batch, 2 * z, 2 * y, 2 * x)
