"""The figures of a study that plot numbers."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from hepar.study.config import Figure
from hepar.study.measures import Want
from hepar.study.metrics import METRICS
from hepar.study.results import Results
from hepar.study.statistics import Estimate, estimate

_INK, _PUBLISHED, _PERSON = "#0f5c78", "#a04a00", "#9fb4c0"
_STYLE: Any = {
    "text.parse_math": False,  # A name with dollar signs is no formula.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6eaee",
}
_WIDTH_IN, _DPI = 10, 130


def chart(figure: Figure, results: Results) -> str:
    """The figure as a data URL."""
    draw = {"dots": _dots, "curve": _curve, "variance": _variance}[figure.kind]
    stream = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        canvas = draw(figure, results)
        entries = {
            label: handle
            for axes in canvas.axes
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        canvas.legend(entries.values(), entries, loc="outside lower center", ncols=4, frameon=False)
        canvas.savefig(stream, format="png", dpi=_DPI, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"


def _dots(figure: Figure, results: Results) -> Canvas:
    canvas = Canvas((_WIDTH_IN, 1.1 + 0.32 * len(figure.rows)), layout="constrained")
    panels = canvas.subplots(1, len(figure.metrics), sharey=True, squeeze=False)[0]
    for axes, metric in zip(panels, figure.metrics, strict=True):
        _plot(axes, results, figure.rows, range(len(figure.rows)), metric, sideways=True)
        axes.set_xlabel(METRICS[metric].label)
    panels[0].set_yticks(range(len(figure.rows)), figure.rows)
    panels[0].set_ylim(len(figure.rows) - 0.5, -0.5)
    return canvas


def _curve(figure: Figure, results: Results) -> Canvas:
    value = {name: results.plan.rows[name].arm.value(figure.setting) for name in figure.rows}
    rows = sorted(figure.rows, key=value.__getitem__)
    places = [value[name] for name in rows]
    canvas = Canvas((_WIDTH_IN, 3.4), layout="constrained")
    panels = canvas.subplots(1, len(figure.metrics), squeeze=False)[0]
    for axes, metric in zip(panels, figure.metrics, strict=True):
        _plot(axes, results, rows, places, metric, sideways=False)
        axes.set(xlabel=figure.setting, ylabel=METRICS[metric].label, xticks=sorted(set(places)))
    return canvas


def _variance(figure: Figure, results: Results) -> Canvas:
    from hepar.methods.sbbs.analysis import knee

    counts, estimates = sorted(figure.superpixels), []
    for count in counts:
        want = Want("variance", str(count))
        facts = {scan: results.facts(None, scan, want) for scan in results.plan.pictured(figure)}
        values = {scan: found[want.kind] for scan, found in facts.items() if found}
        estimates.append(estimate(results.independent(values, want.kind)))
    canvas = Canvas((_WIDTH_IN, 3.4), layout="constrained")
    axes = canvas.subplots()
    _means(axes, counts, estimates, 1, sideways=False)
    means = [found.mean for found in estimates if found.mean is not None]
    if len(means) == len(counts) > 2:
        bend = knee(counts, means)
        axes.axvline(bend, color=_PUBLISHED, linestyle=":", label=f"knee at {bend}")
    axes.set(xlabel="Superpixels on a slice", ylabel="Mean variance in a superpixel (HU²)")
    return canvas


def _plot(
    axes: Axes,
    results: Results,
    rows: Sequence[str],
    places: Sequence[float],
    metric: str,
    sideways: bool,
) -> None:
    """Each person, the mean with its interval, and the published mean of each row."""
    scale, order = METRICS[metric].scale, slice(None, None, -1 if sideways else 1)
    cells = [results.cell(name, metric) for name in rows]
    for name, place, cell in zip(rows, places, cells, strict=True):
        people = scale * np.array(results.independent(results.values(name, metric), metric))
        points = (np.full(len(people), place), people)[order]
        axes.plot(*points, "o", color=_PERSON, markersize=4, alpha=0.8, label="one person")
        if cell.published:
            points = ([place], [scale * cell.published[0]])[order]
            axes.plot(*points, "D", color=_PUBLISHED, markersize=5, zorder=4, label="published")
        if 0 < cell.scans < cell.of:
            spot: Any = (place, scale * (cell.estimate.mean or 0))[order]
            words = f"{cell.scans} of {cell.of} scans"
            axes.annotate(words, spot, (4, 4), textcoords="offset points", fontsize=7)
    _means(axes, places, [cell.estimate for cell in cells], scale, sideways)


def _means(
    axes: Axes, places: Sequence[float], estimates: list[Estimate], scale: float, sideways: bool
) -> None:
    means, highs = scale * np.array([(e.mean, e.high) for e in estimates], float).T
    style: Any = {"color": _INK, "capsize": 3, "label": "mean and 95 % interval", "zorder": 3}
    if sideways:
        axes.errorbar(means, places, xerr=highs - means, fmt="s", markersize=5, **style)
    else:
        axes.errorbar(places, means, yerr=highs - means, fmt="s-", markersize=5, **style)
