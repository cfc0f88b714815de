"""Finding the scans in a folder tree or a list."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hepar.batch.folder import CONTACT_SHEET, TABLE, read_ledger
from hepar.batch.listing import LIST_ENDINGS, read_list
from hepar.batch.records import RECORDS
from hepar.batch.scan import Scan
from hepar.errors import InputError
from hepar.io.formats import case_name, volume_ending

_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_SYSTEM_NAMES = (".", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def find_scans(source: Path, folder: Path) -> list[Scan]:
    """The scans that `source` holds or lists, each once. Outputs in `folder` are not among them."""
    try:
        scans = _in_source(source, folder)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or source}: {error.strerror}.") from error
    distinct: dict[str, Scan] = {}
    for scan in scans:
        distinct.setdefault(scan.key, scan)
    if not distinct:
        raise InputError(
            f"{source} has no scans. Give a folder with NIfTI, NRRD, MetaImage or DICOM files, "
            "or a CSV list with a column headed 'scan'."
        )
    return list(distinct.values())


def _in_source(source: Path, folder: Path) -> list[Scan]:
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if source.is_dir():
        return _in_tree(source.resolve(), folder)
    if source.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{source} is a workbook. Save its list of scans as CSV (UTF-8).")
    source = _absolute(source)
    listed = source.suffix.lower() in LIST_ENDINGS
    entries = read_list(source) if listed else [(source.name, source)]
    return [scan for name, path in entries for scan in _in_entry(name, path, source.parent, folder)]


def _in_entry(name: str, path: Path, base: Path, folder: Path) -> list[Scan]:
    """The scans at one path of a list in `base`. There is at least one, if only to fail."""
    if not os.path.exists(path):  # noqa: PTH110  It never raises.
        missing = f"{path} does not exist. Check the path; a relative one starts at the list."
        path = _absolute(path)
        return [Scan(name=name, stem=_stem(path, base), path=path, error=missing)]
    path = _absolute(path.parent if path.name.upper() == "DICOMDIR" and path.is_file() else path)
    whole = Scan(name=name, stem=_stem(path, base), path=path)
    if not path.is_dir():
        return _in_file(whole) or [whole]
    scans = _in_tree(path, folder)
    if len(scans) == 1:
        return [replace(scans[0], name=name, stem=whole.stem)]
    return [replace(s, name=f"{name}/{s.name}", stem=f"{whole.stem}/{s.stem}") for s in scans] or [
        replace(whole, error=f"{path} holds no scan. Check the path.")
    ]


def _in_tree(root: Path, folder: Path) -> list[Scan]:
    scans: list[Scan] = []
    others = []
    for path, error in _walk(root, folder):
        name = path.relative_to(root).as_posix()
        scan = Scan(name=name, stem=_stem(path, root), path=path, error=error)
        if error:
            scans.append(scan)
        elif volume_ending(path):
            scans += _in_file(scan)
        elif path.suffix.lower() == ".zip":
            from hepar.batch.exams import holds_scan_names

            scans += _in_file(scan) or ([scan] if holds_scan_names(path) else [])
        elif path.is_file():
            others.append(path)
    if others:
        from hepar.batch.exams import scans_in_folder

        inner = folder != root and folder.is_relative_to(root)
        exams = scans_in_folder(root, others)
        scans += [scan for scan in exams if not (inner and scan.path.is_relative_to(folder))]
    return sorted(scans, key=lambda scan: scan.name)


def _in_file(scan: Scan) -> list[Scan]:
    if not scan.path.is_file():
        return [replace(scan, error=f"{scan.path} is a broken link, or not a file. Check it.")]
    if volume_ending(scan.path):
        return [scan]
    from hepar.batch.exams import scans_in_file

    return scans_in_file(scan.path, scan.name, scan.stem)


def _walk(root: Path, folder: Path) -> Iterator[tuple[Path, str | None]]:
    """The files under `root` that no batch wrote, and with its cause each unreadable folder."""
    seen = {*root.parents, folder} - {root}
    written: set[Path] = set()
    waiting = [root]
    while waiting:
        current = waiting.pop()
        if current.resolve() in seen:
            continue
        seen.add(current.resolve())
        try:
            children = {path: path.is_dir() for path in sorted(current.iterdir())}
        except OSError as error:
            yield current, f"Cannot read {current}: {error.strerror}. Check its permissions."
            continue
        if current / RECORDS in children:
            written |= read_ledger(current).outputs(current)
            written |= {current / TABLE, current / CONTACT_SHEET}
        for path, is_folder in children.items():
            if path.name.startswith(_SYSTEM_NAMES) or path in written:
                continue
            if is_folder:
                waiting.append(path)
            else:
                yield path, None


def _absolute(path: Path) -> Path:
    """A link to a file keeps its own name, which says what its format is."""
    is_folder = os.path.isdir(path)  # noqa: PTH112  It never raises.
    return path.resolve() if is_folder else path.parent.resolve() / path.name


def _stem(path: Path, base: Path) -> str:
    """The path from `base` without its ending, or, of one that lies elsewhere, the last parts."""
    parent = path.parent
    inside = parent.relative_to(base) if parent.is_relative_to(base) else Path(parent.name)
    return (inside / (case_name(path).strip(".") or "scan")).as_posix()
