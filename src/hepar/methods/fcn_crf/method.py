"""Running the network and the random field on a scan."""

from pathlib import Path

from hepar.methods.fcn_crf.crf import mean_field
from hepar.methods.fcn_crf.settings import Settings
from hepar.methods.slicewise.method import Slicewise
from hepar.resample import resample
from hepar.volume import Array, Volume


class FcnCrf(Slicewise[Settings]):
    def refine(self, found: Volume, scan: Volume) -> Array:
        image = resample(scan, found.grid, self.settings.window_hu)
        return mean_field(found.array, image, self.settings)


def load(model: Path, threads: int, device: str) -> FcnCrf:
    return FcnCrf("fcn-crf", Settings(), model, threads, device)
