"""A study from start to end."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from hepar.batch import spread
from hepar.batch.failures import WORKERS_DIED
from hepar.errors import require_extra
from hepar.io import AnyPath
from hepar.reporting import Report, silent
from hepar.study import tables
from hepar.study.arms import arms_of
from hepar.study.config import read_study
from hepar.study.folder import OUTPUTS, PAGE, RECORD, SCANS, SUMMARY, Fingerprints, Folder
from hepar.study.job import Failures, Job, process
from hepar.study.measures import Scoring
from hepar.study.plan import Plan
from hepar.study.results import Jobs, Results
from hepar.study.splits import folds_of


@dataclass(frozen=True)
class Study:
    """A study that is checked and ready to run."""

    plan: Plan
    folder: Folder
    jobs: Jobs
    chosen: list[Job]
    """Each once, without those of arms that were left out."""
    workers: int | None
    scheduler: str | None
    fingerprints: Fingerprints


@dataclass(frozen=True)
class Finished:
    reused: int
    """How many jobs an earlier run had finished."""
    failures: dict[Job, Failures]
    results: Results


def plan_study(
    config: AnyPath,
    folder: AnyPath,
    *,
    data: AnyPath | None = None,
    folds: int | None = None,
    minutes: float | None = None,
    arms: Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    device: str | None = None,
) -> Study:
    """Check a study, a TOML file or the name of a ready-made one. Nothing is written."""
    require_extra("methods", "matplotlib")
    threads = spread.worker_threads(workers, scheduler, threads)
    if workers and workers > 1:
        require_extra("cluster", "distributed", "cryptography")
    configs = read_study(Path(config), None if data is None else Path(data), folds, minutes)
    own, checked_arms = configs[-1], arms_of(configs)
    output = Folder(Path(folder).expanduser().resolve())
    fingerprints = output.fingerprints()
    plan = Plan(configs, checked_arms, folds_of(own.data, own.seed, fingerprints))
    jobs = _jobs(plan, output, threads, device)
    names = plan.named(arms, "--arm")
    chosen = [job for (name, _), job in jobs.items() if not arms or name in names]
    return Study(plan, output, jobs, list(dict.fromkeys(chosen)), workers, scheduler, fingerprints)


def run_study(study: Study, report: Report = silent) -> Finished:
    """Do the jobs that are left, and write the tables and the page, as `hepar study` does."""
    from hepar.study.page import write_page

    folder, failures = study.folder, {}
    with folder.held(study.fingerprints):
        todo = [job for job in study.chosen if not job.is_finished()]
        if todo:
            for name in OUTPUTS:  # They would describe results that are about to change.
                (folder.path / name).unlink(missing_ok=True)
            report("Jobs", 0, f"0 of {len(todo)}")
            with closing(_outcomes(study, todo, report)) as outcomes:
                for done, (job, causes) in enumerate(outcomes, 1):
                    if causes:
                        failures[job] = causes
                        report("Failed", 1, f"{job.name}: {next(iter(causes.values()))}")
                    report("Jobs", done / len(todo), f"{done} of {len(todo)}")
        if folder.work.exists() and all(map(Job.is_finished, set(study.jobs.values()))):
            folder.clear_work()
        results = Results(study.plan, study.jobs, failures)
        tables.write_scans(folder.path / SCANS, results)
        tables.write_summary(folder.path / SUMMARY, results)
        tables.write_record(folder.path / RECORD, results)
        write_page(folder.path / PAGE, results)
    return Finished(len(study.chosen) - len(todo), failures, results)


def _jobs(plan: Plan, folder: Folder, threads: int, device: str | None) -> Jobs:
    config = plan.config
    scoring = Scoring(config.data.labels, config.data.roi, config.neighbours, config.tolerance_mm)
    jobs: dict[tuple[str | None, int], Job] = {}
    distinct: dict[tuple[str | None, int], Job] = {}
    for arm in (*plan.arms, None):
        wants = plan.wants(arm)
        for fold in plan.folds if any(wants.values()) else ():
            name = arm.name if arm else "superpixel variance"
            job = Job(
                arm=arm,
                name=f"{name}, fold {fold.number}" if len(plan.folds) > 1 else name,
                fold=fold,
                wants={scan: set() for scan in fold.test},
                folder=folder,
                scoring=scoring,
                threads=threads,
                device=device,
            )
            job = distinct.setdefault((arm.recipe if arm else None, fold.number), job)
            for scan in fold.test:
                job.wants[scan] |= wants[scan]
            jobs[arm.name if arm else None, fold.number] = job
    return jobs


def _outcomes(study: Study, jobs: list[Job], report: Report) -> Generator[tuple[Job, Failures]]:
    if study.scheduler or (study.workers or 1) > 1:
        choices = study.workers, study.scheduler, report
        yield from spread.on_dask(process, lambda job: job.fail(WORKERS_DIED), *choices, jobs)
    else:
        yield from ((job, process(job, _naming(job, report))) for job in jobs)


def _naming(job: Job, report: Report) -> Report:
    return lambda activity, done, remark: report(activity, done, f"[{job.name}] {remark}")
