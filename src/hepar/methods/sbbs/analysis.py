"""The measurements by which the paper chooses its superpixel count and its θ."""

from collections.abc import Mapping, Sequence

import numpy as np

from hepar.errors import InputError
from hepar.methods.sbbs.maps import Maps
from hepar.methods.sbbs.preprocess import axial_slice
from hepar.methods.sbbs.regions import classes_of, clustered, salient
from hepar.methods.sbbs.settings import Settings
from hepar.methods.sbbs.slic import Superpixels
from hepar.resample import Window, resample, respaced
from hepar.volume import Array, Volume

_SLICES = 5


def variance_curve(
    scan: Volume, counts: Sequence[int], window_hu: Window = Settings.window_hu
) -> list[float]:
    """For each count, the mean variance within a superpixel in HU², on five slices of `scan`."""
    return variances(scan, [Settings(window_hu, superpixels=count) for count in counts])


def variances(scan: Volume, choices: Sequence[Settings]) -> list[float]:
    """Like `variance_curve`, for settings that share their preprocessing."""
    scan, settings = scan.upright(), choices[0]
    grid = respaced(scan.grid, settings.spacing_mm)
    rows = np.linspace(0, grid.shape[0] - 1, _SLICES + 2)[1:-1]
    image = np.stack([axial_slice(scan, grid, int(row), settings) for row in rows])
    found = [mean_variance(image, clustered(image, each, grid.shape)) for each in choices]
    return [value * np.ptp(settings.window_hu).item() ** 2 for value in found]


def mean_variance(image: Array, regions: Superpixels) -> float:
    spreads = regions.mean_of((image - regions.means[regions.labels]) ** 2)
    return float(spreads[regions.sizes > 0].mean())


def knee(counts: Sequence[int], values: Sequence[float]) -> int:
    """The count at which a falling curve lies furthest below the line between its ends."""
    chord = np.interp(counts, (counts[0], counts[-1]), (values[0], values[-1]))
    return int(counts[int(np.argmax(chord - values))])


def patch_accuracy(maps: Mapping[str, Volume], reference: Volume) -> float:
    """The share of salient superpixels in a result's `working_maps` that got the right class."""
    if not isinstance(maps, Maps):
        raise InputError("Patch accuracy needs a result of sbbs on a scan that is not all air.")
    shares = maps.regions.mean_of(resample(reference, maps.image.grid).array > 0.5)
    right = maps.chances.argmax(axis=1) == classes_of(shares, maps.settings)
    chosen = salient(maps.image.array, maps.regions, maps.settings)
    return float(right[chosen].sum() / max(chosen.sum(), 1))
