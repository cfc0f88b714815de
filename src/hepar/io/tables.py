"""CSV files as spreadsheets save and open them."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hepar.errors import InputError
from hepar.io.atomic import atomic_write

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it with the UTF-8 encoding.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return text


def split_rows(path: Path) -> list[list[list[str]]]:
    """The rows that are not empty, as commas, semicolons and tabs would each split them."""
    text = read_text(path)
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it with the UTF-8 encoding.")
    readers = (csv.reader(io.StringIO(text), delimiter=d, skipinitialspace=True) for d in ",;\t")
    try:
        tables = [[[cell.strip() for cell in row] for row in reader] for reader in readers]
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file ({error}). Save it as CSV.") from error
    return [[row for row in rows if any(cell.strip(",;") for cell in row)] for rows in tables]


def read_table(path: Path, columns: Sequence[str]) -> list[dict[str, str]]:
    """The rows under the first line that names all `columns`, keyed by lower-case heading.

    Commas, semicolons or tabs part the cells. Titles above the header and empty rows are skipped.
    """
    tables = []
    for rows in split_rows(path):
        for number, row in enumerate(rows):
            header = [cell.lower() for cell in row]
            if set(columns) <= set(header):
                tables.append((header, rows[number + 1 :]))
                break
    if not tables:
        raise InputError(f"{path} has no header row with {' and '.join(columns)}. Add one.")
    header, body = max(tables, key=lambda table: len(table[0]))
    return [dict(zip(header, row + [""] * len(header), strict=False)) for row in body]


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a UTF-8 CSV in which no text can run as a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_as_text(row.get(column)) for column in columns] for row in rows)
    with atomic_write(path) as stream:
        stream.write(text.getvalue().encode(errors="backslashreplace"))


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
