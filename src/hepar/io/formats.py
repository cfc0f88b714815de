"""The file formats, told by the ending of a name in any letter case."""

from pathlib import Path

VOLUME_READERS = {
    ".nii.gz": "nifti",
    ".nii": "nifti",
    ".nrrd": "nrrd",
    ".nhdr": "nrrd",
    ".mha": "metaimage",
    ".mhd": "metaimage",
}
"""The module of `hepar.io` that reads each ending. Anything else is tried as DICOM."""


def volume_ending(path: Path) -> str | None:
    """The key of `VOLUME_READERS` that the name ends with, if any."""
    return next((ending for ending in VOLUME_READERS if path.name.lower().endswith(ending)), None)


def case_name(path: Path) -> str:
    """The name of a scan or mask without the ending of its format."""
    for ending in (".seg.nrrd", *VOLUME_READERS, ".seg.dcm", ".rtstruct.dcm", ".dcm", ".zip"):
        if path.name.lower().endswith(ending):
            return path.name[: -len(ending)]
    return path.name
