"""Finding the scans and masks of a dataset folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from hepar.errors import InputError
from hepar.io.formats import case_name, volume_ending
from hepar.io.tables import read_table
from hepar.pairing import case_key, list_cases, pair_cases

_FOLDERS = (("images", "labels"), ("imagestr", "labelstr"))
_SCAN_NAME = re.compile(r"volume-\d+|liver-orig\d+", re.IGNORECASE)
_MASK_NAME = re.compile(r"segmentation-\d+|liver-seg\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    name: str
    patient: str
    image: Path
    label: Path


def find_cases(folders: Sequence[Path], exclude: Sequence[str] = ()) -> list[Case]:
    """The cases of all `folders`, less those whose name matches a pattern in `exclude`."""
    cases = [case for folder in folders for case in _cases_in(folder)]
    for pattern in exclude:
        kept = [case for case in cases if not fnmatchcase(case.name.lower(), pattern.lower())]
        if len(kept) == len(cases):
            raise InputError(f"--exclude {pattern} matches no case. Check the spelling.")
        cases = kept
    return cases


def files_of(path: Path) -> list[Path]:
    """The files that hold a volume: those in its folder, or a header and its namesakes."""
    if path.is_dir():
        return [file for file in sorted(path.rglob("*")) if file.is_file()]
    if volume_ending(path) in (".mhd", ".nhdr"):
        return sorted(f for f in path.parent.iterdir() if f.name.startswith(f"{path.stem}."))
    return [path]


def _cases_in(folder: Path) -> list[Case]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a dataset with images/ and labels/.")
    pairs = pair_cases(*_files(folder))
    if not pairs:
        raise InputError(f"{folder} holds no scans. Put them in images/ and the masks in labels/.")
    patients = _patients(folder)
    cases = []
    for image, label in pairs:
        name = case_name(image)
        cases.append(Case(name, patients.get(case_key(name)) or str(image), image, label))
    return cases


def _files(folder: Path) -> tuple[list[Path], list[Path]]:
    children = {child.name.lower(): child for child in folder.iterdir() if child.is_dir()}
    for images, labels in _FOLDERS:
        if images in children and labels in children:
            return list_cases(children[images]), list_cases(children[labels])
    files = [path for path in sorted(folder.rglob("*")) if volume_ending(path) and path.is_file()]
    return (
        [path for path in files if _SCAN_NAME.fullmatch(case_name(path))],
        [path for path in files if _MASK_NAME.fullmatch(case_name(path))],
    )


def _patients(folder: Path) -> dict[str, str]:
    """The person of each case, from a `cases.csv` in or beside `folder`."""
    for place in (folder, folder.resolve().parent):
        for path in place.glob("cases.csv", case_sensitive=False):
            rows = read_table(path, ("case", "patient"))
            return {case_key(case_name(Path(row["case"]))): row["patient"] for row in rows}
    return {}
