"""Progress on standard error: bars on a terminal, and plain lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from hepar.reporting import Report

_LOG_EVERY_S = 30


@contextmanager
def progress() -> Iterator[Report]:
    """A function that takes an activity, the share of it that is done, and a remark."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.fields[remark]}", markup=False),
        console=console,
        disable=not console.is_terminal,
    )
    tasks: dict[str, bars.TaskID] = {}
    logged = time.monotonic()

    def report(activity: str, done: float, remark: str) -> None:
        nonlocal logged
        if activity not in tasks:
            tasks[activity] = display.add_task(activity, total=1, remark=remark)
        display.update(tasks[activity], completed=done, remark=remark)
        if display.disable and (done >= 1 or time.monotonic() - logged > _LOG_EVERY_S):
            console.out(f"{activity}: {done:.0%} {remark}".rstrip(), highlight=False)
            logged = time.monotonic()

    with display:
        yield report
