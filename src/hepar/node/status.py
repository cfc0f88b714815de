"""Looking at a spool from outside the node, and asking the node to retry or discard."""

from datetime import datetime
from pathlib import Path
from typing import Any

from hepar.errors import InputError
from hepar.node.layout import State, check_format, series_folders, spool_errors


def list_series(root: Path) -> list[dict[str, Any]]:
    """A row for each series in the spool, oldest first."""
    with spool_errors(root):
        if not (root / "format").exists():
            raise InputError(f"There is no spool at {root}. The node makes it when it starts.")
        check_format(root)
        rows: list[dict[str, Any]] = [
            {
                "id": folder.name,
                "state": record.state.value,
                "since": datetime.fromtimestamp(record.since).isoformat(timespec="seconds"),
                "images": len(folder.image_names()),
                "size_mb": round(folder.size_bytes() / 1e6, 1),
                "caller": record.caller,
                "series_uid": record.series_uid,
                "note": record.note,
            }
            for folder in series_folders(root)
            if (record := folder.read())
        ]
    return sorted(rows, key=lambda row: row["since"])


def request(root: Path, action: str, which: str) -> list[str]:
    """Ask for `action` on the failed series with this ID or UID, or on "all"; return their IDs."""
    names = [
        row["id"]
        for row in list_series(root)
        if row["state"] == State.FAILED and which.lower() in ("all", row["id"], row["series_uid"])
    ]
    if not names and which.lower() != "all":
        raise InputError(f"There is no failed series {which}. Take an ID from --status.")
    with spool_errors(root):
        for name in names:
            (root / "requests" / f"{name}.{action}").touch()
    return names
