"""Turning a trained network into a small, quick ONNX graph."""

import copy
import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

import hepar.methods.runtime  # noqa: F401  It turns ONNX Runtime's telemetry off before the import.
from hepar.volume import Array

type Inputs = dict[str, Tensor]


def to_onnx(
    network: nn.Module, examples: Sequence[Inputs], outputs: list[str], quantised: bool = True
) -> bytes:
    """Export `network` for inputs of any size, by default with 8-bit convolutions.

    The range of each activation is taken from `examples`.
    """
    network = copy.deepcopy(network).cpu().eval()
    first = {name: value.cpu() for name, value in examples[0].items()}
    sizes = {name: {n: f"{name}{n}" for n in range(value.ndim)} for name, value in first.items()}
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        exact, compact = Path(scratch, "float32.onnx"), Path(scratch, "int8.onnx")
        # The newer exporter writes the paths of the source files into the graph.
        torch.onnx.export(
            network,
            tuple(first.values()),
            str(exact),
            input_names=list(first),
            output_names=outputs,
            dynamic_axes=sizes,
            opset_version=17,
            dynamo=False,
        )
        if not quantised:
            return exact.read_bytes()
        _quantise(exact, compact, examples)
        return _with_cheap_shapes(compact)


def _quantise(source: Path, target: Path, examples: Sequence[Inputs]) -> None:
    import onnx
    from onnxruntime import quantization

    graph = onnx.load(source).graph
    used = [node.name for node in graph.input]
    constants = {node.output[0] for node in graph.node if node.op_type == "Constant"}
    formulas = [node.name for node in graph.node if constants.intersection(node.input)]
    feeds = ({name: example[name].cpu().numpy() for name in used} for example in examples)

    class Examples(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Array] | None:
            return next(feeds, None)

    logging.disable(logging.WARNING)  # It advises a preprocessing that the export has done.
    try:
        quantization.quantize_static(
            source,
            target,
            Examples(),
            op_types_to_quantize=["Conv", "Relu", "Add"],
            nodes_to_exclude=formulas,  # Only the sums of two feature maps are safe in 8 bits.
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            per_channel=True,
            reduce_range=True,  # With full 8-bit weights, sums overflow on CPUs without VNNI.
        )
    finally:
        logging.disable(logging.NOTSET)


def _with_cheap_shapes(graph: Path) -> bytes:
    """Have `Shape` read a tensor's 8-bit form, or it is made float32 for its shape alone."""
    import onnx

    model = onnx.load(graph)
    nodes = model.graph.node
    compact = {n.output[0]: n.input[0] for n in nodes if n.op_type == "DequantizeLinear"}
    for node in nodes:
        if node.op_type == "Shape":
            node.input[0] = compact.get(node.input[0], node.input[0])
    return model.SerializeToString()
