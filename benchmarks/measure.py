"""Timing a whole command from process start. Needs a Unix system."""

import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

HEPAR = Path(sys.executable).with_name("hepar")

# A process inherits its parent's peak memory, so a small one stands in between.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s | {self.peak_mb:.0f} MB"


def cost(*words: object, runs: int = 7) -> Cost:
    """The median time of `runs` runs after one that warms the disk cache, and the peak memory."""
    samples = []
    for _ in range(runs + 1):
        done = subprocess.run(
            [sys.executable, "-c", _LAUNCHER, *map(str, words)], capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)
        samples.append(tuple(map(float, done.stdout.split())))
    seconds, peaks = zip(*samples[1:], strict=True)
    return Cost(
        statistics.median(seconds), max(peaks) / (1e6 if sys.platform == "darwin" else 976.6)
    )
