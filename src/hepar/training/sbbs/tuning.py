"""The settings that are chosen on training patients, before and after the network learns."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean

import numpy as np

from hepar.methods.sbbs.analysis import knee, variances
from hepar.methods.sbbs.method import SuperpixelCNN
from hepar.methods.sbbs.outline import smoothed, thresholded
from hepar.methods.sbbs.preprocess import preprocessed
from hepar.methods.sbbs.settings import Settings
from hepar.methods.sbbs.slic import supervoxels
from hepar.reporting import Report
from hepar.resample import covered_box, resample, respaced
from hepar.training.cache import Prepared
from hepar.volume import Array, Volume, bounding_box

COUNTS = (100, 250, 500, 1000, 1500, 2000, 3000, 4000, 5000, 7500, 10_000)
_SIDES = (8, 6, 5, 4, 3, 2)
_ACHIEVABLE_DICE = 0.975
_SEARCH_MM = 2.0
_CHOICES = {
    "threshold": (0.5, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95),
    "smoothing_mm": (0.0, 2.0, 3.0, 4.0),
    "opening_mm": (0.0, 3.0, 5.0),
    "closing_mm": (0.0, 5.0, 10.0, 25.0),
}


def tuning_scans(scans: list[Prepared], count: int) -> list[Prepared]:
    """A scan with a liver from each of up to `count` people, spread over the list."""
    people = list({scan.patient: scan for scan in scans if len(scan.surface)}.values())
    return (
        [people[n * len(people) // count] for n in range(count)] if count < len(people) else people
    )


def with_size(settings: Settings, scans: Sequence[Prepared]) -> Settings:
    """`settings` with the size of its superpixels chosen, if that was left open."""
    if settings.volumetric and not settings.supervoxel:
        livers = [_liver_box(scan, settings) for scan in scans]
        for side in _SIDES:
            if fmean(_achievable(*liver, side, settings) for liver in livers) >= _ACHIEVABLE_DICE:
                break
        return replace(settings, supervoxel=side)
    if not settings.volumetric and not settings.superpixels:
        choices = [replace(settings, superpixels=count) for count in COUNTS]
        curve = np.mean([variances(scan.volumes()[0], choices) for scan in scans], axis=0)
        return replace(settings, superpixels=knee(COUNTS, curve.tolist()))
    return settings


def with_outline(
    method: SuperpixelCNN, scans: Sequence[Prepared], names: Collection[str], report: Report
) -> tuple[Settings, float]:
    """The settings with the best values of `names`, tried one at a time, and their mean Dice."""
    pairs = []
    for number, scan in enumerate(scans):
        hu, liver = scan.volumes()
        maps = method.classify(hu)
        if maps is not None:
            every = slice(None, None, max(int(_SEARCH_MM / maps.settings.spacing_mm), 1))
            fused = maps["fused"].cropped((every,) * 3)
            truth = resample(liver, fused.grid).array > 127.5
            pairs.append((Volume(fused.array.copy(), fused.affine), truth))
        report("Choosing the threshold", 0.9 * (number + 1) / len(scans), "")

    @cache
    def score(settings: Settings) -> float:
        return fmean([_outline_dice(*pair, settings) for pair in pairs] or [0])

    searched = {name: values for name, values in _CHOICES.items() if name in names}
    best = replace(method.classifier.settings, **{n: v[0] for n, v in searched.items()})  # type: ignore[arg-type]
    for name, values in [*searched.items(), *list(searched.items())[:1]]:
        best = max((replace(best, **{name: value}) for value in values), key=score)  # type: ignore[arg-type]
    report("Choosing the threshold", 1, f"{best.threshold:g}")
    return best, score(best)


def _outline_dice(fused: Volume, truth: Array, settings: Settings) -> float:
    found = thresholded(fused, settings)
    if found is None:
        return 0.0
    liver = (smoothed(found, settings) if settings.morphology else found).array > 0.5
    shared = np.count_nonzero(liver & truth[covered_box(fused.grid, found.grid)])
    return float(2 * shared / max(int(np.count_nonzero(liver) + np.count_nonzero(truth)), 1))


def _liver_box(scan: Prepared, settings: Settings) -> tuple[Array, Array]:
    hu, liver = scan.volumes()
    grid = respaced(hu.grid, settings.spacing_mm)
    grid = grid.cropped(covered_box(grid, liver.grid.cropped(bounding_box(liver.array) or ()), 10))
    return preprocessed(hu, grid, settings), resample(liver, grid).array > 127.5


def _achievable(image: Array, liver: Array, side: int, settings: Settings) -> float:
    """The Dice of a classifier that gets every supervoxel right."""
    regions = supervoxels(image, side, settings.compactness)
    shares = regions.mean_of(liver)
    kept = regions.sizes * (shares > 0.5)
    return float(2 * kept @ shares / max(kept.sum() + liver.sum(), 1))
