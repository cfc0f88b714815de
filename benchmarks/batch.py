"""What a batch costs: time a scan, memory over many scans, and Dask's share.

python benchmarks/batch.py SCAN_FILE [--scans 20] [--small 500] [--repeats 5] [--workers 2]
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from hepar.batch import segment_all, spread
from hepar.outputs import write_volume
from hepar.phantom import phantom


def copies(scan: Path, folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        shutil.copyfile(scan, folder / f"{number:04}-{scan.name}")
    return folder


def wall_s(*words: object) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "hepar", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def cost(scan: Path, work: Path, count: int, repeats: int, workers: int) -> float:
    """Print the wall time a scan, start-up included. Return that of a plain batch, in seconds."""
    runs = [wall_s("segment", scan, "-o", work / "one.nii.gz") for _ in range(repeats)]
    single_s = statistics.median(runs)
    print(f"hepar segment: {single_s:.2f} s, the median of {repeats}")
    scans = copies(scan, work / "scans", count)
    plain_s = wall_s("batch", scans, "-o", work / "plain") / count
    dask_s = wall_s("batch", scans, "-o", work / "dask", "--workers", workers) / count
    for name, each_s in (("hepar batch", plain_s), (f"with --workers {workers}", dask_s)):
        print(f"{name}: {each_s:.2f} s a scan over {count}, {each_s / single_s:.0%} of a segment")
    print(f"a rerun with nothing to do: {wall_s('batch', scans, '-o', work / 'plain'):.2f} s")
    return plain_s


def memory(work: Path, count: int) -> None:
    """Print the highest resident memory after a scan, in each fifth of a batch."""
    write_volume(phantom((3.0, 3.0, 4.0))[0], work / "small.nii.gz")
    scans = copies(work / "small.nii.gz", work / "small", count)
    fifths_mb = [0.0] * 5

    def note(activity: str, done: float, remark: str) -> None:
        if activity == "Segmenting":
            fifth = min(4, int(done * 5))
            fifths_mb[fifth] = max(fifths_mb[fifth], psutil.Process().memory_info().rss / 1e6)

    segment_all(scans, work / "small-out", report=note)
    print(f"memory over {count} small scans, by fifth:", *(f"{mb:.0f} MB" for mb in fifths_mb))


def scheduling(scan: Path, count: int, workers: int, work_s: float) -> None:
    """Print what Dask adds to a job, by sending jobs that hold a path and do no work."""
    with spread.dask_client(workers) as client:
        run = partial(spread.on_cluster, str, client=client, lost=str)
        list(run([scan] * workers))
        started = time.perf_counter()
        list(run([scan] * count))
        each_s = (time.perf_counter() - started) / count
    print(f"scheduling: {each_s * 1000:.1f} ms a job, {each_s / work_s:.1%} of a scan's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="a scan in one file")
    parser.add_argument("--scans", type=int, default=20, help="copies of it in a batch")
    parser.add_argument("--small", type=int, default=500, help="small scans, and empty jobs")
    parser.add_argument("--repeats", type=int, default=5, help="runs of hepar segment")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work_s = cost(args.scan, Path(name), args.scans, args.repeats, args.workers)
        memory(Path(name), args.small)
    scheduling(args.scan, args.small, args.workers, work_s)


if __name__ == "__main__":
    main()
