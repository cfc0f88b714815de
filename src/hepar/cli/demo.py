import json
from pathlib import Path

import click

from hepar.cli import options
from hepar.errors import OutputError

_SCAN, _REFERENCE = "synthetic_scan.nii.gz", "synthetic_reference.nii.gz"
_RESULTS = ("synthetic_liver.nii.gz", "synthetic_liver.png", "synthetic_liver.html")


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "folder",
    metavar="FOLDER",
    type=options.PATH,
    help="Keep the scan, its true mask, the result, a preview and a report here.",
)
@options.as_json
def command(folder: Path | None, as_json: bool) -> None:
    """Segment a synthetic abdomen; needs no scan."""
    from hepar import evaluate, segment
    from hepar.cli.segment import show
    from hepar.outputs import write_volume
    from hepar.phantom import phantom

    if folder:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"Cannot create {folder}: {error.strerror}.") from error
    click.echo("Segmenting a synthetic abdominal phantom. It is no patient's scan.", err=True)
    scan, truth = phantom()
    result = segment(scan)
    dice = evaluate(result.mask, truth).dice
    if folder:
        write_volume(scan, folder / _SCAN)
        write_volume(truth, folder / _REFERENCE)
        for name in _RESULTS:
            result.save(folder / name)
        click.echo(f"Wrote {', '.join((_SCAN, _REFERENCE, *_RESULTS))} to {folder}.", err=True)
    if as_json:
        click.echo(json.dumps({**result.to_dict(), "synthetic": True, "dice": dice}))
    else:
        show(result, as_json=False)
        click.echo(f"Dice against the synthetic liver: {dice:.3f}")
