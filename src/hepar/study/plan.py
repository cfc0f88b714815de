"""A study with every name checked, and what must be measured for its tables and figures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from hepar.changes import setting_name
from hepar.errors import InputError, require_extra
from hepar.io.toml import advice
from hepar.methods import METHODS
from hepar.study.arms import Arm
from hepar.study.config import FIGURE_KEYS, Config, Figure, Table
from hepar.study.measures import Want
from hepar.study.metrics import ACCURACY, METRICS, TIMES
from hepar.study.splits import POOLED, Fold, Scan

MAX_CONTOURS = 7
_PICTURED_SCANS = 3


@dataclass(frozen=True)
class Row:
    """An arm's result, or one of its maps."""

    arm: Arm
    map: str = ""

    @property
    def name(self) -> str:
        return f"{self.arm.name}:{self.map}" if self.map else self.arm.name


class Plan:
    """Its tables and figures name rows and scans in full, with no patterns left."""

    def __init__(self, configs: Sequence[Config], arms: list[Arm], folds: list[Fold]) -> None:
        self.config, self.arms, self.folds = configs[-1], arms, folds
        if not folds[0].train and (arm := next((a for a in arms if a.trained), None)):
            raise InputError(f"Arm {arm.name!r} needs scans to train on. Add train to [data].")
        self.rows = {r.name: r for a in arms for r in (Row(a, m) for m in ("", *a.maps))}
        self.held_out = sorted(
            (scan for fold in folds for scan in fold.test),
            key=lambda scan: (self.test_sets.index(scan.test_set), scan.case.name),
        )
        names = tuple(arm.name for arm in arms)
        tables = [table for config in configs for table in config.table]
        figures = [figure for config in configs for figure in config.figure]
        if not tables and len(arms) > 1:
            tables = [Table(title="Against the first arm", rows=names)]
        if not figures:
            figures = [
                Figure(kind="dots", title="Accuracy", rows=names, metrics=("dice", "asd_mm")),
                Figure(kind="contours", title="Contours", rows=names[:MAX_CONTOURS]),
            ]
        self.tables = [self._table(table) for table in tables]
        self.figures = [self._figure(figure) for figure in figures]
        self.published: dict[tuple[str, str], tuple[float, ...]] = {}
        for config in configs:
            for row, values in config.published.items():
                for name in self.named([row], "[published]"):
                    self.published |= {(name, k): _published(k, v) for k, v in values.items()}

    @cached_property
    def test_sets(self) -> list[str | None]:
        return list(dict.fromkeys(scan.test_set for fold in self.folds for scan in fold.test))

    @property
    def reported_sets(self) -> list[str]:
        """The pooled scans and then each test set, or else the only one."""
        names = [name for name in self.test_sets if name]
        return [POOLED, *names] if len(names) > 1 else names

    @cached_property
    def overview(self) -> Table:
        """Every row that is scored, with no reference."""
        listed = {name for part in self._with_numbers for name in part.rows}
        names = [
            name
            for name, row in self.rows.items()
            if name in listed or row.map in ("", *row.arm.scored_maps)
        ]
        return Table(title="All arms", rows=tuple(names), metrics=ACCURACY + TIMES)

    def named(self, patterns: Iterable[str], place: str) -> tuple[str, ...]:
        """The rows that names or patterns stand for. Only those with a colon match maps."""
        found: list[str] = []
        for pattern in patterns:
            typed = pattern.casefold()
            known = [name for name in self.rows if (":" in name) == (":" in typed)]
            matches = [name for name in known if name.casefold() == typed]
            matches = matches or [name for name in known if fnmatchcase(name.casefold(), typed)]
            if not matches:
                raise InputError(f"{place}: there is no row {pattern!r}. {advice(typed, known)}")
            found += matches
        return tuple(dict.fromkeys(found))

    def pictured(self, figure: Figure) -> list[Scan]:
        """The scans that a figure names, or else some that are evenly spread over the list."""
        scans = self.held_out
        if figure.scans:
            by_name = {scan.case.name.casefold(): scan for scan in scans}
            for name in map(str.casefold, figure.scans):
                if name not in by_name:
                    raise InputError(
                        f"{figure.title!r}: no held-out scan is called {name!r}. "
                        f"{advice(name, list(by_name)[:1000])}"
                    )
            return [by_name[name.casefold()] for name in figure.scans]
        wanted = figure.count or (len(scans) if figure.kind == "variance" else _PICTURED_SCANS)
        count = min(wanted, len(scans))
        return [scans[(2 * n + 1) * len(scans) // (2 * count)] for n in range(count)]

    def wants(self, arm: Arm | None) -> dict[Scan, set[Want]]:
        """What to measure on each scan for `arm`, or without any method for None."""
        own = {name: row for name, row in self.rows.items() if row.arm is arm}
        always = {Want("scores", own[name].map) for name in self.overview.rows if name in own}
        for part in self._with_numbers:
            if "patch_accuracy" in part.metrics and own.keys() & set(part.rows):
                always |= {Want("patch_accuracy")} if arm and arm.method == "sbbs" else set()
        wants = {scan: set(always) for scan in self.held_out}
        for figure in self.figures:
            maps = [own[name].map for name in figure.rows if name in own]
            if figure.kind == "variance":
                extra = {Want("variance", str(n)) for n in figure.superpixels if arm is None}
            elif figure.kind == "surfaces":
                extra = {Want("surfaces", name) for name in maps}
            elif "planes" in FIGURE_KEYS[figure.kind]:
                extra = {Want(plane, name) for plane in figure.planes for name in maps}
            else:
                continue
            for scan in self.pictured(figure):
                wants[scan] |= extra
        return wants

    @property
    def _with_numbers(self) -> list[Table | Figure]:
        return [*self.tables, *(f for f in self.figures if "metrics" in FIGURE_KEYS[f.kind])]

    def _table(self, table: Table) -> Table:
        rows = self.named(table.rows, repr(table.title))
        reference, *more = self.named([table.reference or rows[0]], repr(table.title))
        if more:
            raise InputError(f"{table.title!r}: {table.reference!r} is several rows. Name one.")
        rows = rows if reference in rows else (*rows, reference)
        return replace(table, rows=rows, reference=reference)

    def _figure(self, figure: Figure) -> Figure:
        place = repr(figure.title)
        rows, setting = self.named(figure.rows, place), setting_name(figure.setting)
        self.pictured(figure)
        if figure.kind == "variance":
            require_extra("methods", *METHODS["sbbs"].needs)
        if figure.kind == "contours" and len(rows) > MAX_CONTOURS:
            raise InputError(f"{place} has {len(rows)} contours. Keep {MAX_CONTOURS} or fewer.")
        for arm in (self.rows[name].arm for name in rows if setting):
            if type(arm.value(setting)) not in (int, float):
                known = ("seed", "minutes", *arm.settings)
                numbers = [key for key in known if type(arm.value(key)) in (int, float)]
                raise InputError(
                    f"{place}: {arm.name!r} has no number {setting!r}. {advice(setting, numbers)}"
                )
        return replace(figure, rows=rows, setting=setting)


def _published(metric: str, value: Any) -> tuple[float, ...]:
    """The mean and, where it is given, the SD."""
    if metric not in METRICS:
        raise InputError(f"[published]: there is no metric {metric!r}. {advice(metric, METRICS)}")
    numbers = value if isinstance(value, list) else [value]
    if len(numbers) not in (1, 2) or not all(
        type(number) in (int, float) and math.isfinite(number) for number in numbers
    ):
        raise InputError(
            f"[published]: expected a number or [mean, SD] for {metric}, got {value!r}."
        )
    if METRICS[metric].scale == 100 and numbers[0] > 1:
        raise InputError(
            f"[published]: {metric} runs from 0 to 1, got {numbers[0]}. Divide by 100."
        )
    return tuple(numbers)
