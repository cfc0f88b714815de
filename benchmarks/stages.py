"""One segmentation with nothing overlapped, printing the seconds of each stage as JSON.

python benchmarks/stages.py SCAN OUT [--floor]
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

seconds: dict[str, float] = {}


@contextmanager
def stage(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - started


def main(path: Path, out: Path, floor: bool) -> None:
    with stage("imports for reading"):
        import hepar.io.nifti
        from hepar.outputs import write_volume
    with stage("read"):
        scan = hepar.load(path)
    if floor:
        write_volume(scan.blank("uint8"), out)
        return
    with stage("imports for the method"):
        from threadpoolctl import threadpool_limits

        from hepar.checks import review
        from hepar.cpus import available_cpus
        from hepar.methods import Prediction
        from hepar.methods.cascade.method import load
        from hepar.result import on_scan_grid
    with stage("load the model"):
        threadpool_limits(1)
        cascade = load(None, available_cpus(), "cpu")
    with stage("coarse network, with resampling"):
        seen = cascade.locate(scan.upright())
    with stage("fine network, with resampling"):
        found = cascade.outline(seen.scan, seen)
    with stage("mask on the scan's grid, and checks"):
        mask = on_scan_grid(found.probability, scan, 0.5, available_cpus())
        review(scan, mask, Prediction(found.probability, second_opinion=found.second_opinion))
    with stage("write"):
        write_volume(mask, out)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "--floor" in sys.argv)
