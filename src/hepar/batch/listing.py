"""Reading a list of scans, as typed or as saved from a spreadsheet."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from hepar.errors import InputError
from hepar.io.formats import case_name
from hepar.io.tables import split_rows

LIST_ENDINGS = (".csv", ".tsv", ".txt")
MAX_LIST_BYTES = 100_000_000

_HEADING = re.compile(
    r"((scan|image|ct|input|dicom|nifti)s?)?[ _-]?(file[ _-]?)?((path|file|name|folder|dir)s?)?"
)
_FOLDER_NAME = re.compile(r".*[/\\].*|\S*\d\S*")


def read_list(path: Path) -> list[tuple[str, Path]]:
    """Each entry as it was written, with its path. Relative ones start at the list's folder.

    The paths are in the column, among those with a known heading or else among all, in which
    most cells name something that exists. That also settles the separator.
    """
    if path.stat().st_size > MAX_LIST_BYTES:
        raise InputError(f"{path} is over {MAX_LIST_BYTES // 10**6} MB, the limit for a list.")
    tables = split_rows(path)
    headed = [column for rows in tables for column in _headed_columns(rows)]
    bare = [column for rows in tables for column in _bare_columns(rows, path)]
    best = _best_columns(headed, path)
    if not best:
        best = _best_columns(bare, path)
        if len(best) > 1:
            raise InputError(f"{path} has several columns of paths. Head the right one 'scan'.")
    entries = next(iter(best or headed or bare), ())
    return [(entry, _locate(entry, path)) for entry in entries]


def _headed_columns(rows: list[list[str]]) -> Iterator[tuple[str, ...]]:
    """The cells under each known heading. A title may look like one, so the last one counts."""
    starts = {
        index: number + 1
        for number, row in enumerate(rows[:20])
        for index, cell in enumerate(row)
        if cell
        and _HEADING.fullmatch(cell.lower())
        and not any(map(_has_ending, _column(rows[:number], index)))
    }
    return (_column(rows[start:], index) for index, start in starts.items())


def _bare_columns(rows: list[list[str]], path: Path) -> Iterator[tuple[str, ...]]:
    for index in range(max(map(len, rows[:20]), default=0)):
        cells = _column(rows, index)
        start = next((n for n, cell in enumerate(cells) if _is_path(cell, path)), None)
        if start is not None:
            yield cells[start:]


def _column(rows: list[list[str]], index: int) -> tuple[str, ...]:
    return tuple(row[index] for row in rows if index < len(row) and row[index])


def _best_columns(columns: list[tuple[str, ...]], path: Path) -> list[tuple[str, ...]]:
    found = {cells: sum(_exists(cell, path) for cell in cells) for cells in dict.fromkeys(columns)}
    most = max(found.values(), default=0)
    return [cells for cells, count in found.items() if count == most > 0]


def _is_path(cell: str, path: Path) -> bool:
    return _has_ending(cell) or bool(_FOLDER_NAME.fullmatch(cell)) or _exists(cell, path)


def _has_ending(cell: str) -> bool:
    return case_name(Path(cell)) != Path(cell).name


def _exists(entry: str, path: Path) -> bool:
    return os.path.exists(_locate(entry, path))  # noqa: PTH110  It never raises.


def _locate(entry: str, path: Path) -> Path:
    return path.parent / os.path.expanduser(entry.replace("\\", "/"))  # noqa: PTH111  Nor does this.
