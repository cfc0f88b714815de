"""The SBBS-CNN's command on the CHAOS scan, against the plain way.

python benchmarks/sbbs_speed.py DATA [--model MODEL] [--runs 5]
"""

import argparse
import tempfile
import time
from pathlib import Path

from measure import HEPAR, cost
from sbbs_plain import PlainCNN

import hepar
from hepar.cpus import available_cpus
from hepar.methods.sbbs.method import PACKAGED_MODEL, load
from hepar.result import on_scan_grid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, default=PACKAGED_MODEL)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    path, model = arguments.data / "dicom/chaos_03.zip", arguments.model
    with tempfile.TemporaryDirectory() as scratch:
        words = ["--method", "sbbs", "--model", model, "-o", Path(scratch, "liver.nii.gz")]
        command = cost(HEPAR, "segment", path, *words, runs=arguments.runs)

    scan, fast = hepar.load(path), load(model, available_cpus(), "cpu")
    fast.predict(scan)
    masks, seconds = [], []
    for method in (fast, PlainCNN(fast.classifier, fast.threads)):
        started = time.perf_counter()
        masks.append(on_scan_grid(method.predict(scan).probability, scan, 0.5))
        seconds.append(time.perf_counter() - started)
    print(f"| The whole command | {command} |")
    print(f"| From a read scan to its mask | {seconds[0]:.2f} s |")
    print(f"| The same, the plain way | {seconds[1]:.1f} s |")
    ratios = seconds[1] / seconds[0], seconds[1] / command.seconds
    print(
        "| Times as fast: like for like, and as the whole command | {:.0f}, {:.1f} |".format(
            *ratios
        )
    )
    print(f"| Dice between the two masks | {hepar.evaluate(*masks).dice:.4f} |")


if __name__ == "__main__":
    main()
