"""The CSV files of a study, and its record."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hepar.io.tables import write_table
from hepar.study.arms import Arm
from hepar.study.folder import FORMAT_VERSION, write_json
from hepar.study.metrics import METRICS
from hepar.study.results import Cell, Results
from hepar.study.splits import Scan

_SCAN_COLUMNS = (
    *("row", "method", "origin", "set", "fold", "scan", "patient", "status", *METRICS),
    *("neighbours", "tolerance_mm", "model", "image", "error"),
)
_ESTIMATE = ("n", "mean", "sd", "ci_low", "ci_high")
_DIFFERENCE = ("pairs", "difference", "difference_sd", "difference_ci_low", "difference_ci_high")
_PUBLISHED = ("published", "published_sd")
_SUMMARY_COLUMNS = (
    *("table", "set", "row", "metric", "scans", "scans_without_value", *_ESTIMATE, *_PUBLISHED),
    *("reference", *_DIFFERENCE, "p_t", "p_wilcoxon"),
)


def write_scans(path: Path, results: Results) -> None:
    lines = (line for by_scan in results.lines.values() for line in by_scan.values())
    write_table(path, _SCAN_COLUMNS, lines)


def write_summary(path: Path, results: Results) -> None:
    write_table(path, _SUMMARY_COLUMNS, _summary(results))


def write_record(path: Path, results: Results) -> None:
    """Write all that it takes to repeat the study."""
    plan, config = results.plan, results.plan.config
    choices = ("title", "seed", "minutes", "neighbours", "tolerance_mm")
    folds = [
        {"fold": fold.number, "train": _scans(fold.train), "test": _scans(fold.test)}
        for fold in plan.folds
    ]
    record = {
        "format_version": FORMAT_VERSION,
        **{name: getattr(config, name) for name in choices},
        "data": asdict(config.data),
        "environments": results.environments(),
        "arms": [asdict(arm) | {"models": models_of(arm, results)} for arm in plan.arms],
        "folds": folds,
    }
    write_json(path, record)


def models_of(arm: Arm, results: Results) -> list[dict[str, Any]]:
    """The notes on each model that the study trained for `arm`."""
    jobs = (results.jobs[arm.name, fold.number] for fold in results.plan.folds)
    return [
        {"fold": job.fold.number, "file": job.model.relative_to(job.folder.path).as_posix()} | notes
        for job in jobs
        if (notes := results.read_json(job.training))
    ]


def _scans(scans: tuple[Scan, ...]) -> list[dict[str, Any]]:
    return [{"scan": s.case.name, "patient": s.patient, "fingerprints": s.content} for s in scans]


def _summary(results: Results) -> Iterator[dict[str, Any]]:
    plan = results.plan
    for table in (plan.overview, *plan.tables):
        for test_set in plan.reported_sets:
            for name in table.rows:
                for metric in METRICS if table is plan.overview else table.metrics:
                    cell = results.cell(name, metric, test_set, table.reference)
                    place = {"table": table.title, "set": test_set, "row": name, "metric": metric}
                    yield place | {"reference": table.reference} | _columns(cell)


def _columns(cell: Cell) -> dict[str, Any]:
    columns = {"scans": cell.scans, "scans_without_value": cell.of - cell.scans}
    columns |= zip(_ESTIMATE, asdict(cell.estimate).values(), strict=True)
    numbers: dict[str, Any] = columns | dict(zip(_PUBLISHED, cell.published, strict=False))
    if cell.against:
        numbers |= zip(_DIFFERENCE, asdict(cell.against.difference).values(), strict=True)
        numbers |= {"p_t": cell.against.p_t, "p_wilcoxon": cell.against.p_wilcoxon}
    return numbers
