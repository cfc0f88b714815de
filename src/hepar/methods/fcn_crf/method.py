"""Running the network and the random field on a scan."""

from pathlib import Path

from hepar.methods import Prediction
from hepar.methods.fcn_crf.crf import mean_field
from hepar.methods.fcn_crf.settings import Settings
from hepar.methods.slicewise.method import Slicewise, cleaned_up
from hepar.resample import resample
from hepar.volume import Array, Volume


class FcnCrf(Slicewise[Settings]):
    def predict(self, scan: Volume) -> Prediction:
        scan = scan.upright()

        def field(found: Volume) -> Array:
            image = resample(scan, found.grid, self.settings.window_hu)
            return mean_field(found.array, image, self.settings)

        return cleaned_up(self.classify(scan), field)


def load(model: Path, threads: int, device: str) -> FcnCrf:
    return FcnCrf("fcn-crf", Settings(), model, threads, device)
