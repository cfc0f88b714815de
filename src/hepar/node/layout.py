"""The spool's files.

    format                    the version of this layout
    lock                      held by the running node
    series/ID/record.json     a `Record`
    series/ID/images/         named by a digest of the SOP Instance UID
    series/ID/results/        those that the destination has not yet acknowledged
    receipts/ID               the digests of the images of an emptied series
    requests/ID.retry         or `.discard`: from the command line to the node

Every name is a digest, so nothing that a peer sends becomes a path.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from pathlib import Path

from hepar.errors import InputError
from hepar.io.atomic import PARTIAL_SUFFIX, atomic_write
from hepar.io.lock import exclusive

FORMAT = "hepar spool 1"
RECEIPT_DAYS = 30


class State(StrEnum):
    RECEIVING = "receiving"
    PROCESSING = "processing"
    DELIVERING = "delivering"
    HELD = "held"
    FAILED = "failed"


@dataclass(frozen=True, kw_only=True)
class Record:
    """What is known of a series across restarts. It does not say who the patient is."""

    series_uid: str
    caller: str
    state: State = State.RECEIVING
    since: float = 0.0
    """When it entered the state, in seconds from the epoch."""
    attempts: int = 0
    """Of the work that the state names."""
    partial: bool = False
    """The images look like part of a series, so more may come."""
    undelivered: bool = False
    """Its results are written and wait for the destination."""
    note: str = ""


def digest(*uids: str) -> str:
    return hashlib.sha256(" ".join(uids).encode()).hexdigest()[:20]


def write_durably(path: Path, content: bytes) -> None:
    """Write so that a power cut loses neither the bytes nor the name."""
    with atomic_write(path) as stream:
        stream.write(content)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder, and NTFS journals its names.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class SeriesFolder:
    """One series on disk."""

    def __init__(self, root: Path, name: str) -> None:
        self.name = name
        self.path = root / "series" / name
        self.images = self.path / "images"
        self.results = self.path / "results"
        self._record = self.path / "record.json"
        self._receipt = root / "receipts" / name

    def create(self) -> None:
        for folder in (self.path, self.images, self.results):
            folder.mkdir(exist_ok=True)
        sync_folder(self.path.parent)

    def read(self) -> Record | None:
        """None for a folder that was cut short in being made or removed."""
        try:
            record = Record(**json.loads(self._record.read_bytes()))
            return replace(record, state=State(record.state))
        except FileNotFoundError:
            return None
        except ValueError, TypeError:
            return Record(series_uid="", caller="", state=State.FAILED, note="Damaged record.")

    def write(self, record: Record) -> None:
        write_durably(self._record, json.dumps(asdict(record)).encode())

    def image_names(self) -> set[str]:
        return {path.stem for path in self.images.glob("*.dcm")}

    def size_bytes(self) -> int:
        total = 0
        with suppress(FileNotFoundError):  # The node may empty it meanwhile.
            for path in self.path.glob("*/*.dcm"):
                total += path.stat().st_size
        return total

    def emptied_names(self) -> set[str]:
        """The images of this series that were dealt with and removed earlier."""
        return set(self._receipt.read_text().split()) if self._receipt.exists() else set()

    def write_receipt(self) -> None:
        names = self.emptied_names() | self.image_names()
        write_durably(self._receipt, "\n".join(sorted(names)).encode())

    def remove(self) -> None:
        # The record goes first, so that a crash cannot leave half of the images as a series.
        self._record.unlink(missing_ok=True)
        sync_folder(self.path)
        shutil.rmtree(self.path)


def series_folders(root: Path) -> list[SeriesFolder]:
    return [SeriesFolder(root, path.name) for path in (root / "series").glob("*") if path.is_dir()]


def drop_old_receipts(root: Path) -> None:
    for path in (root / "receipts").iterdir():
        if time.time() - path.stat().st_mtime > RECEIPT_DAYS * 86_400:
            path.unlink()


@contextmanager
def spool_errors(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot use the spool {root}: {error.strerror}. Choose a folder that this user owns."
        ) from error


def check_format(root: Path) -> None:
    if (root / "format").read_text(errors="replace").strip() != FORMAT:
        raise InputError(
            f"{root} is not a spool of this version of hepar. "
            "Let the version that made it finish its series, or choose a new folder."
        )


@contextmanager
def take_over(root: Path) -> Iterator[None]:
    """Make or open the spool, private to this user and closed to any other node."""
    with spool_errors(root):
        _prepare(root)
    with exclusive(root / "lock", root, "node", wait_s=0):
        for leftover in root.rglob(f"*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        yield


def _prepare(root: Path) -> None:
    root.mkdir(0o700, parents=True, exist_ok=True)
    if not (root / "format").exists():
        if any(p.name != "lost+found" and not p.name.startswith(".") for p in root.iterdir()):
            raise InputError(f"{root} holds other files. Give the spool a new or empty folder.")
        write_durably(root / "format", FORMAT.encode())
    check_format(root)
    root.chmod(0o700)
    for name in ("series", "receipts", "requests"):
        (root / name).mkdir(exist_ok=True)
    sync_folder(root)
