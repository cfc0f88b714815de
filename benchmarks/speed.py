"""The whole command against the baseline, on a 512 × 512 × 240 scan.

python benchmarks/speed.py DATA
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from baseline import baseline_seconds, patch_count
from measure import HEPAR, cost
from timing_scan import enlarged, save

STAGES = [sys.executable, Path(__file__).with_name("stages.py")]


def main(data: Path, folder: Path) -> None:
    volume, liver = enlarged(data)
    scan, reference = save(volume, folder / "scan.nii.gz"), save(liver, folder / "true.nii.gz")
    out = folder / "liver.nii.gz"
    print(f"Scan: {volume.grid}, {scan.stat().st_size / 1e6:.0f} MB\n")
    whole = cost(HEPAR, "segment", scan, "-o", out)
    print("| Run | Time | Peak memory |\n|---|---|---|")
    print(f"| `hepar segment` | {whole} |")
    print(f"| `hepar evaluate` | {cost(HEPAR, 'evaluate', out, reference)} |")
    print(f"| Only reading and writing the files | {cost(*STAGES, scan, out, '--floor')} |")
    patches = patch_count(volume.spacing_mm * volume.shape)
    baseline = baseline_seconds(patches)
    print(f"| Baseline network, {patches} patches | {baseline:.1f} s | |")
    print(f"\nhepar is {baseline / whole.seconds:.1f} times as fast.\n")

    runs = [json.loads(subprocess.check_output([*STAGES, scan, out])) for _ in range(5)]
    print("| Stage | Seconds |\n|---|---|")
    for name in runs[0]:
        print(f"| {name} | {statistics.median(run[name] for run in runs):.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
