from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hepar.cli import options
from hepar.cli.progress import progress

if TYPE_CHECKING:
    from hepar.batch import Batch

_FAILURES_SHOWN = 10

workers = click.option(
    "--workers", type=click.IntRange(1, 256), metavar="N", help="Use N workers on this machine."
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Use the workers of this Dask scheduler."
)


def check_workers(choices: dict[str, Any]) -> None:
    if choices["workers"] and choices["scheduler"]:
        raise click.UsageError("Give --workers or --scheduler, not both.")


def echo_failures(failures: list[tuple[str, str]], table: str) -> None:
    """List the first names with their causes; the rest are in `table`."""
    for name, cause in failures[:_FAILURES_SHOWN]:
        click.echo(f"Failed: {click.format_filename(name)}: {cause}", err=True)
    if len(failures) > _FAILURES_SHOWN:
        click.echo(f"{len(failures) - _FAILURES_SHOWN} more failed; see {table}.", err=True)


def _parse_formats(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    from hepar.batch.job import format_endings
    from hepar.errors import HeparError

    try:
        return list(format_endings(",".join(texts).replace(",", " ").split()))
    except HeparError as error:
        raise click.BadParameter(str(error)) from None


@click.command("batch")
@click.argument("scans", type=options.PATH)
@click.option(
    "-o",
    "--output",
    "folder",
    metavar="FOLDER",
    type=options.PATH,
    required=True,
    help="Where the masks, results.csv and the contact sheet go.",
)
@click.option(
    "--format",
    "formats",
    metavar="ENDING",
    multiple=True,
    default=["nii.gz"],
    callback=_parse_formats,
    help="What to write for each scan; repeat for more: nii.gz nii nrrd mha seg.dcm "
    "rtstruct.dcm sr.dcm stl png html  [default: nii.gz]",
)
@workers
@scheduler
@options.method
@options.model
@options.roi
@click.option("--anonymous", is_flag=True, help="Leave out of the reports who the patients are.")
@options.threads
@options.device
def command(scans: Path, folder: Path, **choices: Any) -> None:
    """Outline the liver in many scans.

    SCANS is a folder tree of scan files, zips and DICOM folders, or a CSV list of paths. Repeat
    the command to do only what is missing or out of date.
    """
    check_workers(choices)
    from hepar.batch import segment_all

    with progress() as report:
        batch = segment_all(scans, folder, report=report, **choices)
    _summarise(batch)
    if batch.failed:
        raise click.exceptions.Exit(1)


def _summarise(batch: Batch) -> None:
    echo_failures([(row["scan"], row["error"]) for row in batch.failed], "the table")
    counts = Counter(row["status"] for row in batch.rows)
    statuses = ", ".join(
        f"{counts[status]} {status}" for status in ("ok", "review", "no_liver", "failed")
    )
    scans = "1 scan" if len(batch.rows) == 1 else f"{len(batch.rows)} scans"
    click.echo(f"{scans}: {statuses} ({batch.reused} already done)")
    click.echo(f"Table: {click.format_filename(batch.table)}")
    click.echo(f"Contact sheet: {click.format_filename(batch.contact_sheet)}")
    if kept := len(batch.kept):
        from hepar.batch.records import KEPT

        click.echo(
            f"Older files set aside: {kept} in {click.format_filename(batch.table.parent / KEPT)}"
        )
