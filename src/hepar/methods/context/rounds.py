"""One round of auto-context on one scan. Training and inference share all of it."""

from typing import NamedTuple

import numpy as np

from hepar.errors import InputError
from hepar.methods.context import channels
from hepar.methods.context.atlas import placed
from hepar.methods.context.features import read_features
from hepar.methods.context.filters import blurred
from hepar.methods.context.settings import Settings
from hepar.methods.context.texture import Texture
from hepar.methods.context.trees import Trees
from hepar.methods.kernels import on_threads
from hepar.methods.parts import main_parts
from hepar.resample import covered_box, resample, respaced
from hepar.volume import Array, Grid, Volume, bounding_box

TISSUE_HU = -140
_MARGIN_VOXELS = 7
_MAX_BOX_ML = 70_000.0
_UNSURE = (0.012, 0.98)
"""A round classifies the voxels at which the smoothed last map lies between these."""
_CHUNK = 4096


class Classifier(NamedTuple):
    table: Array
    """The features that the trees read, as `features` describes them."""
    trees: Trees


class Subject:
    """An upright scan, with what all its rounds share."""

    def __init__(self, scan: Volume, settings: Settings) -> None:
        self.scan, self.settings = scan, settings
        grid = respaced(scan.grid, settings.spacings_mm[0])
        self.overview = resample(scan, grid, settings.window_hu)
        self.tissue = Volume(
            self.overview.array > max(TISSUE_HU, settings.window_hu[0] + 1), grid.affine
        )

    def image(self, spacing_mm: float, prior: Volume | None) -> Volume | None:
        """The whole scan at the first spacing, or else the box of the liver if there is one."""
        if prior is None or spacing_mm == self.settings.spacings_mm[0]:
            return self.overview
        box = bounding_box(main_parts(prior.array > 0.3, [0, -1]))
        if box is None:
            return None
        space = respaced(self.scan.grid, spacing_mm)
        region = prior.grid.cropped(box)
        grid = space.cropped(covered_box(space, region, _MARGIN_VOXELS * spacing_mm))
        _check_size(grid)
        return resample(self.scan, grid, self.settings.window_hu)


class Scene:
    """What a classifier sees of `image`: appearance, and the context of `prior` if there is one."""

    def __init__(self, subject: Subject, image: Volume, prior: Volume | None, atlas: Array) -> None:
        settings, hu = subject.settings, image.array
        self.image = image
        names = channels.APPEARANCE if prior is None else channels.CHANNELS
        self._stack = np.empty((len(names), *hu.shape), np.uint8)
        channels.store(self._stack, channels.appearance(hu, settings.window_hu))
        grey = self._stack[0].astype(np.uint16) * settings.grey_levels >> 8
        self._texture = Texture(grey, settings.grey_levels, settings.patch)
        if prior is None:
            self._near, unsure = np.zeros_like(hu), subject.tissue.array
        else:
            last = resample(prior, image.grid, (0, 1)).array
            self._near = blurred(last, 1.5)
            channels.store(self._stack, channels.context(hu, last, self._near, self._stack))
            channels.store(
                self._stack, channels.position(placed(atlas, subject.tissue, prior), image)
            )
            unsure = (self._near > _UNSURE[0]) & (self._near < _UNSURE[1])
        self.points = np.array(np.nonzero(unsure))
        """The voxels to classify, 3 × n."""

    def features(self, table: Array, points: Array) -> Array:
        return read_features(table, points, self._stack, self._normals(points), self._texture)

    def classified(self, classifier: Classifier, threads: int = 1) -> Volume:
        """The new probability map."""
        probability = (self._near > 0.5).astype(np.float32)

        def classify(start: int) -> None:
            points = self.points[:, start : start + _CHUNK]
            codes = self.features(classifier.table, points)
            probability[*points] = classifier.trees.probability(codes)

        on_threads(classify, range(0, self.points.shape[1], _CHUNK), threads)
        return Volume(probability, self.image.affine)

    def _normals(self, points: Array) -> Array:
        last = np.array(self._near.shape)[:, None] - 1
        slopes = np.array(
            [
                self._near[*np.minimum(points + step, last)]
                - self._near[*np.maximum(points - step, 0)]
                for step in np.eye(3, dtype=int)[:, :, None]
            ]
        )
        return slopes / (np.linalg.norm(slopes, axis=0) + 1e-6)


def _check_size(grid: Grid) -> None:
    if grid.size_ml > _MAX_BOX_ML:
        raise InputError(
            "What looks like liver is far larger than any real one. Check the voxel size in the "
            "scan's header."
        )
