"""The preprocessing that travels with an auto-context model."""

from dataclasses import dataclass

from hepar.errors import InputError
from hepar.resample import Window, check_window


@dataclass(frozen=True)
class Settings:
    window_hu: Window = (-160.0, 240.0)
    spacings_mm: tuple[float, ...] = (6.0, 6.0, 6.0, 4.0, 3.0, 2.0)
    """The voxel size of the appearance classifier, and of each round of context after it."""
    grey_levels: int = 32
    patch: int = 5
    """The side, in voxels, of the axial patch of a co-occurrence matrix."""
    alpha: float = 0.5
    """The share of the probability, against the image, in the walk's edge weights."""
    beta: float = 3.0
    seed_margin: float = 0.1
    """A probability this near to 0 or 1 is a seed."""

    def __post_init__(self) -> None:
        check_window(self.window_hu)
        if not (4 <= self.spacings_mm[0] <= 20 and all(1 <= mm <= 20 for mm in self.spacings_mm)):
            raise InputError("Expected spacings_mm from 1 to 20, and the first at least 4.")
        if self.grey_levels not in range(2, 257) or self.patch not in range(3, 32, 2):
            raise InputError("Expected 2 to 256 grey_levels, and an odd patch from 3 to 31.")
        if not (0 <= self.alpha <= 1 and 0 <= self.beta <= 1e6 and 0 < self.seed_margin < 0.5):
            raise InputError(
                "Expected alpha from 0 to 1, beta from 0 to a million, and seed_margin between "
                "0 and 0.5."
            )
