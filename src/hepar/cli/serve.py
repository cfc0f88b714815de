import json
from pathlib import Path

import click

from hepar.cli import options
from hepar.errors import require_extra


@click.command("serve")
@click.option(
    "--config", "file", metavar="FILE", type=options.PATH, required=True, help="Settings, in TOML."
)
@click.option("--status", is_flag=True, help="List the spool; exit 1 if a series has failed.")
@click.option("--retry", metavar="ID", help="Try a failed series again, or all.")
@click.option("--discard", metavar="ID", help="Delete a failed series, or all.")
@options.as_json
def command(
    file: Path, status: bool, retry: str | None, discard: str | None, as_json: bool
) -> None:
    """Run a DICOM node: CT series in, liver contours out.

    --status, --retry and --discard start no node; they work beside a running one.
    """
    from hepar.node.config import read_config

    if status + (retry is not None) + (discard is not None) > 1:
        raise click.UsageError("Give only one of --status, --retry and --discard.")
    if as_json and not status:
        raise click.UsageError("--json goes with --status.")
    config = read_config(file)
    if status:
        _show(config.spool, as_json)
    elif retry is not None:
        _ask(config.spool, "retry", retry)
    elif discard is not None:
        _ask(config.spool, "discard", discard)
    else:
        require_extra("pacs", "pynetdicom")
        from hepar.node.service import serve

        serve(config)


def _show(spool: Path, as_json: bool) -> None:
    from hepar.node.status import list_series

    rows = list_series(spool)
    line = "{id}  {state:10}  {since}  {images} images, {size_mb} MB, from {caller}  {series_uid}"
    lines = (f"{line}\n    {{note}}".format(**row).rstrip() for row in rows)
    click.echo(json.dumps(rows) if as_json else "\n".join(lines) or "The spool is empty.")
    if any(row["state"] == "failed" for row in rows):
        raise click.exceptions.Exit(1)


def _ask(spool: Path, action: str, which: str) -> None:
    from hepar.node.status import request

    names = request(spool, action, which)
    click.echo(f"The node will {action} {len(names)} series, now or when it next starts.", err=True)
