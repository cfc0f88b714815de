"""The record of one finished scan. It is written last, so it vouches for whole outputs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from hepar.batch.fingerprint import Fingerprint, digest, fingerprint
from hepar.batch.scan import Scan
from hepar.io.atomic import atomic_write
from hepar.outputs import NEED_A_LIVER

RECORDS = ".hepar-batch"
"""The folder, in an output folder, that holds what a rerun needs."""
KEPT = Path(RECORDS, "kept")
"""Where outputs go that must not stand as results and could not simply be made again."""


@dataclass(frozen=True)
class Place:
    """Where one scan's files go."""

    folder: Path
    stem: str
    """The outputs' path in `folder`, with slashes and without an ending."""

    def output(self, ending: str) -> Path:
        return self.folder / f"{self.stem}{ending}"

    @property
    def record(self) -> Path:
        return self.folder / RECORDS / "scans" / f"{digest(self.stem)}.json"

    @property
    def thumbnail(self) -> Path:
        return self.record.with_suffix(".jpg")

    def content(self, ending: str) -> str:
        return fingerprint([self.output(ending)])["content"]

    def set_aside(self, ending: str) -> None:
        kept = self.folder / KEPT / f"{self.stem}~{self.content(ending)[:8]}{ending}"
        kept.parent.mkdir(parents=True, exist_ok=True)
        self.output(ending).replace(kept)


@dataclass(frozen=True)
class Record:
    recipe: str
    """A hash of all that shapes the outputs, besides the scan."""
    scan: Fingerprint
    data_files: list[str]
    """What a detached header points to, relative to the header's folder."""
    data: Fingerprint
    fields: dict[str, Any]
    """Those of `hepar segment --json`."""
    outputs: dict[str, str]
    """For each ending, the content of the file as hepar wrote it."""

    def endings(self, wanted: Sequence[str]) -> list[str]:
        """The formats, among `wanted`, that can hold this result."""
        found = self.fields["status"] != "no_liver"
        return [ending for ending in wanted if found or ending not in NEED_A_LIVER]

    def save(self, place: Place) -> None:
        with atomic_write(place.record) as stream:
            stream.write(json.dumps(asdict(self)).encode())


def stored_record(place: Place) -> Record | None:
    try:
        return Record(**json.loads(place.record.read_bytes()))
    except OSError, TypeError, ValueError:
        return None


def matching_record(place: Place, scan: Scan) -> Record | None:
    """The record at `place`, if it was made from the bytes that `scan` holds now."""
    record = stored_record(place)
    if record is None:
        return None
    try:
        data_files = [scan.path.parent / name for name in record.data_files]
        own, data = fingerprint(scan.files, record.scan), fingerprint(data_files, record.data)
        if (own["content"], data["content"]) != (record.scan["content"], record.data["content"]):
            return None
    except OSError, KeyError, TypeError, ValueError:
        return None
    if (own, data) != (record.scan, record.data):
        replace(record, scan=own, data=data).save(place)
    return record
