"""What to make of an error in one job of many."""

import errno
from pathlib import Path

from hepar.errors import HeparError, OutputError

WORKERS_DIED = "Its workers died, most likely for lack of memory. Give each more, or crop the scan."
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


def cause_of(error: Exception, folder: Path) -> str:
    """Why a job that writes to `folder` failed. A full disk is raised, to end the whole run."""
    if any(getattr(e, "errno", None) in _DISK_FULL for e in (error, error.__cause__)):
        raise OutputError(
            f"The disk of {folder} is full. Free some space and repeat the command; finished "
            "scans are kept."
        ) from None
    if isinstance(error, HeparError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this scan. Use fewer workers, or crop it."
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}."
    return f"Unexpected {type(error).__name__}: {error}"


def check_shared(folder: Path, records: Path) -> None:
    """Refuse to work, in a cluster's worker, without sight of the `records` in `folder`."""
    if not records.is_dir():
        raise OutputError(
            f"A worker cannot see {folder}. Keep the scans and the output folder on a file "
            "system that all workers share, under the same path."
        )
