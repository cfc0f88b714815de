"""The folder in which a training keeps its prepared scans and checkpoints."""

import hashlib
import json
from pathlib import Path
from typing import Any

from hepar.errors import InputError, OutputError
from hepar.io.atomic import atomic_write
from hepar.io.tables import read_text
from hepar.training.cache import fingerprint
from hepar.training.dataset import Case

FORMAT_VERSION = 1


def open_workspace(folder: Path, cases: list[Case], choices: dict[str, Any]) -> None:
    """Create `folder`, or check that the run in it can go on: cases may be added, nothing else."""
    data = [hashlib.sha256(fingerprint(case).encode()).hexdigest()[:16] for case in cases]
    wanted = json.loads(json.dumps({"format_version": FORMAT_VERSION, **choices}))
    record = folder / "run.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot create {folder}: {error.strerror}. Set --work.") from error
    if record.exists() and any(folder.glob("*.npz")):
        found = json.loads(read_text(record))
        changed = [name for name, value in wanted.items() if found.get(name) != value]
        if not set(found["cases"]) <= set(data):
            changed.append("cases")
        if changed:
            raise InputError(
                f"{folder} holds a training with other {', '.join(changed)}. Repeat its command "
                "to resume it, or delete the folder to start again."
            )
    with atomic_write(record) as stream:
        stream.write(json.dumps({**wanted, "cases": data}, indent=1).encode())
