"""Means with their confidence intervals, and paired tests."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy import special, stats

_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """Of independent values. With only one, there is no more than the mean."""

    n: int
    mean: float | None = None
    sd: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Comparison:
    difference: Estimate
    p_t: float | None = None
    p_wilcoxon: float | None = None


def unit_means(values: Iterable[tuple[Hashable, float]]) -> list[float]:
    """One mean for each unit, such as a person, whose values are not independent."""
    groups: dict[Hashable, list[float]] = {}
    for unit, value in values:
        groups.setdefault(unit, []).append(value)
    return [fmean(group) for group in groups.values()]


def estimate(values: Collection[float]) -> Estimate:
    """The mean, the sample SD, and Student's 95 % interval of the mean."""
    n = len(values)
    if n < 2:
        return Estimate(n, *values)
    mean, sd = fmean(values), float(np.std(list(values), ddof=1))
    reach = float(special.stdtrit(n - 1, (1 + _CONFIDENCE) / 2)) * sd / n**0.5
    return Estimate(n, mean, sd, mean - reach, mean + reach)


def compare(differences: Collection[float]) -> Comparison:
    """Two-sided tests of whether paired `differences` centre on zero."""
    found = estimate(differences)
    if found.mean is None or found.sd is None:
        return Comparison(found)
    unequal = [difference for difference in differences if difference]
    if not unequal:
        return Comparison(found, 1.0, 1.0)
    t = abs(found.mean) / found.sd * found.n**0.5 if found.sd else np.inf
    p_t = 2 * float(special.stdtr(found.n - 1, -t))
    return Comparison(found, p_t, float(stats.wilcoxon(unequal).pvalue) if unequal[1:] else 1.0)
