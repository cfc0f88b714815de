"""The preprocessing that travels with a 2D network's weights."""

from dataclasses import dataclass

from hepar.errors import InputError
from hepar.resample import Window, check_window

STRIDE = 32
"""The networks take sides that are a multiple of this."""
GRAPH = "network.onnx"
"""The network's name in the model file."""


@dataclass(frozen=True)
class SliceSettings:
    window_hu: Window = (-160.0, 240.0)
    pixel_mm: float = 2.0
    slice_mm: float = 2.5
    """Thinner slices are averaged to this. Thicker ones stay as they are."""

    def __post_init__(self) -> None:
        check_window(self.window_hu)
        if not (0.5 <= self.pixel_mm <= 20 and 0.5 <= self.slice_mm <= 20):
            raise InputError("Expected pixel_mm and slice_mm from 0.5 to 20.")
