"""The folder in which a training keeps its prepared scans and checkpoints."""

import hashlib
import json
from pathlib import Path
from typing import Any

from hepar.batch.fingerprint import fingerprint
from hepar.errors import InputError, OutputError, refusing_unreadable
from hepar.io.atomic import atomic_write
from hepar.io.tables import read_text
from hepar.training.cache import stamp
from hepar.training.dataset import Case, files_of

FORMAT_VERSION = 1


def open_workspace(folder: Path, cases: list[Case], choices: dict[str, Any]) -> None:
    """Create `folder`, or check that the run in it can go on: cases may be added, nothing else."""
    wanted = json.loads(json.dumps({"format_version": FORMAT_VERSION, **choices}))
    record = folder / "run.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot create {folder}: {error.strerror}. Set --work.") from error
    resumed = record.exists() and any(folder.glob("*.npz"))
    found = json.loads(read_text(record)) if resumed else {}
    known = found.get("contents", {})
    contents = _contents(cases, known)
    if resumed:
        changed = [name for name, value in wanted.items() if found.get(name) != value]
        copies = set(contents.values())
        if not all(each in contents or known.get(each) in copies for each in found["cases"]):
            changed.append("cases")
        if changed:
            raise InputError(
                f"{folder} holds a training with other {', '.join(changed)}. Repeat its command "
                "to resume it, or delete the folder to start again."
            )
    with atomic_write(record) as stream:
        run = {**wanted, "cases": list(contents), "contents": contents}
        stream.write(json.dumps(run, indent=1).encode())


def _contents(cases: list[Case], known: dict[str, str]) -> dict[str, str]:
    """A hash of each case's bytes, which a copy keeps, by its stamp. Only new stamps are read."""
    contents = {}
    for case in cases:
        with refusing_unreadable(f"the files of {case.name}"):
            key = hashlib.sha256(stamp(case).encode()).hexdigest()[:16]
            files = files_of(case.image) + files_of(case.label)
            contents[key] = known.get(key) or fingerprint(files)["content"]
    return contents
