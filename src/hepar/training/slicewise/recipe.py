"""The choices of a 2D network's training that `--set` can change."""

from dataclasses import dataclass

from hepar.errors import InputError
from hepar.methods.slicewise.settings import STRIDE


@dataclass(frozen=True)
class Recipe:
    steps: int = 30000
    batch: int = 8
    patch: int = 160
    """The side of a training slice, in pixels."""
    widths: tuple[int, int, int, int, int] = (16, 32, 64, 96, 128)
    """The channels at each level, from a half of the resolution to a thirty-second."""
    rate: float = 0.004
    liver_share: float = 0.7
    """The share of slices drawn at the liver's surface. The rest come from anywhere."""
    augment_share: float = 0.5
    """The share of slices whose appearance is changed. Every slice is warped."""

    def __post_init__(self) -> None:
        if min(self.steps, self.batch, *self.widths, self.rate) <= 0:
            raise InputError("steps, batch, widths and rate must be above 0.")
        # At 64 the deepest level is two pixels wide, where oneDNN's bfloat16 gradients are wrong.
        if self.patch % STRIDE or not 96 <= self.patch <= 1024:
            raise InputError(f"Expected a patch from 96 to 1024, in multiples of {STRIDE}.")
        if not (0 <= self.liver_share <= 1 and 0 <= self.augment_share <= 1):
            raise InputError("liver_share and augment_share must lie between 0 and 1.")
