"""A 3 × 3 × 3 convolution that trains sooner on a CPU in float32.

It is Winograd's F(4, 3) along each axis (Lavin and Gray, 2016). A tile of 4³ outputs comes from
6³ inputs by 216 products for each pair of channels, where the plain way takes 1,728. PyTorch has
no such convolution in 3D. A field is (z, y, x, channel) here.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_TILE, _SPAN = 4, 6
_POINTS = torch.tensor([0, 1, -1, 2, -0.5], dtype=torch.float64)
"""Where the polynomials are evaluated, besides infinity. Larger ones would round worse."""
_MIN_WIDTH = 32  # With fewer channels, the transforms cost more than they save.


def _evaluation(terms: int) -> Tensor:
    """The matrix from a polynomial's coefficients to its values."""
    powers = torch.vander(_POINTS, terms, increasing=True)
    return torch.cat([powers, torch.eye(terms)[-1:]])


_FROM_KERNEL, _FROM_OUTPUT = _evaluation(3).float(), _evaluation(_TILE).float()
_FROM_INPUT = _evaluation(_SPAN).inverse().T.float().contiguous()


class WinogradConv(nn.Conv3d):
    """Keeps the size and has no bias. It takes the plain way wherever that is as quick."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, padding=1, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        learning = torch.is_grad_enabled() and not torch.onnx.is_in_onnx_export()
        float32 = input.is_cpu and not torch.is_autocast_enabled("cpu")
        fits = self.in_channels >= _MIN_WIDTH and not any(n % _TILE for n in input.shape[2:])
        if not (learning and float32 and fits):
            return super().forward(input)
        return _Convolution.apply(input.movedim(1, -1), self.weight).movedim(-1, 1)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, fields: Tensor, kernel: Tensor) -> Tensor:
        context.save_for_backward(fields, kernel)
        weights = _transformed(kernel.permute(2, 3, 4, 1, 0), _FROM_KERNEL)
        outputs = fields.new_empty(fields.shape)
        for field, output in zip(fields, outputs, strict=True):
            _write(_read(field) @ weights, output)
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        """Both gradients are convolutions of the output's, so its transform serves twice."""
        fields, kernel = context.saved_tensors
        mirrored = _transformed(kernel.flip(2, 3, 4).permute(2, 3, 4, 0, 1), _FROM_KERNEL)
        of_fields, of_mirrored = fields.new_empty(fields.shape), torch.zeros_like(mirrored)
        for field, of_output, of_field in zip(fields, gradients[0], of_fields, strict=True):
            tiles = _read(of_output)
            _write(tiles @ mirrored, of_field)
            of_mirrored.baddbmm_(tiles.mT, _transformed(_tiles(field, _TILE), _FROM_OUTPUT))
        of_kernel = _transformed(of_mirrored, _FROM_KERNEL.T).unflatten(0, (3, 3, 3))
        return of_fields, of_kernel.permute(3, 4, 0, 1, 2).flip(2, 3, 4)


def _read(field: Tensor) -> Tensor:
    padded = functional.pad(field, (0, 0, 1, 1, 1, 1, 1, 1))
    return _transformed(_tiles(padded, _SPAN), _FROM_INPUT)


def _write(products: Tensor, field: Tensor) -> None:
    tiles = _tiles(field, _TILE)
    tiles.copy_(_transformed(products, _FROM_OUTPUT.T).view(tiles.shape))


def _tiles(field: Tensor, side: int) -> Tensor:
    """A view with the place in a tile first: (z, y, x, tile's z, y, x, channel)."""
    cubes = field.unfold(0, side, _TILE).unfold(1, side, _TILE).unfold(2, side, _TILE)
    return cubes.permute(4, 5, 6, 0, 1, 2, 3)


def _transformed(cubes: Tensor, matrix: Tensor) -> Tensor:
    """Apply `matrix` along each axis of the cube that comes first, to (place, row, channel)."""
    side, before = matrix.shape
    values = cubes.contiguous()
    for axis in range(3):
        values = torch.bmm(matrix.expand(side**axis, -1, -1), values.view(side**axis, before, -1))
    return values.view(side**3, -1, cubes.shape[-1])
