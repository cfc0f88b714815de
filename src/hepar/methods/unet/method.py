"""Running the 2D U-Net on a scan."""

from pathlib import Path

from hepar.methods.slicewise.method import Slicewise
from hepar.methods.slicewise.settings import SliceSettings


def load(model: Path, threads: int, device: str) -> Slicewise[SliceSettings]:
    return Slicewise("unet", SliceSettings(), model, threads, device)
