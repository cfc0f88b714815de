"""The life of each series. A change of state is on disk before anyone acts on it."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, Protocol

from hepar.errors import HeparError
from hepar.node.config import Config
from hepar.node.layout import Record, SeriesFolder, State, digest, series_folders, write_durably

log = logging.getLogger(__name__)

MAX_INTERRUPTIONS = 3
"""A series that the node dies on this often, for want of memory say, is set aside."""
_LONGEST_RETRY_S = 600


class SpoolFullError(HeparError):
    """An image that does not fit under the size limit."""


class Sender(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def is_open(self) -> bool: ...


@dataclass(eq=False)
class _Series:
    folder: SeriesFolder
    record: Record
    size_bytes: int = 0
    arrivals: int = 0
    senders: set[Sender] = field(default_factory=set)
    due: float = 0.0
    """The `time.monotonic()` at which the quiet period, or the wait for a retry, ends."""


@dataclass(frozen=True)
class Job:
    """A worker's claim on a series. An image that arrives afterwards voids it."""

    series: _Series
    arrivals: int

    @property
    def folder(self) -> SeriesFolder:
        return self.series.folder

    @property
    def void(self) -> bool:
        return self.arrivals != self.series.arrivals


def _unless_void(outcome: Callable[..., None]) -> Callable[..., None]:
    """Record a job's outcome under the lock, or drop it if more images have come since."""

    @wraps(outcome)
    def record(spool: Spool, job: Job, *details: Any) -> None:
        with spool._lock:
            if not job.void:
                outcome(spool, job, *details)

    return record


class Spool:
    """For any number of receiving threads, one that processes and one that delivers."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._series: dict[str, _Series] = {}
        for folder in series_folders(config.spool):
            if (record := folder.read()) is None:
                folder.remove()
                continue
            series = self._series[folder.name] = _Series(folder, record, folder.size_bytes())
            if record.state == State.RECEIVING:
                series.due = time.monotonic() + config.quiet_seconds
            log.info("%s found in the spool: %s.", folder.name, record.state)

    def store(self, uids: tuple[str, str, str], content: bytes, sender: Sender) -> None:
        """Put an image, named by its study, series and instance UIDs, safely on disk."""
        folder = SeriesFolder(self._config.spool, digest(*uids[:2]))
        path = folder.images / f"{digest(uids[2])}.dcm"
        with self._lock:
            growth = len(content) - (path.stat().st_size if path.exists() else 0)
            self._make_room(growth, self._series.get(folder.name))
            series = self._reopen(folder, Record(series_uid=uids[1], caller=sender.title))
            series.senders.add(sender)
            write_durably(path, content)
            series.size_bytes += growth

    def _reopen(self, folder: SeriesFolder, fresh: Record) -> _Series:
        series = self._series.get(folder.name) or _Series(folder, fresh)
        if folder.name not in self._series:
            folder.create()
            self._enter(series, State.RECEIVING)
            self._series[folder.name] = series
            log.info("%s receiving series %s from %s.", folder.name, fresh.series_uid, fresh.caller)
        elif (earlier := series.record.state) != State.RECEIVING:
            self._enter(series, State.RECEIVING, partial=False, undelivered=False)
            log.warning("%s got more images while %s; it starts again.", folder.name, earlier)
        series.arrivals += 1
        return series

    def _make_room(self, growth_bytes: int, keep: _Series | None) -> None:
        limit_gb = self._config.spool_limit_gb
        while sum(s.size_bytes for s in self._series.values()) + growth_bytes > limit_gb * 1e9:
            held = [series for series in self._in(State.HELD) if series is not keep]
            if not held:
                raise SpoolFullError(
                    f"The spool is full at {limit_gb:g} GB. "
                    f"{self._failures() or 'Raise spool_limit_gb.'}"
                )
            self._empty(held[0])

    def tend(self) -> None:
        """Start quiet periods, end holds, and act on requests from the command line."""
        with self._lock:
            for series in self._series.values():
                if series.senders and not any(sender.is_open for sender in series.senders):
                    series.senders.clear()
                    series.due = time.monotonic() + self._config.quiet_seconds
            for series in self._in(State.HELD):
                if time.time() - series.record.since >= 60 * self._config.hold_minutes:
                    self._empty(series)
            for request in sorted((self._config.spool / "requests").iterdir()):
                self._obey(request.stem, request.suffix)
                request.unlink()

    def _obey(self, name: str, action: str) -> None:
        series = self._series.get(name)
        if series is None or series.record.state != State.FAILED:
            return
        if action == ".retry":
            self._enter(series, State.DELIVERING if series.record.undelivered else State.PROCESSING)
            series.due = 0.0
            log.info("%s is tried again, on request.", name)
        elif action == ".discard":
            del self._series[name]
            series.folder.remove()
            log.warning("%s discarded, on request.", name)

    def next_to_process(self) -> Job | None:
        """The complete series that has waited longest."""
        with self._lock:
            for series in self._in(State.RECEIVING):
                if not series.senders and series.due <= time.monotonic():
                    self._enter(series, State.PROCESSING)
                    count = len(series.folder.image_names())
                    log.info("%s complete with %d images.", series.folder.name, count)
            for series in self._in(State.PROCESSING):
                if series.record.attempts < MAX_INTERRUPTIONS:
                    self._update(series, attempts=series.record.attempts + 1)
                    return Job(series, series.arrivals)
                self._fail(series, "The node stopped each time it segmented this. Check memory.")
        return None

    def next_to_deliver(self) -> Job | None:
        with self._lock:
            due = [s for s in self._in(State.DELIVERING) if s.due <= time.monotonic()]
            return Job(due[0], due[0].arrivals) if due else None

    @_unless_void
    def segmented(self, job: Job, note: str, partial: bool) -> None:
        series = job.series
        self._enter(series, State.DELIVERING, note, partial=partial, undelivered=True)
        series.size_bytes, series.due = series.folder.size_bytes(), 0.0
        log.info("%s segmented. %s", series.folder.name, note)

    @_unless_void
    def nothing_to_send(self, job: Job, note: str) -> None:
        series = job.series
        log.warning("%s sends nothing. %s", series.folder.name, note)
        self._enter(series, State.HELD, note, partial=True)

    @_unless_void
    def failed(self, job: Job, cause: str) -> None:
        series = job.series
        self._fail(series, cause)

    @_unless_void
    def acknowledged(self, job: Job, result: Path) -> None:
        result.unlink()

    @_unless_void
    def delivered(self, job: Job) -> None:
        series = job.series
        log.info("%s delivered to %s.", series.folder.name, self._config.destination.ae_title)
        if series.record.partial:
            self._enter(series, State.HELD, "Delivered, marked as partial.", undelivered=False)
            series.size_bytes = series.folder.size_bytes()
        else:
            self._empty(series)

    @_unless_void
    def not_delivered(self, job: Job, cause: str) -> None:
        """Wait twice as long as last time, or give up."""
        destination = self._config.destination
        series = job.series
        tries = series.record.attempts + 1
        if tries > destination.retries:
            self._fail(series, f"Not delivered in {tries} tries. {cause}")
            return
        wait_s = min(destination.retry_seconds * 2 ** min(tries - 1, 20), _LONGEST_RETRY_S)
        series.due = time.monotonic() + wait_s
        self._update(series, attempts=tries, note=cause)
        log.warning("%s not delivered; next try in %g s. %s", job.folder.name, wait_s, cause)

    def report_failures(self) -> None:
        with self._lock:
            if failures := self._failures():
                log.error("%s", failures)

    def _failures(self) -> str:
        if not (failed := self._in(State.FAILED)):
            return ""
        size_mb = sum(series.size_bytes for series in failed) / 1e6
        return f"{len(failed)} failed series take {size_mb:.0f} MB. See hepar serve --status."

    def _in(self, state: State) -> list[_Series]:
        found = (series for series in self._series.values() if series.record.state == state)
        return sorted(found, key=lambda series: series.record.since)

    def _enter(self, series: _Series, state: State, note: str = "", **changes: Any) -> None:
        self._update(series, state=state, since=time.time(), attempts=0, note=note, **changes)

    def _update(self, series: _Series, **changes: Any) -> None:
        record = replace(series.record, **changes)
        series.folder.write(record)
        series.record = record

    def _fail(self, series: _Series, cause: str) -> None:
        self._enter(series, State.FAILED, cause)
        log.error("%s failed. %s", series.folder.name, cause)

    def _empty(self, series: _Series) -> None:
        series.folder.write_receipt()
        del self._series[series.folder.name]
        series.folder.remove()
        log.info("%s emptied from the spool.", series.folder.name)
