"""The class probabilities of every superpixel, from convolutions that their patches share."""

import numpy as np

from hepar.methods.runtime import Network
from hepar.methods.sbbs.preprocess import AIR, with_margin
from hepar.methods.sbbs.regions import BACKGROUND, patch_cells, traits
from hepar.methods.sbbs.settings import Settings
from hepar.methods.sbbs.slic import Superpixels
from hepar.volume import Array

_SLAB_VOXELS = {2: 1 << 17, 3: 1 << 21}


class Classifier:
    """`parts` holds the CifarNet, and for some models a network of relations that follows it."""

    def __init__(
        self, settings: Settings, parts: dict[str, bytes], threads: int, device: str
    ) -> None:
        self.settings = settings
        self.dims = settings.dims
        self.patches = Network(parts["patches.onnx"], threads, device)
        related = "relations.onnx" in parts
        self.relations = Network(parts["relations.onnx"], threads, device) if related else None

    def __call__(self, image: Array, regions: Superpixels) -> Array:
        """A row of probabilities for each superpixel."""
        air = (regions.means < AIR) & self.settings.skip_air
        wanted = np.flatnonzero(~air | (self.relations is not None))
        cells = patch_cells(regions.centroids[wanted], self.dims)
        chances = np.zeros((len(air), self.settings.classes), np.float32)
        if self.relations is not None:
            features, _ = self.run_patches(image, cells)
            nodes = np.column_stack([features, traits(regions, self.settings.supervoxel)])
            (related,) = self.relations(nodes=nodes.reshape(1, *regions.lattice, -1))
            chances = related.reshape(chances.shape)
        elif len(wanted):
            _, chances[wanted] = self.run_patches(image, cells)
        chances[air] = np.arange(self.settings.classes) == BACKGROUND
        return chances

    def run_patches(self, image: Array, cells: Array) -> list[Array]:
        """The CifarNet's features and probabilities at `cells`, a slab of the image at a time."""
        image = with_margin(image, self.settings, self.dims)
        stride, extent = (2, self.settings.patch) if self.dims == 3 else (1, 1)
        layers = max(_SLAB_VOXELS[self.dims] // image[0].size, extent) // stride
        order = np.argsort(cells[:, 0], kind="stable")
        starts = np.searchsorted(cells[order, 0], np.arange(layers, cells[:, 0].max() + 1, layers))
        answers = []
        for group in filter(len, np.split(order, starts)):
            low, high = cells[group].min(axis=0), cells[group].max(axis=0)
            box = (
                slice(stride * low[0], stride * high[0] + extent),
                *(slice(2 * low[n], 2 * high[n] + self.settings.patch) for n in (1, 2)),
            )
            images, places = image[box], cells[group] - low
            if self.dims == 3:  # A batch of one, in place of a batch of slices.
                images, places = images[None], np.insert(places, 0, 0, axis=1)
            answers.append(self.patches(images=np.ascontiguousarray(images), cells=places))
        back = np.argsort(order)
        return [np.concatenate(parts)[back] for parts in zip(*answers, strict=True)]
