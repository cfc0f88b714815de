"""Writing findings in the format that a file's name asks for."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from hepar.errors import OutputError
from hepar.findings import ExportOptions, Findings
from hepar.io.atomic import atomic_write, check_destination
from hepar.volume import Volume

# Each module has `write(volume, stream)`.
VOLUME_WRITERS = {
    ".nii.gz": "io.nifti",
    ".nii": "io.nifti",
    ".nrrd": "io.nrrd",
    ".mha": "io.metaimage",
}
# Each module has `write(findings, stream, options)`.
FINDINGS_WRITERS = {
    ".seg.dcm": "io.dicom.seg",
    ".rtstruct.dcm": "io.dicom.rtstruct",
    ".sr.dcm": "io.dicom.sr",
    ".stl": "io.stl",
    ".png": "report.preview",
    ".html": "report.page",
}
WRITERS = VOLUME_WRITERS | FINDINGS_WRITERS
NEED_A_LIVER = (".seg.dcm", ".rtstruct.dcm", ".sr.dcm", ".stl")
"""Formats that cannot say that nothing was found."""


def output_ending(path: Path, known: Sequence[str] = tuple(WRITERS)) -> str:
    """The ending, among `known`, that picks the format of `path`."""
    name = path.name.lower()
    for ending in known:
        if name.endswith(ending) or name == ending[1:]:
            return ending
    raise OutputError(f"Cannot tell the format of {path}. End its name with {', '.join(known)}.")


def input_files(*volumes: Volume) -> tuple[Path, ...]:
    """The files that `volumes` were read from."""
    sources = [volume.source for volume in volumes if volume.source]
    return tuple(path for source in sources for path in (source.path, *source.files))


def check_outputs(paths: Sequence[Path], scan: Volume, options: ExportOptions) -> None:
    """Refuse, before any work, outputs that could not be written for `scan`."""
    for path in paths:
        check_destination(path, input_files(scan))
        if output_ending(path).endswith(".dcm"):
            import_module("hepar.io.dicom.identity").check_exportable(scan, options)


def write_volume(volume: Volume, path: Path) -> None:
    """Write a mask or a probability map atomically."""
    ending = output_ending(path, tuple(VOLUME_WRITERS))
    module = import_module(f"hepar.{VOLUME_WRITERS[ending]}")
    write = module.write_gzipped if ending == ".nii.gz" else module.write
    with atomic_write(path) as stream:
        write(volume, stream)


def write_findings(findings: Findings, path: Path, options: ExportOptions) -> None:
    """Write `findings` atomically."""
    ending = output_ending(path)
    if ending in VOLUME_WRITERS:
        write_volume(findings.mask, path)
    elif findings.box is None and ending in NEED_A_LIVER:
        raise OutputError(f"No liver was found, so there is nothing to write to {path}.")
    else:
        with atomic_write(path) as stream:
            import_module(f"hepar.{FINDINGS_WRITERS[ending]}").write(findings, stream, options)
