"""The settings of inference that travel with a cascade's weights."""

from dataclasses import dataclass

from hepar.changes import check_ranges
from hepar.errors import InputError
from hepar.resample import Window, check_window

GRAPHS = ("coarse.onnx", "fine.onnx")
STRIDE = 16
"""The networks take sides that are a multiple of this."""
MIN_LIVER_ML = 10.0
MAX_BOX_ML = 100_000.0


@dataclass(frozen=True)
class Settings:
    """Triples run along the upright axes: head, back, left."""

    window_hu: Window = (-160.0, 240.0)
    coarse_spacing_mm: tuple[float, float, float] = (5.0, 5.0, 5.0)
    coarse_patch: tuple[int, int, int] = (48, 64, 64)
    fine_spacing_mm: tuple[float, float, float] = (2.0, 1.5, 1.5)
    fine_patch: tuple[int, int, int] = (64, 96, 96)
    """A network trains on patches of this size, and a smaller scan is padded to it."""
    thick_bias: float = 0.0
    """Added to the liver's log-odds on slices of 10 mm or more. It fades to 0 at 5 mm."""

    def __post_init__(self) -> None:
        check_window(self.window_hu)
        check_ranges(self, thick_bias=(-3, 3))
        triples = self.coarse_spacing_mm, self.fine_spacing_mm, self.coarse_patch, self.fine_patch
        if any(len(triple) != 3 for triple in triples):
            raise InputError("Expected three values in each spacing and patch.")
        if not all(0.5 <= mm <= 20 for mm in (*self.coarse_spacing_mm, *self.fine_spacing_mm)):
            raise InputError("Expected spacings from 0.5 to 20 mm.")
        # At 32 the deepest level is two voxels thick, where oneDNN's bfloat16 gradients are wrong.
        if any(n % STRIDE or not 48 <= n <= 512 for n in (*self.coarse_patch, *self.fine_patch)):
            raise InputError(f"Expected patch sides from 48 to 512, in multiples of {STRIDE}.")
