"""The work on one scan: read, segment, write, record."""

import os
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from hepar import __version__
from hepar.batch.failures import cause_of, check_shared
from hepar.batch.fingerprint import digest, fingerprint
from hepar.batch.records import Place, Record, matching_record, stored_record
from hepar.batch.scan import Scan
from hepar.errors import InputError, ModelError
from hepar.findings import ExportOptions
from hepar.io.atomic import atomic_write
from hepar.outputs import VOLUME_WRITERS, WRITERS, check_outputs
from hepar.result import Result
from hepar.segmenter import Segmenter, open_scan

type Row = dict[str, Any]

THUMBNAIL_HEIGHT_PX = 200
_LOADING = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What all the jobs of a run share."""

    method: str
    model: Path | None
    model_hash: str | None
    threads: int
    device: str
    export: ExportOptions
    endings: tuple[str, ...]
    """The formats to write."""
    all_endings: tuple[str, ...]
    """With those of earlier runs, which must not outlive their result."""
    version: str

    @property
    def recipe(self) -> str:
        export = self.export.roi, self.export.anonymous
        return digest((self.version, self.method, self.model_hash, *export))


@dataclass(frozen=True)
class Job:
    scan: Scan
    place: Place
    settings: Settings

    def current_record(self) -> Record | None:
        """The record of an earlier run, unless the scan or the recipe has changed since."""
        record = None if self.scan.error else matching_record(self.place, self.scan)
        return record if record and record.recipe == self.settings.recipe else None

    def finished_row(self) -> Row | None:
        """The row of an earlier run, if that left nothing to do."""
        record = self.current_record()
        if record is None:
            return None
        outputs = map(self.place.output, record.endings(self.settings.endings))
        return (
            self.row(record) if all(map(Path.is_file, (self.place.thumbnail, *outputs))) else None
        )

    def row(self, record: Record) -> Row:
        endings = record.endings(self.settings.endings)
        ending = next((e for e in endings if e in VOLUME_WRITERS), next(iter(endings), None))
        mask = ending and f"{self.place.stem}{ending}"
        return {"scan": self.scan.name, "mask": mask, **record.fields, "error": None}

    def fail(self, cause: str) -> Row:
        """Set any older result aside, and give the row that says why there is none."""
        self.clear(replacing=False)
        error = " ".join(cause.splitlines())
        return {"scan": self.scan.name, "mask": None, "status": "failed", "error": error}

    def clear(self, replacing: bool) -> None:
        """Take the older result away. Only what is untouched and being replaced is deleted."""
        place = self.place
        record = stored_record(place) if replacing else None
        for path in (place.record, place.thumbnail):
            path.unlink(missing_ok=True)
        for ending in self.settings.all_endings:
            if not place.output(ending).is_file():
                continue
            if record and record.outputs.get(ending) == place.content(ending):
                place.output(ending).unlink()
            else:
                place.set_aside(ending)


def format_endings(formats: Iterable[str]) -> tuple[str, ...]:
    """The endings for format names such as "nii.gz" or ".STL"."""
    endings = tuple(dict.fromkeys(f".{name.lower().lstrip('.')}" for name in formats))
    if not endings or not set(endings) <= set(WRITERS):
        known = ", ".join(ending[1:] for ending in WRITERS)
        raise InputError(f"Expected formats among {known}; got {', '.join(formats) or 'none'}.")
    return endings


def process(job: Job, segmenter: Segmenter) -> Row:
    """Do a job. What is wrong with its scan ends up in the row; a full disk ends the run."""
    try:
        return job.row(_segment(job, segmenter))
    except Exception as error:  # One odd scan must not cost the rest of the night.
        return job.fail(cause_of(error, job.place.folder))


def process_on_worker(job: Job) -> Row:
    """Do a job in a cluster's worker, which loads the model for its first one."""
    check_shared(job.place.folder, job.place.record.parent)
    with _LOADING:
        segmenter = _worker_segmenter(job.settings)
    return process(job, segmenter)


@lru_cache(maxsize=1)
def _worker_segmenter(settings: Settings) -> Segmenter:
    segmenter = Segmenter(settings.method, settings.model, settings.threads, settings.device)
    if (__version__, segmenter.model) != (settings.version, settings.model_hash):
        raise ModelError("A worker has another model or version of hepar. Install the same on all.")
    return segmenter


def _segment(job: Job, segmenter: Segmenter) -> Record:
    started = time.perf_counter()
    scan, place, settings = job.scan, job.place, job.settings
    if scan.error:
        raise InputError(scan.error)
    before_reading = fingerprint(scan.files)
    volume = open_scan(scan.load(settings.threads))
    data_files = volume.source.files if volume.source and not scan.members else ()
    data = fingerprint(data_files)
    outputs = [place.output(ending) for ending in settings.endings]
    outputs[0].parent.mkdir(parents=True, exist_ok=True)
    check_outputs(outputs, volume, settings.export)
    result = segmenter.run(volume, started)
    names = [os.path.relpath(file, scan.path.parent) for file in data_files]
    record = Record(settings.recipe, before_reading, names, data, result.to_dict(), {})
    if current := job.current_record():
        record.outputs.update(current.outputs)
    else:
        job.clear(replacing=True)
    record.outputs.update(_write_missing(result, job, record.endings(settings.endings)))
    record.save(place)
    return record


def _write_missing(result: Result, job: Job, endings: Sequence[str]) -> dict[str, str]:
    """Write the outputs that are not there, and give the content of each."""
    from hepar.report.preview import render

    export = job.settings.export
    missing = [ending for ending in endings if not job.place.output(ending).exists()]
    for ending in missing:
        result.save(job.place.output(ending), roi=export.roi, anonymous=export.anonymous)
    with atomic_write(job.place.thumbnail) as stream:
        render(result, THUMBNAIL_HEIGHT_PX).convert("RGB").save(stream, "JPEG", quality=85)
    return {ending: job.place.content(ending) for ending in missing}
