import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hepar.cli import options

if TYPE_CHECKING:
    from hepar.io.listing import VolumeInfo


@click.command("inspect")
@click.argument("scan", type=options.PATH)
@options.as_json
def command(scan: Path, as_json: bool) -> None:
    """List the volumes in a file, a DICOM folder or a zip.

    The first column is the number that --series takes.
    """
    from dataclasses import asdict

    from hepar.io.listing import inspect

    volumes = inspect(scan)
    if as_json:
        click.echo(json.dumps([asdict(volume) for volume in volumes]))
        return
    rows = [_row(volume, several=len(volumes) > 1) for volume in volumes]
    widths = {name: max(len(row[name]) for row in rows) for name in rows[0]}
    for row in [{name: name for name in widths}, *rows]:
        cells = [row[name].ljust(max(width, len(name))) for name, width in widths.items() if width]
        click.echo("  ".join(cells).rstrip())


def _row(volume: VolumeInfo, several: bool) -> dict[str, str]:
    notes = (
        "best for the liver" if several and volume.default else "",
        f"phase {volume.phase}" if volume.phase else "",
        f"tilted {volume.tilt_degrees:g}°" if volume.tilt_degrees else "",
        "uneven steps" if volume.resampled and not volume.problem else "",
        f"refused: {volume.problem}" if volume.problem else "",
    )
    return {
        "Series": str(volume.series),
        "Patient": volume.patient_id or volume.patient_name or "",
        "Date": volume.study_date or "",
        "Description": volume.description or "",
        "Voxels": "×".join(map(str, volume.shape)),
        "Spacing (mm)": "×".join(f"{mm:.3g}" for mm in volume.spacing_mm),
        "Notes": ", ".join(filter(None, notes)),
    }
