"""The work on one arm and fold: train, then segment and measure each held-out scan."""

import platform
import shutil
import threading
import time
from dataclasses import astuple, dataclass
from functools import cache, cached_property
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from hepar import __version__
from hepar.batch.failures import cause_of, check_shared
from hepar.batch.fingerprint import digest
from hepar.errors import ModelError
from hepar.io import load_mask
from hepar.io.lock import exclusive
from hepar.methods import METHODS
from hepar.methods.modelfile import read_model
from hepar.reporting import Report, silent
from hepar.segmenter import Segmenter, open_scan
from hepar.study.arms import Arm
from hepar.study.folder import Folder, add_measures, read_facts, read_json, write_json
from hepar.study.measures import Outcome, Scoring, Want, variance_of
from hepar.study.splits import Fold, Scan
from hepar.training import train
from hepar.training.cache import on_grid_of
from hepar.training.options import Options

type Failures = dict[int, str]
"""The cause for each scan that failed, by its place in the fold."""

_LIBRARIES = ("numba", "numpy", "onnxruntime", "scikit-image", "scipy", "simpleitk", "torch")
_CLOCK_EVERY_S = 10
_WAIT_S = 7 * 86_400
_ONE_AT_A_TIME = threading.Lock()  # PyTorch has one seed and one thread count for a process.


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    arm: Arm | None
    """The first of the identical arms that it serves. None for what needs no method."""
    name: str
    fold: Fold
    wants: dict[Scan, set[Want]]
    folder: Folder
    scoring: Scoring
    threads: int
    device: str | None
    version: str = __version__

    @cached_property
    def key(self) -> str:
        """A hash of all that shapes the method. Folds share it unless they train."""
        if self.arm is None:
            return f"scans-{digest(self.version)}"
        parts: list[Any] = [self.arm.recipe]
        if self.arm.trained:
            people = [scan.case.patient for scan in self.fold.train]
            parts += [(s.content, people.index(s.case.patient)) for s in self.fold.train]
            parts += [self.scoring.labels, self.scoring.roi]
        return f"{self.arm.method}-{digest(parts)}"

    @property
    def model(self) -> Path:
        return self.folder.path / "models" / f"{self.key}.hepar"

    @property
    def results(self) -> Path:
        return self.folder.records / "results" / self.key

    @property
    def training(self) -> Path:
        """The notes on the training of `model`."""
        return self.results / "training.json"

    def record(self, scan: Scan) -> Path:
        return self.results / f"{digest((scan.content, astuple(self.scoring)))}.npz"

    def missing(self, scan: Scan) -> list[Want]:
        known = read_facts(self.record(scan))
        return sorted(want for want in self.wants[scan] if str(want) not in known)

    def is_finished(self) -> bool:
        return not any(map(self.missing, self.fold.test))

    def fail(self, cause: str) -> Failures:
        return {n: cause for n, scan in enumerate(self.fold.test) if self.missing(scan)}


def process(job: Job, report: Report = silent) -> Failures:
    """Do what is left of a job. A failure ends up in the answer; a full disk ends the run."""
    check_shared(job.folder.path, job.folder.records)
    if job.version != __version__:
        raise ModelError("A worker has another version of hepar. Install the same on all.")
    failures = {}
    with _ONE_AT_A_TIME:
        try:
            segmenter = _segmenter(job, job.arm, report) if job.arm else None
        except Exception as error:  # One odd arm must not cost the rest of the night.
            return job.fail(cause_of(error, job.folder.path))
        for n, scan in enumerate(job.fold.test):
            try:
                if wants := job.missing(scan):
                    add_measures(job.record(scan), _measured(job, scan, wants, segmenter))
            except Exception as error:
                failures[n] = cause_of(error, job.folder.path)
            report("Measuring", (n + 1) / len(job.fold.test), scan.case.name)
    return failures


def _segmenter(job: Job, arm: Arm, report: Report) -> Segmenter:
    device = _device(job, arm) or "cpu"
    if arm.trained:
        job.folder.work.mkdir(exist_ok=True)
        # A worker may still be at it for a run that was killed.
        with exclusive(job.folder.work / f"{job.key}.lock", job.folder.path, "study", _WAIT_S):
            if not job.model.exists():
                _train(job, arm, report)
        return Segmenter(arm.method, job.model, job.threads, device)
    segmenter = Segmenter(arm.method, arm.model, job.threads, device, arm.changes)
    if segmenter.model != arm.model_hash:
        raise ModelError("The model has changed since the run began, or differs on this worker.")
    return segmenter


def _device(job: Job, arm: Arm) -> str | None:
    return job.device if METHODS[arm.method].learns == "network" else None


def _train(job: Job, arm: Arm, report: Report) -> None:
    cases = [scan.case for scan in job.fold.train]
    begun = job.folder.work.glob(f"{job.key}*/")
    work = max(begun, key=lambda path: path.stat().st_mtime, default=job.folder.work / job.key)
    contents = sorted(scan.content for scan in (*job.fold.train, *job.fold.test))
    scans = job.folder.work / f"scans-{digest(contents)}"  # The same for every fold and arm.
    for folder in (work, scans, job.model.parent):
        folder.mkdir(exist_ok=True)
    options = Options(
        work,
        minutes=arm.minutes,
        seed=arm.seed or 0,
        threads=job.threads,
        device=_device(job, arm),
        labels=job.scoring.labels,
        roi=job.scoring.roi,
        changes=arm.changes,
        scans=scans,
    )
    clock, written = _Clock(work / "clock.json", report), work / "model.hepar"
    train(arm.method, cases, written, options, clock.report)
    model = read_model(written, arm.method)
    shutil.rmtree(job.results, ignore_errors=True)  # Any results are those of a deleted model.
    job.results.mkdir(parents=True)
    notes = {"sha256": model.sha256, "seconds": clock.stop(), "settings": model.settings}
    write_json(job.training, notes | {"record": model.training, "environment": _environment(job)})
    written.replace(job.model)
    shutil.rmtree(work, ignore_errors=True)


class _Clock:
    """Adds up a training's time over interruptions, without the shared preparing of scans."""

    def __init__(self, path: Path, report: Report) -> None:
        self._path, self._report = path, report
        self._seconds = self._saved = float(read_json(path).get("seconds", 0))
        self._last = time.perf_counter()
        self._lock = threading.Lock()

    def report(self, activity: str, done: float, remark: str) -> None:
        with self._lock:
            now = time.perf_counter()
            self._seconds += 0 if activity.startswith("Preparing scans") else now - self._last
            self._last = now
            if self._seconds - self._saved > _CLOCK_EVERY_S:
                write_json(self._path, {"seconds": self._seconds})
                self._saved = self._seconds
        self._report(activity, done, remark)

    def stop(self) -> float:
        return self._seconds + time.perf_counter() - self._last


def _measured(
    job: Job, scan: Scan, wants: list[Want], segmenter: Segmenter | None
) -> dict[str, dict[str, Any]]:
    case, scoring = scan.case, job.scoring
    image = open_scan(case.image, None, job.threads, case.label)
    if segmenter is None:
        return {str(want): variance_of(image, want) for want in wants}
    result = segmenter.run(image, time.perf_counter())
    reference = on_grid_of(load_mask(case.label, scoring.labels, image, scoring.roi), image)
    outcome = Outcome(result, reference, scoring, job.threads)
    run = {"seconds": result.seconds, "model": result.model, "environment": _environment(job)}
    return {"run": run} | {str(want): outcome.measure(want) for want in wants}


def _environment(job: Job) -> dict[str, Any]:
    return _versions() | {"threads": job.threads, "device": job.device or "default"}


@cache
def _versions() -> dict[str, Any]:
    found = {"hepar": __version__, "python": platform.python_version()}
    found |= {name: each.version for name in _LIBRARIES for each in distributions(name=name)}
    return found | {"system": f"{platform.system()} {platform.machine()}"}
