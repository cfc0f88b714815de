"""Taking the weights of an exported network back into PyTorch, to train them further."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor, nn

from hepar.errors import ModelError
from hepar.training.cascade.blocks import block_kernel

_KERNEL_RMS = 0.07
"""About where training leaves a kernel, so that a rate means what it did then."""


@torch.no_grad()
def restore(network: nn.Module, run: Callable[[], Any], *graphs: tuple[float, bytes]) -> None:
    """Give `network` the weights of `graphs`, each in its share. `run` passes it a typical batch.

    The export folded each batch norm into its convolution; the batch parts them again.
    """
    sources = [(share, _layers(graph)) for share, graph in graphs]
    hooks, modules = [], list(network.named_modules())
    for (name, module), (_, following) in pairwise([*modules, ("", network)]):
        if isinstance(module, nn.Conv3d | nn.ConvTranspose3d):
            weight, bias = torch.zeros(module.weight.shape), torch.zeros(module.out_channels)
            for share, layers in sources:
                kernel, offsets = layers.get(name, (torch.empty(0),) * 2)
                weight += share * _plain(kernel, module)
                bias += share * offsets[: module.out_channels]
            if module.bias is None:
                gain = _KERNEL_RMS / weight.flatten(1).square().mean(1).sqrt().clamp(min=1e-6)
                weight = weight * gain.reshape(-1, 1, 1, 1, 1)
                hooks.append(following.register_forward_pre_hook(partial(_fit_norm, gain, bias)))
            else:
                module.bias.copy_(bias)
            module.weight.copy_(weight)
    network.eval()
    run()
    for hook in hooks:
        hook.remove()


def _plain(stored: Tensor, module: nn.Conv3d | nn.ConvTranspose3d) -> Tensor:
    """The kernel of `module` from one that is stored as it is, or laid out for blocks."""
    shape = module.weight.shape
    if stored.shape == shape:
        return stored
    origins = block_kernel(torch.arange(1, shape.numel() + 1).reshape(shape), module)
    if stored.shape != origins.shape:
        raise ModelError("The model of --from has other widths or classes. Set the same.")
    values = torch.empty(shape.numel() + 1)
    values[origins] = stored
    return values[1:].reshape(shape)


def _fit_norm(gain: Tensor, bias: Tensor, norm: Any, inputs: tuple[Tensor]) -> None:
    """Give `norm` the statistics of its input, and have it compute input / gain + bias."""
    variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3, 4))
    gain, bias = gain.to(mean.device), bias.to(mean.device)
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance)
    norm.weight.copy_((variance + norm.eps).sqrt() / gain)
    norm.bias.copy_(mean / gain + bias)


def _layers(graph: bytes) -> dict[str, tuple[Tensor, ...]]:
    """The weight and bias of each convolution in float32, by the name of its module."""
    model = onnx.load_from_string(graph).graph
    values = {each.name: to_array(each) for each in model.initializer}
    layers = {}
    for node in model.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in values:
            whole, scale = values[node.input[0]], values[node.input[1]]
            values[node.output[0]] = (whole.T * scale).T.astype(np.float32)
        elif node.op_type in ("Conv", "ConvTranspose"):
            layers[_module_name(node.name)] = tuple(torch.tensor(values[n]) for n in node.input[1:])
    return layers


def _module_name(node: str) -> str:
    """A node's path repeats its parents: /unet/down.0/down.0.1/Conv is in unet.down.0.1."""
    scopes = node.split("/")[1:-1]
    return ".".join(a for a, b in pairwise([*scopes, ""]) if not b.startswith(f"{a}."))
