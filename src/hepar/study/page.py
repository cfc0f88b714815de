"""The page of a study: one HTML file that needs nothing else."""

from collections import Counter
from pathlib import Path

from hepar.io.atomic import atomic_write
from hepar.report.page import html_environment
from hepar.study.arms import as_text
from hepar.study.charts import chart
from hepar.study.config import FIGURE_KEYS, Figure
from hepar.study.metrics import METRICS
from hepar.study.panels import Grid, grid
from hepar.study.results import Results
from hepar.study.tables import models_of

_HERE = Path(__file__).parent


def write_page(path: Path, results: Results) -> None:
    """Write the page in UTF-8. The template escapes all text."""
    plan = results.plan
    environment = html_environment()
    environment.filters |= {"number": _number, "p": _p_value, "setting": as_text}
    page = environment.from_string((_HERE / "page.html").read_text("utf-8")).render(
        style=(_HERE / "page.css").read_text("utf-8"),
        plan=plan,
        config=plan.config,
        results=results,
        metrics=METRICS,
        models={arm.name: models_of(arm, results) for arm in plan.arms},
        figures=[(figure, _drawn(figure, results)) for figure in plan.figures],
        statuses={
            name: Counter(line["status"] for line in lines.values())
            for name, lines in results.lines.items()
        },
        errors=dict.fromkeys(
            (name, line["error"])
            for name, lines in results.lines.items()
            for line in lines.values()
            if line["error"]
        ),
    )
    with atomic_write(path) as stream:
        stream.write(page.encode(errors="replace"))


def _drawn(figure: Figure, results: Results) -> str | Grid:
    plots = figure.kind == "variance" or "metrics" in FIGURE_KEYS[figure.kind]
    return chart(figure, results) if plots else grid(figure, results)


def _number(value: float, metric: str, sign: str = "-") -> str:
    how = METRICS[metric]
    return f"{value * how.scale:{sign}z.{how.digits}f}".replace("-", "−")


def _p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"
