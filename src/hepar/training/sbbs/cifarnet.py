"""The paper's CifarNet, on single patches or with its convolutions shared across an image."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hepar.methods.sbbs.settings import Patches
from hepar.training.sbbs.recipe import Schedule

# Krizhevsky et al. (2012), to whom the paper refers for these.
_LRN_K, _LRN_ALPHA, _LRN_CHANNELS = 2.0, 1e-4, 5


class _Stage(nn.Module):
    """An unpadded convolution, tanh, max pooling and local response normalisation."""

    band: Tensor

    def __init__(self, dims: int, inputs: int, outputs: int, kernel: int, lrn: bool) -> None:
        super().__init__()
        self.lrn = lrn
        self.convolution = {2: nn.Conv2d, 3: nn.Conv3d}[dims](inputs, outputs, kernel)
        self._convolve = {2: functional.conv2d, 3: functional.conv3d}[dims]
        self._pool = {2: functional.max_pool2d, 3: functional.max_pool3d}[dims]
        near = (torch.arange(outputs)[:, None] - torch.arange(outputs)).abs() <= _LRN_CHANNELS // 2
        band = (_LRN_ALPHA * near).reshape(outputs, outputs, *[1] * dims)
        self.register_buffer("band", band, persistent=False)

    def forward(self, features: Tensor, stride: int = 2, dilation: int = 1) -> Tensor:
        weight, bias = self.convolution.weight, self.convolution.bias
        features = self._convolve(features, weight, bias, dilation=dilation)
        # tanh rises, so it may follow the pooling, where there are fewer values.
        features = self._pool(features, 2, stride, dilation=dilation).tanh()
        if not self.lrn:
            return features
        root = (_LRN_K + self._convolve(features * features, self.band)).sqrt()
        return features / (root * root.sqrt())  # β = 0.75


class CifarNet(nn.Module):
    def __init__(self, dims: int, shape: Patches, schedule: Schedule, classes: int) -> None:
        super().__init__()
        first, second, hidden = schedule.widths
        self.dims, self.taps, self.centre = dims, shape.taps, schedule.centre
        self.first = _Stage(dims, 1, first, shape.kernel, schedule.lrn)
        self.second = _Stage(dims, first, second, shape.kernel, schedule.lrn)
        self.dense = nn.Linear(shape.taps**dims * second, hidden)
        self.head = nn.Linear(hidden, classes)
        for name, values in self.named_parameters():
            if name.endswith("bias"):
                nn.init.constant_(values, 0.1)
            else:
                nn.init.trunc_normal_(values, std=0.05, a=-0.1, b=0.1)

    def on_patches(self, patches: Tensor) -> Tensor:
        """The logits of a batch of patches."""
        features = self.second(self.first(self._channel(patches)))
        return self.head(self.dense(features.movedim(1, -1).flatten(1)).tanh())

    def at_cells(self, images: Tensor, cells: Tensor) -> Tensor:
        """The dense layer's output for the patches that start at twice their `cells`.

        A row of `cells` begins with the number of its image.
        """
        features = self.second(self.first(self._channel(images)), stride=1)
        features = features.movedim(1, self.dims + 1)
        taps = 2 * torch.arange(self.taps, device=cells.device)
        places = cells[:, :1]
        for axis in range(1, self.dims + 1):
            along = cells[:, axis : axis + 1] + taps
            places = (places[:, :, None] * features.shape[axis] + along[:, None]).flatten(1)
        chosen = features.flatten(0, -2).index_select(0, places.flatten())
        return self.dense(chosen.reshape(-1, self.dense.in_features)).tanh()

    def at_pixels(self, images: Tensor) -> Tensor:
        """The logits (image, class, y, x) of the 2D patch that starts at each pixel."""
        features = self.second(self.first(self._channel(images), stride=1), stride=1, dilation=2)
        dense = self.dense.weight.unflatten(1, (self.taps, self.taps, -1)).movedim(3, 1)
        hidden = functional.conv2d(features, dense, self.dense.bias, dilation=4).tanh()
        return functional.conv2d(hidden, self.head.weight[..., None, None], self.head.bias)

    def forward(self, images: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """What inference runs: the features and the class probabilities at `cells`."""
        features = self.at_cells(images, cells)
        return features, self.head(features).softmax(1)

    def _channel(self, images: Tensor) -> Tensor:
        if self.centre:
            images = 4 * images - 2
        return images[..., None].movedim(self.dims + 1, 1)  # Channels last, which is quicker.
