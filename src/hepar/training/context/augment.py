"""A whole scan as another patient, contrast phase and scanner might have given it."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from hepar.methods.context.features import interpolated
from hepar.methods.context.filters import blurred
from hepar.methods.context.rounds import TISSUE_HU
from hepar.methods.kernels import kernel
from hepar.resample import Window, resample, respaced
from hepar.training.cache import Prepared
from hepar.volume import Array, Box, Grid, Volume, bounding_box, box_between

type Pair = tuple[Volume, Volume]
"""An upright scan in HU, and each voxel's share of liver, of 255."""

_MUSCLE_HU = 45
_WARP_MM = 70.0
"""Between the control points of a warp."""


def original(scan: Prepared) -> Pair:
    """The case as it is, cropped to the body."""
    voxels = scan.voxels
    tissue = (voxels["hu"][::8] > TISSUE_HU).mean(axis=0, keepdims=True) > 0.1
    box = (slice(None), *(bounding_box(tissue, margin=3) or ())[1:])
    affine = np.diag([*scan.spacing_mm, 1])
    return Volume(voxels["hu"][box], affine), Volume(voxels["liver"][box], affine)


def augmented(scan: Prepared, spacing_mm: float, window: Window, rng: Generator) -> Pair:
    """A random variant at `spacing_mm`. Its slices may be thicker than its mask's."""
    image, mask = original(scan)
    box = (_scanned_range(mask, rng), slice(None), slice(None))
    image, mask = _warped(image.cropped(box), mask.cropped(box), spacing_mm, rng)
    hu, liver = image.array, mask.array / np.float32(255)
    if liver.max() > 0.9:
        if rng.random() < 0.4:
            hu += rng.uniform(-45, 35) * liver
        for _ in range(rng.choice(4, p=[0.55, 0.2, 0.15, 0.1])):
            _add_tumour(image, liver, rng)
        if rng.random() < 0.2:
            _add_neighbour(image, liver, rng)
            mask = Volume(255 * liver, mask.affine)
    enhanced = (hu * (1 / _MUSCLE_HU)).clip(0, 1)
    hu += rng.uniform(0, 18) * _field(image.grid, 70, rng) * enhanced * (1 - 0.7 * liver)
    gain = rng.uniform(0.2, 0.6) if rng.random() < 0.2 else rng.uniform(0.7, 1.4)
    bone = ((hu - window[1]) * (1 / 40) + 1).clip(0, 1)
    hu += (gain - 1) * np.maximum(hu - _MUSCLE_HU, 0) * (1 - bone)
    noise = rng.standard_normal(hu.shape, np.float32) * (rng.exponential(5) + 4 * (gain < 0.6))
    hu += (noise + rng.normal(0, 6)) * (hu > window[0] + 10)
    slice_mm = rng.uniform(3, 7) if rng.random() < 0.3 and scan.spacing_mm[0] < 3 else spacing_mm
    return resample(image, respaced(image.grid, [slice_mm, spacing_mm, spacing_mm]), window), mask


def _scanned_range(mask: Volume, rng: Generator) -> slice:
    """Slices around the liver. One time in five, each end lies inside it."""
    box = bounding_box(mask.array)
    if box is None:
        return slice(None)
    first, stop = box[0].start, box[0].stop
    below, above = (
        -rng.uniform(0, 0.4) * (stop - first)
        if rng.random() < 0.2
        else rng.uniform(0, 160) / mask.spacing_mm[0]
        for _ in range(2)
    )
    return slice(max(first - int(below), 0), stop + int(above))


def _field(grid: Grid, scale_mm: float, rng: Generator) -> Array:
    """Smooth noise with features of `scale_mm` and a spread near 1."""
    knots = respaced(grid, scale_mm)
    return resample(Volume(1.6 * rng.standard_normal(knots.shape), knots.affine), grid).array


def _warped(image: Volume, mask: Volume, spacing_mm: float, rng: Generator) -> Pair:
    """Both on a new grid, stretched, turned and bent alike."""
    stretch = np.exp(rng.uniform(-0.1, 0.1) + rng.uniform(-0.1, 0.1, 3))
    turn = Rotation.from_rotvec(rng.normal(0, [7, 3, 3]), degrees=True).as_matrix()
    size_mm = image.spacing_mm * image.shape / stretch + [0, 20, 20]
    shape = np.maximum(size_mm // spacing_mm, 2).astype(int)
    grid = Grid(tuple(shape.tolist()), np.diag([spacing_mm] * 3 + [1]))
    count = np.ceil(size_mm / _WARP_MM).astype(int) + 1
    knots = grid.lattice(0, (shape - 1) / (count - 1), count)
    knots_mm = (
        knots.to_mm(np.moveaxis(np.indices(knots.shape), 0, -1)) - (shape - 1) * spacing_mm / 2
    )
    knots_mm = knots_mm * stretch @ turn.T + rng.normal(0, rng.uniform(3, 12), knots_mm.shape)
    indices = knots_mm / image.spacing_mm + np.subtract(image.shape, 1) / 2
    z, y, x = (
        resample(Volume(indices[..., n], knots.affine), grid).array.ravel() for n in range(3)
    )
    hu, liver = (
        Volume(
            _sampled(v.array.astype(np.float32).ravel(), v.shape, z, y, x).reshape(grid.shape),
            grid.affine,
        )
        for v in (image, mask)
    )
    return hu, liver


@kernel
def _sampled(image: Array, shape: tuple[int, ...], z: Array, y: Array, x: Array) -> Array:
    values = np.empty_like(z)
    for n in range(len(values)):
        values[n] = interpolated(image, shape, z[n], y[n], x[n])
    return values


def _lump(grid: Grid, centre: Array, radius_mm: float, rng: Generator) -> tuple[Box, Array]:
    """The box of an irregular lump, and the depth in mm inside it: negative outside."""
    radii = radius_mm * rng.uniform(0.8, 1.25, 3) / grid.spacing_mm
    starts, stops = (
        np.maximum(centre - 1.4 * radii, 0).astype(int),
        (centre + 1.4 * radii).astype(int),
    )
    box = box_between(starts, stops + 1)
    part = grid.cropped(box)
    axes = zip(np.indices(part.shape, sparse=True), centre - starts, radii, strict=True)
    reach = np.sqrt(sum(((at - middle) / radius) ** 2 for at, middle, radius in axes))
    return box, (1 - reach + 0.12 * _field(part, 25, rng)) * radius_mm


def _add_tumour(image: Volume, liver: Array, rng: Generator) -> None:
    """A mottled lump, mostly dark, that may reach the liver's surface but never passes it."""
    inside = 3 * np.argwhere(liver[::3, ::3, ::3] > 0.5)
    if not len(inside):
        return
    darkest = min(15 - np.median(image.array[*inside.T]), -15)
    box, depth_mm = _lump(image.grid, inside[rng.integers(len(inside))], rng.uniform(8, 50), rng)
    dark, enhancing, embolised = rng.uniform(0.3, 1) * darkest, *rng.uniform([15, 90], [70, 220])
    change = rng.choice([dark, enhancing, embolised], p=[0.76, 0.12, 0.12])
    mottle = rng.uniform(0, 12) * _field(image.grid.cropped(box), 10, rng)
    image.array[box] += (depth_mm / rng.uniform(2, 7)).clip(0, 1) * liver[box] * (change + mottle)


def _add_neighbour(image: Volume, liver: Array, rng: Generator) -> None:
    """A cyst or a full stomach that presses into the liver from inside the abdomen."""
    some = (slice(None, None, 4),) * 3
    sigma = 6 / image.spacing_mm[0]
    near, body = blurred(liver[some], sigma), blurred(image.array[some] > TISSUE_HU, 1.5 * sigma)
    places = 4 * np.argwhere((near > 0.08) & (near < 0.3) & (liver[some] < 0.1) & (body > 0.93))
    if not len(places):
        return
    box, depth_mm = _lump(image.grid, places[rng.integers(len(places))], rng.uniform(25, 55), rng)
    hu = image.array[box]
    share = (depth_mm / 2).clip(0, 1) * (hu > TISSUE_HU)
    mass = rng.uniform(0, 50) + rng.uniform(0, 10) * _field(image.grid.cropped(box), 8, rng)
    wall = rng.uniform(0, 60) * (2.5 - depth_mm / 2).clip(0, 1)
    hu += share * (mass + wall + rng.normal(0, 5, hu.shape) - hu)
    liver[box] *= 1 - share
