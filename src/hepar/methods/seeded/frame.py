"""Running a model-based method on a scan: seed, evolution, and one solid organ."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from hepar.methods import Prediction
from hepar.methods.parts import keep_only, liver_ml, main_parts
from hepar.methods.seeded.anchor import find_anchor
from hepar.methods.seeded.scene import Scene, build_scene
from hepar.methods.seeded.settings import Settings
from hepar.volume import Array, Volume

_MIN_LIVER_ML = 50.0
_SMOOTHING_MM = 3.0
_IN_SLICE = ndimage.generate_binary_structure(2, 1)[None]


class Seeded:
    """A method that is its `evolve`: from a scene to the share of each voxel that is liver."""

    model_hash = None
    volume_error_percent = None

    def __init__(self, settings: Settings, evolve: Callable[[Scene], Array]) -> None:
        self.settings = settings
        self._evolve = evolve

    def predict(self, scan: Volume, initial: Volume | None = None) -> Prediction:
        scan = scan.upright()
        found = find_anchor(scan) if initial is None else (initial.upright(), False)
        if found is None:
            return Prediction(None)
        mark, mirrored = found
        if mirrored:
            scan = scan.reordered((0, 1, 2), (False, False, True))
        scene = build_scene(scan, mark, initial is not None, self.settings)
        if scene is None:
            return Prediction(None)
        steps = {
            "seed": scene.seed.astype(np.float32),
            "likeness": (scene.likeness.clip(-1) + 1) / 2,
        }
        maps = {name: Volume(array, scene.grid.affine) for name, array in steps.items()}
        probability = Volume(self.outline(scene), scene.grid.affine)
        if liver_ml(probability) < _MIN_LIVER_ML:
            return Prediction(None, maps=maps)
        return Prediction(probability, mirrored, maps=maps)

    def outline(self, scene: Scene) -> Array:
        """The evolved seed as a smooth map, with the vessels and tumours that it surrounds."""
        share = self._evolve(scene).astype(np.float32)
        liver = share > 0.5
        share[ndimage.binary_fill_holes(liver, _IN_SLICE) & ~liver] = 1
        probability = ndimage.gaussian_filter(share, _SMOOTHING_MM / self.settings.spacing_mm)
        keep_only(probability, main_parts(probability > 0.5, [0, -1]))
        return probability
