import json
from pathlib import Path
from typing import Any

import click

from hepar.cli import options
from hepar.cli.progress import progress
from hepar.errors import InputError

_TABLE_COLUMNS = ("dice", "rvd_percent", "asd_mm", "hd95_mm", "surface_dice", "sliver_score")


@click.command("evaluate")
@click.argument("result", type=options.PATH)
@click.argument("reference", type=options.PATH)
@click.option("--scan", type=options.PATH, help="The scan on which to draw an RTSTRUCT or a SEG.")
@options.series
@click.option(
    "--neighbours",
    type=click.Choice([6, 18, 26]),
    default=18,
    show_default=True,
    help="The erosion that defines a surface.",
)
@click.option(
    "--tolerance-mm",
    type=click.FloatRange(0),
    default=3.0,
    show_default=True,
    help="For surface Dice, added path length, and boundary precision and recall.",
)
@options.labels
@options.roi
@click.option("--csv", "table", type=options.PATH, help="Also write a row per case to this file.")
@options.as_json
def command(
    result: Path,
    reference: Path,
    scan: Path | None,
    table: Path | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Score a mask against a reference.

    RESULT and REFERENCE are two masks, or two folders of masks paired by name.
    """
    from hepar.io.atomic import check_destination
    from hepar.io.formats import case_name
    from hepar.io.tables import write_table
    from hepar.metrics import evaluate
    from hepar.metrics.folders import paired_masks, summarise

    if table:
        if table.suffix.lower() != ".csv":
            raise click.UsageError("The name after --csv must end with .csv.")
        check_destination(table, (result, reference))
    if result.is_dir() and reference.is_dir():
        pairs, cases = paired_masks(result, reference, scan), {}
        with progress() as report:
            for name, *files in pairs:
                cases[name] = evaluate(*files, **choices)  # type: ignore[arg-type]
                report("Scoring", len(cases) / len(pairs), name)
        summary = summarise(cases.values())
    elif result.is_dir() or reference.is_dir():
        if result.exists() and reference.exists():
            raise InputError("Expected two masks or two folders, got one of each.")
        raise InputError(f"{reference if result.exists() else result} does not exist.")
    else:
        cases, summary = {case_name(result): evaluate(result, reference, scan, **choices)}, None

    rows = [{"case": name, **scores.to_dict()} for name, scores in cases.items()]
    if table:
        write_table(table, list(rows[0]), rows)
    if summary is None:
        fields = cases[case_name(result)].to_dict()
        lines = (f"{name:<20}{_figure(value)}" for name, value in fields.items())
        click.echo(json.dumps(fields) if as_json else "\n".join(lines))
    elif as_json:
        click.echo(json.dumps({"cases": rows, **summary}))
    else:
        _show_table([*rows, *({"case": name, **summary[name]} for name in ("mean", "sd"))])
        click.echo(
            "Surfaces by {neighbours} neighbours; tolerance {tolerance_mm:g} mm.".format(**choices)
        )


def _figure(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def _show_table(rows: list[dict[str, Any]]) -> None:
    width = max(len(row["case"]) for row in rows)
    click.echo("case".ljust(width) + "".join(f"{name:>14}" for name in _TABLE_COLUMNS))
    for row in rows:
        figures = "".join(f"{_figure(row[name]):>14}" for name in _TABLE_COLUMNS)
        click.echo(click.format_filename(row["case"]).ljust(width) + figures)
