import gc
import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hepar.cli import options
from hepar.errors import InputError
from hepar.methods import traits_of

if TYPE_CHECKING:
    from hepar.findings import Findings

NO_LIVER_STATUS = 3


def _parse_maps(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> list[tuple[str, Path]]:
    parts = [text.partition("=") for text in texts]
    if not all(name and path for name, _, path in parts):
        raise click.BadParameter("expected NAME=OUT")
    return [
        (name.strip().lower(), options.PATH.convert(path, parameter, context))
        for name, _, path in parts
    ]


@click.command("segment")
@click.argument("scan", type=options.PATH)
@click.option(
    "-o",
    "--output",
    "outputs",
    metavar="OUT",
    type=options.PATH,
    multiple=True,
    required=True,
    help="A file to write; repeat for more. Its name picks the format: .nii.gz .nii .nrrd .mha "
    ".seg.dcm .rtstruct.dcm .sr.dcm .stl .png .html",
)
@options.method
@options.model
@options.changes
@click.option(
    "--initial", metavar="MASK", type=options.PATH, help="Start a model-based method from this."
)
@options.series
@click.option("--mask", metavar="EDITED", type=options.PATH, help="Use this mask, not a method.")
@click.option("--probability", metavar="OUT", type=options.PATH, help="Write the probability too.")
@click.option(
    "--map",
    "maps",
    metavar="NAME=OUT",
    multiple=True,
    callback=_parse_maps,
    help="Write the map of one of the method's steps too; repeat for more.",
)
@options.roi
@options.labels
@click.option("--anonymous", is_flag=True, help="Leave out of the report who the patient is.")
@click.option("--height-cm", type=float, help="With the weight, for the standard liver volume.")
@click.option("--weight-kg", type=float)
@options.threads
@options.device
@options.as_json
def command(
    scan: Path,
    outputs: tuple[Path, ...],
    changes: dict[str, str],
    initial: Path | None,
    series: int | None,
    mask: Path | None,
    probability: Path | None,
    maps: list[tuple[str, Path]],
    roi: str | None,
    labels: tuple[int, ...] | None,
    anonymous: bool,
    height_cm: float | None,
    weight_kg: float | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Outline the liver in a scan.

    SCAN is a NIfTI, NRRD or MetaImage file, or DICOM: a folder, a zip or an Enhanced CT file.
    """
    started = time.perf_counter()
    gc.set_threshold(100_000)  # The imports below make many objects, and no garbage.
    from hepar import segmenter
    from hepar.findings import ExportOptions
    from hepar.io.atomic import check_destination
    from hepar.outputs import (
        NEED_A_LIVER,
        VOLUME_WRITERS,
        check_outputs,
        output_ending,
        write_findings,
    )

    model = choices["model"]
    for_a_method = {"--model": model, "--set": changes, "--initial": initial, "--map": maps}
    for option, value in for_a_method.items():
        if mask and value:
            raise click.UsageError(
                f"--mask takes the place of a method, so it cannot go with {option}."
            )
    known = traits_of(choices["method"]).maps
    for name, _ in maps:
        if name not in known:
            raise InputError(f"There is no map {name!r}. Choose from: {', '.join(known)}.")
    export = ExportOptions(
        roi=roi or ExportOptions.roi, anonymous=anonymous, height_cm=height_cm, weight_kg=weight_kg
    )
    volumes = [path for _, path in maps] + ([probability] if probability else [])
    destinations = [*outputs, *volumes]
    if len({path.resolve() for path in destinations}) < len(destinations):
        raise click.UsageError("Two outputs have the same name.")
    for path in destinations:
        output_ending(path, tuple(VOLUME_WRITERS)) if path in volumes else output_ending(path)
        check_destination(path, tuple(file for file in (scan, mask, initial, model) if file))

    if mask:
        result = segmenter.from_mask(scan, mask, series, roi, labels)
        check_outputs(destinations, result.scan, export)
    else:
        volume, method = segmenter.open_together(scan, series, initial, settings=changes, **choices)
        check_outputs(destinations, volume, export)
        result = method.run(volume, started, segmenter.open_initial(initial, volume, roi, labels))
    for path in destinations:
        check_destination(path, result.other_inputs)
    if result.status != "no_liver":
        for name, _ in maps:
            if name not in result.working_maps:
                result.map(name)  # Refuses, naming the maps that there are, before any is written.
    if series is None and getattr(result.scan.source, "volumes_found", 1) > 1:
        source: Any = result.scan.source
        click.echo(
            f"Took series {source.series} of {source.volumes_found}: {source.description}. "
            "Choose another with --series.",
            err=True,
        )

    for path in outputs:
        if result.status == "no_liver" and output_ending(path) in NEED_A_LIVER:
            click.echo(f"Did not write {path}: there is no liver to put in it.", err=True)
        else:
            write_findings(result, path, export)
    if probability:
        result.save_probability(probability)
    for name, path in maps:
        if name in result.working_maps:
            result.save_probability(path, name)
        else:
            click.echo(f"Did not write {path}: with no liver, there is no map {name!r}.", err=True)
    show(result, as_json)


def show(findings: Findings, as_json: bool) -> None:
    """Print a result, and end with the exit status for it."""
    from hepar.findings import FLAGS

    if as_json:
        click.echo(json.dumps(findings.to_dict()))
    elif findings.status == "no_liver":
        click.echo("No liver found.")
    else:
        bound = "at least " if "cut_off" in findings.flags else ""
        mean = "" if findings.mean_hu is None else f", mean {findings.mean_hu:.0f} HU"
        click.echo(f"Liver: {bound}{findings.volume_ml:.0f} mL{mean} ({findings.status})")
        for flag in findings.flags:
            click.echo(f"{flag}: {FLAGS[flag]}")
        if findings.doubtful_slices:
            click.echo(f"Doubtful slices, from 0: {findings.doubtful_ranges}")
    if findings.status == "no_liver":
        raise click.exceptions.Exit(NO_LIVER_STATUS)
