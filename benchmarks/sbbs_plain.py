"""The SBBS-CNN the plain way: scikit-image's SLIC, and one forward pass for every superpixel."""

import numpy as np
from scipy import ndimage
from skimage.segmentation import slic

from hepar.methods.sbbs.maps import Maps
from hepar.methods.sbbs.method import SuperpixelCNN
from hepar.methods.sbbs.preprocess import preprocessed, with_margin
from hepar.methods.sbbs.regions import patch_cells, traits
from hepar.methods.sbbs.settings import Settings
from hepar.methods.sbbs.slic import Superpixels
from hepar.resample import padded, respaced
from hepar.volume import Array, Volume


class PlainCNN(SuperpixelCNN):
    """Shares the weights, the preprocessing and the outline with the fast one."""

    def classify(self, scan: Volume) -> Maps:
        classifier, scan = self.classifier, scan.upright()
        settings, dims = classifier.settings, classifier.dims
        grid = respaced(scan.grid, settings.spacing_mm)
        if settings.volumetric:
            grid, _ = padded(grid, 1, settings.supervoxel)
        image = preprocessed(scan, grid, settings)
        regions = plain_regions(image, settings)
        if settings.volumetric:
            starts = 2 * patch_cells(regions.centroids, 3)
        else:  # At the centroid itself, and not at the nearest even pixel.
            starts = np.rint(regions.centroids + np.array([0, 0.5, 0.5])).astype(int)
        wide, side = with_margin(image, settings, dims), settings.patch
        corner, answers = np.zeros((1, 1 + dims), np.int64), []
        for z, y, x in starts:
            patch = wide[slice(z, z + side) if dims == 3 else z, y : y + side, x : x + side]
            answers.append(classifier.patches(images=patch[None].copy(), cells=corner))
        features, chances = map(np.concatenate, zip(*answers, strict=True))
        if classifier.relations is not None:
            nodes = np.column_stack([features, traits(regions, settings.supervoxel)])
            (related,) = classifier.relations(nodes=nodes.reshape(1, *regions.lattice, -1))
            chances = related.reshape(chances.shape)
        return Maps(settings, Volume(image, grid.affine), regions, chances)


def plain_regions(image: Array, settings: Settings) -> Superpixels:
    common = {"compactness": settings.compactness, "channel_axis": None, "start_label": 0}
    if settings.volumetric:
        # Its pass for connectivity numbers the supervoxels anew, which would lose their lattice.
        lattice = tuple(size // settings.supervoxel for size in image.shape)
        labels = slic(image, int(np.prod(lattice)), enforce_connectivity=False, **common)
    else:
        labels, count = np.empty(image.shape, int), 0
        for z, plane in enumerate(image):
            labels[z] = count + slic(plane, settings.superpixels, **common)
            count = labels[z].max() + 1
        lattice = (count,)
    numbers = np.arange(np.prod(lattice))
    sizes = np.bincount(labels.ravel(), minlength=len(numbers))
    fields = (*np.indices(image.shape, np.float32), image)
    sums = np.column_stack([ndimage.sum_labels(field, labels, numbers) for field in fields])
    table = (sums / np.maximum(sizes, 1)[:, None]).astype(np.float32)
    if settings.volumetric:
        nodes = np.indices(lattice).reshape(3, -1).T * settings.supervoxel
        table[sizes == 0, :3] = nodes[sizes == 0] + (settings.supervoxel - 1) / 2
    return Superpixels(labels, lattice, table[:, :3], table[:, 3], sizes.astype(np.float32))
