from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hepar.cli import batch, options
from hepar.cli.progress import progress

if TYPE_CHECKING:
    from hepar.study import Study
    from hepar.study.run import Finished


@click.command("study")
@click.argument("config", type=options.PATH)
@click.option(
    "-o",
    "--output",
    "folder",
    metavar="FOLDER",
    type=options.PATH,
    required=True,
    help="Where the tables, the page and the models go.",
)
@click.option("--data", metavar="DIR", type=options.PATH, help="The folder of the datasets.")
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Use K folds.")
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    help="The time for each training whose arm sets none.",
)
@click.option("--arm", "arms", metavar="PATTERN", multiple=True, help="Run only these arms now.")
@click.option("--check", is_flag=True, help="Check the study and list its jobs; run nothing.")
@batch.workers
@batch.scheduler
@options.threads
@click.option("--device", type=options.DEVICES, help="[default: train on cuda where present]")
def command(config: Path, folder: Path, check: bool, **choices: Any) -> None:
    """Train and compare methods on labelled scans.

    CONFIG is a TOML file, or a ready-made study: sbbs-paper or context-paper. Repeat the command
    to do only what is missing or out of date.
    """
    batch.check_workers(choices)
    from hepar.study import plan_study, run_study

    study = plan_study(config, folder, **choices)
    if check:
        _list_jobs(study)
        return
    with progress() as report:
        finished = run_study(study, report)
    _summarise(study, finished)
    if finished.failures:
        raise click.exceptions.Exit(1)


def _list_jobs(study: Study) -> None:
    budgets = []
    for job in study.chosen:
        state = "done" if job.is_finished() else "to measure"
        if state != "done" and job.arm and job.arm.trained and not job.model.exists():
            state = "to train"
            budgets.append(job.arm.minutes)
        click.echo(f"{job.name}: {state}")
    limit = (
        f", with budgets of {sum(filter(None, budgets)):g} min in all"
        if budgets and all(budgets)
        else ""
    )
    click.echo(f"Jobs: {len(study.chosen)}, of which {len(budgets)} to train{limit}")


def _summarise(study: Study, finished: Finished) -> None:
    from hepar.study.folder import PAGE, SCANS, SUMMARY

    failures = []
    for job, causes in finished.failures.items():
        for cause in dict.fromkeys(causes.values()):
            first, *more = (job.fold.test[n].case.name for n in causes if causes[n] == cause)
            failures.append((job.name if more else f"{job.name}, {first}", cause))
    batch.echo_failures(failures, SCANS)
    failed = len(finished.failures)
    click.echo(
        f"Jobs: {len(study.chosen) - failed} ok, {failed} failed ({finished.reused} already done)"
    )
    for label, name in (("Scans", SCANS), ("Summary", SUMMARY), ("Page", PAGE)):
        click.echo(f"{label}: {click.format_filename(study.folder.path / name)}")
