"""Turning a trained network into a compact ONNX graph."""

import copy
import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn


def to_onnx(network: nn.Module, inputs: dict[str, Tensor], outputs: list[str]) -> bytes:
    """Export `network` for 3D inputs of any size, with its norms folded into the kernels."""
    network = copy.deepcopy(network).cpu().eval()
    sizes = {name: {1: "z", 2: "y", 3: "x"} for name, value in inputs.items() if value.ndim == 4}
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The newer exporter writes the paths of the source files into the graph.
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            stream,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=sizes,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(stream.getvalue())
    _store_as_float16(model.graph)
    return model.SerializeToString()


def _store_as_float16(graph: onnx.GraphProto) -> None:
    """Halve the file. ONNX Runtime widens the kernels again when it loads them."""
    for tensor in graph.initializer:
        if len(tensor.dims) == 5:
            name, stored = tensor.name, f"{tensor.name}_float16"
            values = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(values, stored))
            graph.node.insert(
                0, helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT)
            )
