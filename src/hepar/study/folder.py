"""The output folder. Each model and result is named by a hash of all that shaped it."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hepar.batch.fingerprint import Fingerprint, fingerprint
from hepar.errors import OutputError
from hepar.io.atomic import PARTIAL_SUFFIX, atomic_write
from hepar.io.lock import exclusive, refusing_unwritable
from hepar.volume import Array

FORMAT_VERSION = 1
SCANS, SUMMARY, RECORD, PAGE = "scans.csv", "summary.csv", "study.json", "report.html"
OUTPUTS = (SCANS, SUMMARY, RECORD, PAGE)

type Facts = dict[str, dict[str, Any]]
"""The numbers measured on one scan, by want. A want whose answer is pictures has none."""

_DAMAGE = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def records(self) -> Path:
        return self.path / ".hepar-study"

    @property
    def work(self) -> Path:
        """Checkpoints and prepared scans, until the study is complete."""
        return self.records / "work"

    @property
    def ledger(self) -> Path:
        return self.records / "folder.json"

    def fingerprints(self) -> Fingerprints:
        """Those of earlier runs. Refused unless the folder is a study's, or free to become one."""
        remedy = "Choose another output folder"
        try:
            stored = json.loads(self.ledger.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise OutputError(
                    f"{self.path} was written by a newer hepar. {remedy}, or upgrade."
                )
            return Fingerprints(dict(stored["fingerprints"]))
        except FileNotFoundError, NotADirectoryError:
            for path in (self.path / name for name in OUTPUTS):
                if path.exists():
                    raise OutputError(
                        f"The study would replace {path}. Rename it, or choose another folder."
                    ) from None
            return Fingerprints({})
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise OutputError(
                f"Cannot use {self.ledger}: it is damaged or unreadable. {remedy}."
            ) from error

    @contextmanager
    def held(self, fingerprints: Fingerprints) -> Iterator[None]:
        """Create the folder, keep other runs out, and clear what a killed one left."""
        with refusing_unwritable(self.path):
            self.records.mkdir(parents=True, exist_ok=True)
            with exclusive(self.records / "lock", self.path, "study"):
                pattern = f".*{PARTIAL_SUFFIX}"
                for partial in (*self.path.glob(pattern), *self.records.rglob(pattern)):
                    partial.unlink(missing_ok=True)
                ledger = {"format_version": FORMAT_VERSION, "fingerprints": fingerprints.known}
                write_json(self.ledger, ledger)
                yield

    def clear_work(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)


@dataclass(frozen=True)
class Fingerprints:
    """Tells files apart by their bytes, and reads only those that were touched since last time."""

    known: dict[str, Fingerprint]

    def __call__(self, files: list[Path]) -> str:
        key = "|".join(map(str, files[:1]))
        self.known[key] = fingerprint(files, self.known.get(key))
        return self.known[key]["content"]


def write_json(path: Path, value: Any) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps(value, indent=1, default=str).encode())


def read_json(path: Path) -> dict[str, Any]:
    """The object in `path`, or an empty one if it is missing or damaged."""
    try:
        return dict(json.loads(path.read_bytes()))
    except OSError, TypeError, ValueError:
        return {}


def read_facts(path: Path) -> Facts:
    """What is known of one scan; nothing, if its file is missing or damaged."""
    try:
        with path.open("rb") as stream, np.load(stream) as saved:
            return json.loads(saved["facts"].tobytes())
    except _DAMAGE:
        return {}


def read_pictures(path: Path, prefix: str = "") -> dict[str, Array]:
    """The pictures of one scan whose names start with `prefix`, by the rest of the name."""
    try:
        with path.open("rb") as stream, np.load(stream) as saved:
            names = [name for name in saved.files if name.startswith(prefix) and name != "facts"]
            return {name.removeprefix(prefix): saved[name] for name in names}
    except _DAMAGE:
        return {}


def add_measures(path: Path, measures: Mapping[str, Mapping[str, Any]]) -> None:
    """Add numbers and pictures, by want, to the file of one scan. What is there stays."""
    facts = read_facts(path)
    arrays = read_pictures(path) if facts else {}
    for want, values in measures.items():
        pictures = {k: v for k, v in values.items() if isinstance(v, np.ndarray)}
        arrays |= {f"{want}/{name}": picture for name, picture in pictures.items()}
        facts.setdefault(want, {k: v for k, v in values.items() if k not in pictures})
    arrays["facts"] = np.frombuffer(json.dumps(facts).encode(), np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as stream:
        np.savez_compressed(stream, allow_pickle=False, **arrays)
