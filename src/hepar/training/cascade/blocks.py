"""Rewriting a trained U-Net so that ONNX Runtime computes the same thing sooner.

Its 8-bit convolutions keep channels last, work on 64 outputs at once, and have no transposed
form. So a narrow layer is made to compute several voxels of a row as channels, and a transposed
one a 2 × 2 × 2 block. The permutations here cancel against ONNX Runtime's own.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hepar.training.cascade.unet import UNet

_OUTPUTS_AT_ONCE = 64


class BlockConv(nn.Conv3d):
    """`plain`, and then a ReLU unless it is transposed, computed a block of voxels at a time."""

    def __init__(self, plain: nn.Conv3d | nn.ConvTranspose3d) -> None:
        assert plain.bias is not None
        kernel = block_kernel(plain.weight.detach(), plain)
        count, step = len(kernel) // plain.out_channels, plain.stride[0]
        stride = (1, 1, 1) if plain.transposed else (step, step, count if step == 1 else 1)
        padding = (plain.kernel_size[0] - 1) // 2
        super().__init__(kernel.shape[1], len(kernel), 1, stride, padding)
        self.weight = nn.Parameter(kernel.contiguous())
        self.bias = nn.Parameter(plain.bias.detach().repeat(count))
        self.voxel_channels, self.doubles = plain.out_channels, plain.transposed

    def forward(self, input: Tensor) -> Tensor:
        blocks = super().forward(_regrouped(input, self.in_channels))
        if not self.doubles:
            return _regrouped(blocks.relu(), self.voxel_channels)
        batch, _, z, y, x = blocks.shape
        rows = blocks.permute(0, 2, 3, 4, 1).reshape(batch * z, y, x, 2, 2, -1)
        voxels = rows.permute(0, 3, 1, 4, 2, 5).reshape(batch, 2 * z, 2 * y, 2 * x, -1)
        return voxels.permute(0, 4, 1, 2, 3)


def use_blocks(unet: UNet) -> None:
    """Change `unet`, which must be in evaluation mode, in place. Its modules keep their names."""
    narrow: list[Any] = [*unet.down[0].children(), unet.merge[0]]
    for layer in narrow:
        convolution, norm, _ = layer
        layer[0] = BlockConv(fuse_conv_bn_eval(convolution, norm))
        del layer[1:]
    for n, up in enumerate(unet.up):
        assert isinstance(up, nn.ConvTranspose3d)
        unet.up[n] = BlockConv(up)


def block_kernel(kernel: Tensor, plain: nn.Conv3d | nn.ConvTranspose3d) -> Tensor:
    """Copies of `kernel`, which is shaped for `plain`, laid out for a `BlockConv` among zeros."""
    if plain.transposed:
        return kernel.permute(2, 3, 4, 1, 0).reshape(-1, plain.in_channels, 1, 1, 1)
    count, step = 2 if 2 * plain.out_channels <= _OUTPUTS_AT_ONCE else 1, plain.stride[0]
    shifts = [(step * n, step * (count - 1 - n)) for n in range(count)]
    row = torch.cat([functional.pad(kernel, shift) for shift in shifts])
    # Strided blocks do not overlap, so their input voxels can be read as channels too.
    return row if step == 1 else row.movedim(4, 1).flatten(1, 2)[..., None]


def _regrouped(field: Tensor, channels: int) -> Tensor:
    """The same rows, cut into positions of `channels` values. Channels last, nothing moves."""
    batch, _, z, y, _ = field.shape
    return field.permute(0, 2, 3, 4, 1).reshape(batch, z, y, -1, channels).permute(0, 4, 1, 2, 3)
