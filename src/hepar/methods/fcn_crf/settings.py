"""The settings that travel with a model of `fcn-crf`."""

from dataclasses import dataclass

import numpy as np

from hepar.errors import InputError
from hepar.methods.slicewise.settings import SliceSettings

_MAX_REACH_VOXELS = 16
_MAX_ITERATIONS = 50


@dataclass(frozen=True)
class Settings(SliceSettings):
    """The network's preprocessing, and the random field, which training does not depend on."""

    crf_iterations: int = 5
    crf_reach_mm: tuple[float, float] = (12.5, 12.0)
    """How far voxels are coupled across slices, and within one. With 0 first, the field is 2D."""
    appearance_weight: float = 20.0
    appearance_mm: float = 10.0
    appearance_hu: float = 10.0
    smoothness_weight: float = 1.0
    smoothness_mm: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.crf_iterations <= _MAX_ITERATIONS:
            raise InputError(f"Expected crf_iterations from 0 to {_MAX_ITERATIONS}.")
        reach = np.divide(self.crf_reach_mm, (self.slice_mm, self.pixel_mm))
        if not 0 <= reach.min() <= reach.max() <= _MAX_REACH_VOXELS:
            raise InputError(
                f"Expected crf_reach_mm from 0 to {_MAX_REACH_VOXELS} times slice_mm and pixel_mm."
            )
        if not (0 <= self.appearance_weight <= 1000 and 0 <= self.smoothness_weight <= 1000):
            raise InputError("Expected appearance_weight and smoothness_weight from 0 to 1000.")
        if min(self.appearance_mm, self.appearance_hu, self.smoothness_mm) < 0.1:
            raise InputError(
                "Expected at least 0.1 in appearance_mm, appearance_hu, smoothness_mm."
            )
