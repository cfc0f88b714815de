"""The preprocessing and postprocessing that travel with an SBBS-CNN's weights."""

from dataclasses import dataclass

from hepar.changes import check_ranges
from hepar.errors import InputError
from hepar.resample import Window, check_window


@dataclass(frozen=True)
class Patches:
    """What a CifarNet sees. The defaults are the paper's, but for the window's floor."""

    window_hu: Window = (-160.0, 200.0)
    spacing_mm: float = 1.0
    sigma: float = 0.5
    """Of the Gaussian that removes noise, in voxels."""
    patch: int = 32
    kernel: int = 5

    def __post_init__(self) -> None:
        check_window(self.window_hu)
        check_ranges(self, spacing_mm=(0.5, 10), sigma=(0, 5))
        if self.kernel not in (3, 5, 7):
            raise InputError(f"Expected a kernel of 3, 5 or 7, got {self.kernel}.")
        sides = range(3 * self.kernel + 1, 129, 4)
        if self.patch not in sides:
            raise InputError(
                f"Expected a patch of {sides[0]}, {sides[1]}, … or {sides[-1]}, which two stages "
                f"with a kernel of {self.kernel} use in full; got {self.patch}."
            )

    @property
    def taps(self) -> int:
        """The side of a patch after both stages of convolution and pooling."""
        return (self.patch - 3 * (self.kernel - 1)) // 4


@dataclass(frozen=True)
class Settings(Patches):
    volumetric: bool = False
    """Supervoxels and 3D patches, in place of superpixels on each slice."""
    superpixels: int = 2000
    """On each slice. Before training, 0 asks for a choice by the variance curve."""
    supervoxel: int = 0
    """The distance between seeds in voxels, if `volumetric`. Likewise, 0 asks for a choice."""
    compactness: float = 0.1
    """The share of the window that weighs as much as the distance between two seeds."""
    entropy_window: int = 9
    min_entropy: float = 1.5
    """In bits. Superpixels with a lower mean do not train."""
    classes: int = 3
    theta: float = 0.5
    """The share of liver above which a mixed superpixel is boundary, and not background."""
    skip_air: bool = True
    smoothing_mm: float = 0.0
    """Of a Gaussian on the fused probability."""
    threshold: float = 0.0
    """On the fused probability. Before training, 0 asks for one to be learned."""
    morphology: bool = True
    opening_mm: float = 3.0
    closing_mm: float = 25.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(
            self,
            superpixels=(0, 100_000),
            supervoxel=(0, 16),
            compactness=(0.001, 100),
            entropy_window=(3, 31),
            min_entropy=(0, 7),
            classes=(2, 3),
            theta=(0, 0.99),
            smoothing_mm=(0, 20),
            threshold=(0, 0.99),
            opening_mm=(0, 60),
            closing_mm=(0, 60),
        )
        if self.entropy_window % 2 == 0:
            raise InputError(f"Expected an odd entropy_window, got {self.entropy_window}.")
        if self.volumetric and self.patch > 34:
            raise InputError(f"Expected a 3D patch of at most 34, got {self.patch}.")

    @property
    def dims(self) -> int:
        """How many axes a patch, a superpixel and the morphology span."""
        return 3 if self.volumetric else 2
