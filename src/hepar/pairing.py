"""Matching the files of two folders by case."""

import re
from pathlib import Path

from hepar.errors import InputError
from hepar.io.formats import case_name, volume_ending

# LiTS, SLIVER07 and nnU-Net tell a scan from its mask by these parts of the name.
_ROLE = re.compile(r"^(?:volume|segmentation)-(?=\d)|^liver-(?:orig|seg)(?=\d)")
_CHANNEL = "_0000"


def case_key(name: str) -> str:
    """What a scan's name shares with the name of its mask."""
    return _ROLE.sub("", name.casefold()).removesuffix(_CHANNEL) or name


def list_cases(folder: Path) -> list[Path]:
    """The volumes in `folder`: files of a known format, zips, and DICOM files and folders."""
    return [
        path
        for path in sorted(folder.iterdir())
        if not path.name.startswith((".", "__MACOSX"))
        and (volume_ending(path) or path.is_dir() or path.suffix.lower() in (".zip", ".dcm"))
    ]


def pair_cases(left: list[Path], right: list[Path]) -> list[tuple[Path, Path]]:
    """Pair two lists by case, or refuse with the names that have no partner."""
    lefts, rights = _by_key(left), _by_key(right)
    alone = [str({**lefts, **rights}[key]) for key in sorted(lefts.keys() ^ rights.keys())]
    if alone:
        more = f" and {len(alone) - 3} more" if len(alone) > 3 else ""
        raise InputError(
            f"Nothing pairs with {', '.join(alone[:3])}{more}. Each case needs both of its "
            "files, under the same name."
        )
    return [(path, rights[key]) for key, path in lefts.items()]


def _by_key(paths: list[Path]) -> dict[str, Path]:
    cases: dict[str, Path] = {}
    for path in paths:
        key = case_key(case_name(path))
        if key in cases:
            raise InputError(f"{cases[key]} and {path} are the same case. Keep one of them.")
        cases[key] = path
    return cases
