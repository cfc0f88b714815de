from pathlib import Path
from typing import Any

import click

from hepar.cli import options
from hepar.cli.progress import progress
from hepar.methods import METHODS

_LEARNING = [name for name, traits in METHODS.items() if traits.learns]


@click.command("train")
@click.argument("method", type=click.Choice(_LEARNING, case_sensitive=False))
@click.argument("datasets", metavar="DATASET...", type=options.PATH, nargs=-1, required=True)
@click.option("-o", "--output", "model", type=options.PATH, required=True, help="The model file.")
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    help="Fit the whole schedule into this much training time.",
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@options.changes
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Leave out cases, as in 'b_0*'.")
@click.option(
    "--from",
    "start",
    metavar="MODEL",
    type=options.PATH,
    help="Start from this cascade's weights; the word packaged names hepar's own.",
)
@click.option("--stage", help="Train only this network; the last one to finish writes the model.")
@click.option("--work", type=options.PATH, help="Where checkpoints go.  [default: MODEL.work]")
@click.option("--device", type=options.DEVICES, help="[default: cuda where present]")
@options.labels
@options.roi
@options.threads
def command(
    method: str,
    datasets: tuple[Path, ...],
    model: Path,
    exclude: tuple[str, ...],
    work: Path | None,
    **choices: Any,
) -> None:
    """Train a model on scans and their masks.

    Repeat the command to resume after an interruption.
    """
    from hepar.io.atomic import check_destination
    from hepar.training import configured, train
    from hepar.training.dataset import find_cases
    from hepar.training.options import Options

    configured(method, choices["changes"])
    cases = find_cases(datasets, exclude)
    if choices["start"] == Path("packaged"):
        from hepar.methods.cascade.method import PACKAGED_MODEL

        choices["start"] = PACKAGED_MODEL
    inputs = [path for case in cases for path in (case.image, case.label)]
    check_destination(model, tuple(filter(None, (*inputs, choices["start"]))))
    run = Options(work or model.with_name(f"{model.name}.work"), **choices)
    with progress() as report:
        written = train(method, cases, model, run, report)
    if written:
        click.echo(model)
    else:
        click.echo(f"The {run.stage} stage is done. Train the rest to write {model}.", err=True)
