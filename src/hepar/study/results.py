"""A study's stored results as rows, and the numbers of its tables."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from hepar.study.arms import Arm
from hepar.study.folder import read_facts, read_json, read_pictures
from hepar.study.job import Failures, Job
from hepar.study.measures import Want
from hepar.study.plan import Plan, Row
from hepar.study.splits import POOLED, Scan
from hepar.study.statistics import Comparison, Estimate, compare, estimate, unit_means
from hepar.volume import Array

type Jobs = Mapping[tuple[str | None, int], Job]
"""By an arm's name, or None for no method, and a fold's number. Identical arms share a job."""


@dataclass(frozen=True)
class Cell:
    """One metric of one row over a set of scans."""

    estimate: Estimate
    scans: int
    """How many have a value."""
    of: int
    """How many are in the set."""
    against: Comparison | None
    published: tuple[float, ...]


class Results:
    def __init__(self, plan: Plan, jobs: Jobs, failures: Mapping[Job, Failures]) -> None:
        self.plan, self.jobs = plan, jobs
        self._fold_of = {scan: fold.number for fold in plan.folds for scan in fold.test}
        self._causes = {
            (job, job.fold.test[n]): " ".join(cause.splitlines())
            for job, causes in failures.items()
            for n, cause in causes.items()
        }
        self._read_facts, self.read_json = cache(read_facts), cache(read_json)
        self.lines = {
            name: {scan: self._line(plan.rows[name], scan) for scan in plan.held_out}
            for name in plan.overview.rows
        }
        """For each row and scan, what `scans.csv` holds."""

    def job(self, arm: Arm | None, scan: Scan) -> Job:
        return self.jobs[arm.name if arm else None, self._fold_of[scan]]

    def facts(self, arm: Arm | None, scan: Scan, want: Want | str) -> dict[str, Any]:
        return self._read_facts(self.job(arm, scan).record(scan)).get(str(want), {})

    def pictures(self, name: str, scan: Scan, kind: str) -> dict[str, Array]:
        row = self.plan.rows[name]
        return read_pictures(self.job(row.arm, scan).record(scan), f"{Want(kind, row.map)}/")

    def values(self, name: str, metric: str, test_set: str = POOLED) -> dict[Scan, float]:
        return {
            scan: line[metric]
            for scan, line in self.lines[name].items()
            if test_set in (POOLED, scan.test_set) and line.get(metric) is not None
        }

    def independent(self, values: Mapping[Scan, float], metric: str) -> list[float]:
        """A value for each person or, of training times, for each fold."""

        def unit(scan: Scan) -> Hashable:
            return self._fold_of[scan] if metric == "training_seconds" else scan.case.patient

        return unit_means((unit(scan), value) for scan, value in values.items())

    def cell(
        self, name: str, metric: str, test_set: str = POOLED, reference: str | None = None
    ) -> Cell:
        values, against = self.values(name, metric, test_set), None
        if reference not in (None, name):
            others = self.values(str(reference), metric, test_set)
            pairs = {scan: value - others[scan] for scan, value in values.items() if scan in others}
            against = compare(self.independent(pairs, metric))
        return Cell(
            estimate(self.independent(values, metric)),
            len(values),
            sum(test_set in (POOLED, scan.test_set) for scan in self.plan.held_out),
            against,
            self.plan.published.get((name, metric), ()),
        )

    def environments(self) -> list[dict[str, Any]]:
        """The distinct versions and threads under which the results were made."""
        arms, scans = self.plan.arms, self.plan.held_out
        notes = [self.facts(arm, scan, "run") for arm in arms for scan in scans]
        notes += [self.read_json(job.training) for job in self.jobs.values()]
        found = [note["environment"] for note in notes if "environment" in note]
        return list({str(each): each for each in found}.values())

    def _line(self, row: Row, scan: Scan) -> dict[str, Any]:
        arm, job = row.arm, self.job(row.arm, scan)
        scores, run = self.facts(arm, scan, Want("scores", row.map)), self.facts(arm, scan, "run")
        line = {
            "row": row.name,
            "method": arm.method,
            "origin": arm.origin,
            "set": scan.test_set,
            "fold": job.fold.number,
            "scan": scan.case.name,
            "patient": scan.patient,
            "error": self._causes.get((job, scan)),
            "image": str(scan.case.image),
        }
        if not scores:
            return line | {"status": "failed" if line["error"] else "not_run"}
        rvd = scores["rvd_percent"]
        line |= scores | self.facts(arm, scan, Want("patch_accuracy"))
        if not row.map:
            line["training_seconds"] = self.read_json(job.training).get("seconds")
            line["evaluation_seconds"] = run["seconds"]
        return line | {
            "status": "ok" if scores["result_ml"] else "empty",
            "abs_rvd_percent": rvd and abs(rvd),
            "model": run["model"],
        }
