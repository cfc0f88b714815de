"""A batch from start to end."""

import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from threadpoolctl import threadpool_limits

from hepar import __version__
from hepar.batch import spread
from hepar.batch.failures import WORKERS_DIED
from hepar.batch.finding import find_scans
from hepar.batch.folder import CONTACT_SHEET, TABLE, opened
from hepar.batch.job import Job, Row, Settings, format_endings, process, process_on_worker
from hepar.batch.records import KEPT, Place
from hepar.batch.sheet import write_contact_sheet
from hepar.findings import ExportOptions
from hepar.io import AnyPath
from hepar.io.tables import write_table
from hepar.methods import DEFAULT_METHOD
from hepar.reporting import Report, silent
from hepar.segmenter import Segmenter

type Outcomes = Generator[tuple[Job, Row]]
type Runner = Callable[[list[Job]], Outcomes]

COLUMNS = (
    *("scan", "mask", "status", "flags", "volume_ml", "mean_hu", "doubtful_slices"),
    *("method", "model", "seconds", "series_uid", "study_date", "error"),
)


@dataclass(frozen=True)
class Batch:
    """A finished batch."""

    table: Path
    contact_sheet: Path
    rows: list[Row]
    """The table's rows, with numbers and lists as such. A field that does not apply is None."""
    reused: int
    """How many scans an earlier run had finished."""

    @property
    def kept(self) -> list[Path]:
        """Older outputs that this run or an earlier one set aside."""
        return sorted(path for path in (self.table.parent / KEPT).rglob("*") if path.is_file())

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.rows if row["status"] == "failed"]


def segment_all(
    scans: AnyPath,
    folder: AnyPath,
    formats: Sequence[str] = ("nii.gz",),
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    method: str = DEFAULT_METHOD,
    model: AnyPath | None = None,
    roi: str | None = None,
    anonymous: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    report: Report = silent,
) -> Batch:
    """Segment the scans of a folder tree or a CSV list into `folder`, as `hepar batch` does.

    `threads` is for each worker. `report` takes an activity, the share done and a remark.
    """
    endings = format_endings([formats] if isinstance(formats, str) else formats)
    threads = spread.worker_threads(workers, scheduler, threads)
    model = None if model is None else Path(model).expanduser().resolve()
    source, folder = Path(scans).expanduser(), Path(folder).expanduser().resolve()
    export = ExportOptions(roi=roi or ExportOptions.roi, anonymous=anonymous)
    on_dask = bool(scheduler or (workers and all(map(find_spec, ("distributed", "cryptography")))))
    segmenter = Segmenter(method, model, threads, "cpu" if on_dask else device)
    run: Runner = partial(
        spread.on_dask,
        process_on_worker,
        lambda job: job.fail(WORKERS_DIED),
        workers,
        scheduler,
        report,
    )
    if not on_dask:
        # With a second scan under way, one is read or written while the other computes.
        run = partial(_in_this_process, segmenter, workers or min(2, threads))
    report("Finding scans", 0, "")
    found = find_scans(source, folder)
    report("Finding scans", 1, f"{len(found)} found")
    with opened(folder, source, found, endings) as ledger:
        settings = Settings(
            method=segmenter.method,
            model=model,
            model_hash=segmenter.model,
            threads=threads,
            device=device,
            export=export,
            endings=endings,
            all_endings=tuple(ledger.endings),
            version=__version__,
        )
        jobs = [Job(scan, Place(folder, ledger.stems[scan.key]), settings) for scan in found]
        return _complete(folder, jobs, run, report)


def _in_this_process(segmenter: Segmenter, lanes: int, jobs: list[Job]) -> Outcomes:
    # Threads that each set and restore these two would undo one another's settings.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1, "blas"):
        yield from spread.in_threads(partial(process, segmenter=segmenter), jobs, lanes)


def _complete(folder: Path, jobs: list[Job], run: Runner, report: Report) -> Batch:
    """Run the jobs that are left to do, and sum up all of them."""
    rows = {job.place: row for job in jobs if (row := job.finished_row())}
    reused = len(rows)
    todo = [job for job in jobs if job.place not in rows]
    if todo:
        for name in (TABLE, CONTACT_SHEET):  # They would describe outputs that are about to change.
            (folder / name).unlink(missing_ok=True)
        report("Segmenting", 0, f"0 of {len(todo)}")
        with closing(run(todo)) as outcomes:
            for done, (job, row) in enumerate(outcomes, 1):
                rows[job.place] = row
                report("Segmenting", done / len(todo), f"{done} of {len(todo)}")
    ordered = [dict.fromkeys(COLUMNS) | rows[job.place] for job in jobs]
    write_contact_sheet(folder / CONTACT_SHEET, ordered, [job.place for job in jobs])
    write_table(folder / TABLE, COLUMNS, map(_cells, ordered))
    return Batch(folder / TABLE, folder / CONTACT_SHEET, ordered, reused)


def _cells(row: Row) -> Row:
    return {k: " ".join(map(str, v)) if isinstance(v, list) else v for k, v in row.items()}
