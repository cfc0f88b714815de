"""Running a network with ONNX Runtime."""

import os

from hepar.errors import InputError, ModelError
from hepar.volume import Array

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, when onnxruntime is first imported.

import onnxruntime

onnxruntime.disable_telemetry_events()

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class Network:
    """An ONNX graph, called with its inputs by name."""

    def __init__(self, graph: bytes, threads: int, device: str) -> None:
        if device not in _PROVIDERS:
            raise InputError(f"There is no device {device!r}. Choose cpu or cuda.")
        provider = _PROVIDERS[device]
        if provider not in onnxruntime.get_available_providers():
            raise InputError(
                "This ONNX Runtime has no CUDA provider. Replace the onnxruntime package with "
                "onnxruntime-gpu, or use --device cpu."
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # Every scan has another shape.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=[provider])
        except Exception as error:  # Its errors share no narrower base class.
            raise ModelError(
                "The model holds a network that ONNX Runtime cannot load. Copy or train it again."
            ) from error
        if provider not in self._session.get_providers():
            raise InputError("CUDA did not start. Check the GPU's driver, or use --device cpu.")
        self.inputs = {node.name for node in self._session.get_inputs()}

    def __call__(self, **inputs: Array) -> list[Array]:
        """The outputs. Inputs that the graph does not use are left out."""
        return self._session.run(None, {name: inputs[name] for name in self.inputs})
