"""The output folder: its lock, and which scan owns which name in it."""

import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path

from hepar.batch.fingerprint import digest
from hepar.batch.records import RECORDS, Place, matching_record
from hepar.batch.scan import Scan
from hepar.errors import OutputError
from hepar.io.atomic import PARTIAL_SUFFIX, atomic_write
from hepar.io.lock import exclusive, refusing_unwritable
from hepar.outputs import WRITERS

FORMAT_VERSION = 1
TABLE = "results.csv"
CONTACT_SHEET = "contact-sheet.html"

_MAX_NAME_BYTES = 200
"""Leaves room for a tag and an ending in the 255 bytes that file systems allow."""


@dataclass
class Ledger:
    """The names given out in a folder. Each is written down before any file bears it."""

    format_version: int = FORMAT_VERSION
    endings: list[str] = field(default_factory=list)
    """Every format that a run has asked for."""
    stems: dict[str, str] = field(default_factory=dict)
    """The stem of each `Scan.key`."""

    def outputs(self, folder: Path) -> set[Path]:
        """Every file in `folder` that a run may have written for a scan."""
        places = (Place(folder, stem) for stem in self.stems.values())
        return {place.output(ending) for place in places for ending in self.endings}


def read_ledger(folder: Path) -> Ledger:
    """The ledger of `folder`, which is empty if no batch has written there."""
    path = folder / RECORDS / "folder.json"
    remedy = "Choose another output folder"
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise OutputError(f"{folder} was written by a newer hepar. {remedy}, or upgrade.")
        ledger = Ledger(**stored)
        stems = [Path(stem) for stem in ledger.stems.values()]
        if any(s.anchor or ".." in s.parts for s in stems) or set(ledger.endings) - set(WRITERS):
            raise ValueError("it names files that are not outputs")
    except FileNotFoundError, NotADirectoryError:
        return Ledger()
    except (OSError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise OutputError(f"Cannot use {path}: it is damaged or unreadable. {remedy}.") from error
    return ledger


@contextmanager
def opened(
    folder: Path, source: Path, scans: Sequence[Scan], endings: Sequence[str]
) -> Iterator[Ledger]:
    """Hold `folder` for one run over the `scans` of `source`, with a name reserved for each."""
    with refusing_unwritable(folder):
        _check_summaries(folder, source)
        with locked(folder):
            ledger = _reserve(folder, scans, endings)
            _remove_partials(folder, ledger)
            yield ledger


def locked(folder: Path) -> AbstractContextManager[None]:
    """Create `folder` and keep other runs out."""
    (folder / RECORDS / "scans").mkdir(parents=True, exist_ok=True)
    return exclusive(folder / RECORDS / "lock", folder, "batch")


def _check_summaries(folder: Path, source: Path) -> None:
    """Refuse a folder whose table or contact sheet is the list `source`, or is not a batch's."""
    for path in (folder / TABLE, folder / CONTACT_SHEET):
        if path.exists() and (path.samefile(source) or not read_ledger(folder).endings):
            raise OutputError(f"The run would replace {path}. Rename it, or choose another folder.")


def _reserve(folder: Path, scans: Sequence[Scan], endings: Sequence[str]) -> Ledger:
    """Give each scan a name of its own in `folder`. A scan that has one keeps it."""
    ledger = read_ledger(folder)
    ledger.endings = sorted({*ledger.endings, *endings})
    _hand_over(folder, scans, ledger.stems)
    taken = {_folded(stem) for stem in (*ledger.stems.values(), Path(CONTACT_SHEET).stem)}
    for scan in scans:
        if scan.key not in ledger.stems:
            stem = next(s for s in _candidates(folder, scan) if _is_free(Place(folder, s), taken))
            ledger.stems[scan.key] = stem
            taken.add(_folded(stem))
    outputs = ledger.outputs(folder)
    for scan in scans:
        if Path(os.path.realpath(scan.path)) in outputs:
            raise OutputError(
                f"{scan.path} has the name of an output in {folder}. Choose another output folder."
            )
    with atomic_write(folder / RECORDS / "folder.json") as stream:
        stream.write(json.dumps(asdict(ledger), indent=1).encode())
    return ledger


def _remove_partials(folder: Path, ledger: Ledger) -> None:
    """Delete the temporary files of a run that was killed."""
    parents = {(folder / stem).parent for stem in ledger.stems.values()}
    for parent in {folder, folder / RECORDS, folder / RECORDS / "scans", *parents}:
        for partial in parent.glob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)


def _hand_over(folder: Path, scans: Sequence[Scan], stems: dict[str, str]) -> None:
    """Pass on the names of scans that are gone, to the same scan moved or to what replaced it."""
    gone = {key: key.rpartition("|") for key in sorted(stems.keys() - {s.key for s in scans})}
    by_stem, by_path = defaultdict(list), defaultdict(list)
    for key, (path, _, _) in gone.items():
        by_stem[stems[key].split("~")[0]].append(key)
        by_path[path].append(key)

    def succeeds(scan: Scan, key: str) -> bool:
        path, _, exam = gone[key]
        if scan.path.is_relative_to(path) or Path(path).is_relative_to(scan.path):
            return True
        return exam == scan.exam and bool(matching_record(Place(folder, stems[key]), scan))

    for scan in (scan for scan in scans if scan.key not in stems):
        alike = by_stem[next(_candidates(folder, scan)).split("~")[0]] + by_path[str(scan.path)]
        if former := next((key for key in alike if key in stems and succeeds(scan, key)), None):
            stems[scan.key] = stems.pop(former)


def _candidates(folder: Path, scan: Scan) -> Iterator[str]:
    parent, slash, name = scan.stem.rpartition("/")
    while len(name.encode(errors="replace")) > _MAX_NAME_BYTES:
        name = name[:-1]
    stem = f"{parent}{slash}{name}{'_liver' if scan.path.is_relative_to(folder) else ''}"
    yield stem
    for attempt in count():
        yield f"{stem}~{digest((scan.name, attempt))[:6]}"


def _is_free(place: Place, taken: set[str]) -> bool:
    return _folded(place.stem) not in taken and not any(
        place.output(ending).exists() for ending in WRITERS
    )


def _folded(stem: str) -> str:
    """What macOS and Windows take to be the same name."""
    return unicodedata.normalize("NFD", stem.casefold())
