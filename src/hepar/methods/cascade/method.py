"""Running the cascade on a scan."""

from pathlib import Path

from hepar.methods import Prediction
from hepar.methods.cascade.coarse import Locator
from hepar.methods.cascade.fine import Outliner
from hepar.methods.cascade.pose import along_the_body, turned_to_pose
from hepar.methods.cascade.settings import GRAPHS, MIN_LIVER_ML, Settings
from hepar.methods.modelfile import read_model
from hepar.methods.parts import liver_ml
from hepar.methods.runtime import Network
from hepar.volume import Volume

PACKAGED_MODEL = Path(__file__).with_name("cascade.hepar")

# Both measured on scans that the model had not trained on; docs/model-card.md has the method.
_MIN_CONFIDENCE = 0.91
_VOLUME_ERROR_PERCENT = 7.0


class Cascade:
    def __init__(self, model: Path, threads: int, device: str) -> None:
        file = read_model(model, "cascade")
        settings = file.restored(Settings, *GRAPHS)
        coarse, fine = (Network(file.parts[name], threads, device) for name in GRAPHS)
        self.locate = Locator(coarse, settings, threads)
        self.outline = Outliner(fine, settings, threads)
        self.model_hash = file.sha256
        self.volume_error_percent = _VOLUME_ERROR_PERCENT if model == PACKAGED_MODEL else None

    def predict(self, scan: Volume) -> Prediction:
        first = self.locate(scan.upright())
        if first is None:
            return Prediction(None)
        seen = along_the_body(first, self.locate)
        turned = turned_to_pose(seen)
        found = self.outline(turned or seen.scan, seen)
        if liver_ml(found.probability) < MIN_LIVER_ML:
            return Prediction(None)
        suspect, maps = seen is not first or turned is not None, {"coarse": seen.probability}
        floor = 1 if seen.contested else _MIN_CONFIDENCE
        opinion = found.second_opinion
        return Prediction(found.probability, suspect, opinion, floor, maps, found.in_pieces)


def load(model: Path | None, threads: int, device: str) -> Cascade:
    return Cascade(model or PACKAGED_MODEL, threads, device)
