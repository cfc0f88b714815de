"""SLIC superpixels and supervoxels, which keep their places on the lattice of their seeds.

A voxel chooses among the seed of its own cell and those of the cells around it. So the neighbours
of a superpixel in the image are its neighbours on the lattice, and whole rows can choose at once.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hepar.methods.kernels import kernel, on_threads
from hepar.volume import Array

ITERATIONS = 5


@dataclass(frozen=True)
class Superpixels:
    labels: Array
    """For each voxel, the flat index of its superpixel in `lattice`."""
    lattice: tuple[int, ...]
    centroids: Array
    """A row of three voxel indices for each superpixel."""
    means: Array
    sizes: Array
    """In voxels. A seed can end with none."""

    def mean_of(self, field: Array) -> Array:
        """Each superpixel's mean of another image on the same grid."""
        sums = _sums(np.ascontiguousarray(field, np.float32), self.labels, len(self.sizes))
        return (sums[:, 3] / np.maximum(self.sizes, 1)).astype(np.float32)


def step_for(count: int, shape: tuple[int, ...]) -> int:
    """The distance between seeds that gives a slice of `shape` about `count` superpixels."""
    return max(round((shape[-2] * shape[-1] / count) ** 0.5), 1)


def supervoxels(image: Array, step: int, compactness: float, threads: int = 1) -> Superpixels:
    """Connected clusters of `image`. A difference of `compactness` weighs as much as a `step`."""
    image = np.ascontiguousarray(image, np.float32)
    lattice = tuple(-(-size // step) for size in image.shape)
    seeds = np.zeros((*lattice, 4), np.float32)
    z, y, x = (np.arange(size, dtype=np.int32) // step for size in image.shape)
    labels = (z[:, None, None] * lattice[1] + y[:, None]) * lattice[2] + x
    weight = np.float32((step / compactness) ** 2)
    for _ in range(ITERATIONS):
        _centre(image, labels, seeds)
        on_threads(partial(_assign, image, labels, seeds, step, weight), range(lattice[0]), threads)
    _connect(image, labels, seeds[..., 0].size)
    sizes = _centre(image, labels, seeds)
    table = seeds.reshape(-1, 4)
    return Superpixels(labels, lattice, table[:, :3], table[:, 3], sizes)


def superpixels(image: Array, step: int, compactness: float, threads: int = 1) -> Superpixels:
    """Like `supervoxels`, on each slice of `image` by itself."""
    labels = np.empty(image.shape, np.int32)

    def cluster(z: int) -> tuple[Array, Array, Array]:
        found = supervoxels(image[z : z + 1], step, compactness)
        labels[z] = found.labels[0] + z * len(found.sizes)
        found.centroids[:, 0] = z
        return found.centroids, found.means, found.sizes

    columns = zip(*on_threads(cluster, range(len(image)), threads), strict=True)
    lattice = (len(image), *(-(-size // step) for size in image.shape[1:]))
    return Superpixels(labels, lattice, *map(np.concatenate, columns))


def _centre(image: Array, labels: Array, seeds: Array) -> Array:
    """Move each seed to the mean of its voxels, and return how many those are."""
    table = seeds.reshape(-1, 4)
    sums = _sums(image, labels, len(table))
    np.divide(sums[:, :4], sums[:, 4:], out=table, where=sums[:, 4:] > 0, casting="same_kind")
    return sums[:, 4].astype(np.float32)


@kernel
def _sums(image: Array, labels: Array, count: int) -> Array:
    """For each label, the sums of z, y, x, the image and 1."""
    sums = np.zeros((count, 5))
    for z in range(image.shape[0]):
        for y in range(image.shape[1]):
            for x in range(image.shape[2]):
                label = np.uint32(labels[z, y, x])
                sums[label, 0] += z
                sums[label, 1] += y
                sums[label, 2] += x
                sums[label, 3] += image[z, y, x]
                sums[label, 4] += 1
    return sums


@kernel
def _assign(image: Array, labels: Array, seeds: Array, step: int, weight: float, k: int) -> None:
    """Give each voxel of the lattice's layer `k` to the nearest of the seeds around it."""
    depth, height, width = image.shape
    layers, rows, columns, _ = seeds.shape
    best = np.empty((step, step, width), np.float32)
    # One row of seeds, each repeated `step` times, with a cell of no seed at either end.
    spread = np.full((4, (columns + 2) * step), np.inf, np.float32)
    column = (np.arange((columns + 2) * step) // step - 1).astype(np.int32)
    places = np.arange(width).astype(np.float32)
    for j in range(rows):
        best.fill(np.inf)
        for near_k in range(max(k - 1, 0), min(k + 2, layers)):
            for near_j in range(max(j - 1, 0), min(j + 2, rows)):
                first = np.int32((near_k * rows + near_j) * columns)
                for part in range(4):
                    for x in range(step, (columns + 1) * step):
                        spread[part, x] = seeds[near_k, near_j, np.uint32(column[x]), part]
                for shift in range(0, 3 * step, step):
                    at_z, at_y = spread[0, shift:], spread[1, shift:]
                    at_x, value, number = spread[2, shift:], spread[3, shift:], column[shift:]
                    for z in range(k * step, min((k + 1) * step, depth)):
                        for y in range(j * step, min((j + 1) * step, height)):
                            row, found = image[z, y], labels[z, y]
                            nearest = best[z - k * step, y - j * step]
                            for x in range(width):
                                dz, dy = np.float32(z) - at_z[x], np.float32(y) - at_y[x]
                                dx, dv = places[x] - at_x[x], row[x] - value[x]
                                distance = dz * dz + dy * dy + dx * dx + weight * dv * dv
                                old, new, least = found[x], first + number[x], nearest[x]
                                found[x] = np.int32(new) if distance < least else old
                                nearest[x] = distance if distance < least else least


@kernel
def _connect(image: Array, labels: Array, count: int) -> None:
    """Keep each label's largest piece, and give other voxels to their most similar neighbour."""
    depth, height, width = labels.shape
    values, flat = image.reshape(-1), labels.reshape(-1)
    # Union-find over runs along x. A root holds minus the size of its piece.
    parent = np.empty(len(flat), np.int32)
    at = 0
    for z in range(depth):
        for y in range(height):
            root = 0
            for x in range(width):
                continued = x > 0 and flat[at - 1] == flat[at]
                if continued:
                    parent[at] = root
                    parent[root] -= 1
                else:
                    parent[at], root = -1, at
                for inside, stride in ((y > 0, width), (z > 0, height * width)):
                    other = at - stride
                    if inside and flat[other] == flat[at]:
                        while parent[other] >= 0:
                            other = parent[other]
                        if other != root:
                            root, other = min(root, other), max(root, other)
                            parent[root] += parent[other]
                            parent[other] = root
                at += 1
    largest = np.full(count, -1, np.int32)
    for at in range(len(flat)):
        if parent[at] >= 0:
            if parent[parent[at]] >= 0:
                parent[at] = parent[parent[at]]
        elif largest[flat[at]] < 0 or parent[at] < parent[largest[flat[at]]]:
            largest[flat[at]] = at
    waiting = 0
    for at in range(len(flat)):
        if largest[flat[at]] != (at if parent[at] < 0 else parent[at]):
            flat[at], parent[waiting] = -1, at
            waiting += 1
    while waiting:
        left = 0
        for at in parent[:waiting]:
            gap = np.inf
            for size, stride in ((width, 1), (height, width), (depth, height * width)):
                place = at // stride % size
                for inside, other in ((place > 0, at - stride), (place < size - 1, at + stride)):
                    if inside and flat[other] >= 0 and abs(values[other] - values[at]) < gap:
                        gap, flat[at] = abs(values[other] - values[at]), flat[other]
            if flat[at] < 0:
                parent[left] = at
                left += 1
        waiting = left
