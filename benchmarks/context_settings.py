"""The settings that the auto-context paper leaves open, compared on `val` in short trainings.

python benchmarks/context_settings.py DATA
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from ablation import header, show
from accuracy import labelled
from measure import HEPAR

import hepar

SHORT = ("copies=48", "samples=150000", "trees=30,40,60,60,60,60")
VARIANTS = {
    "The defaults": [],
    "The defaults, another seed": ["--seed=1"],
    **{
        f"`{change}`": [f"--set={change}"]
        for change in (
            *("grey_levels=8", "patch=9"),
            *("radii=1,2,3,4,6,8", "radii=2,4,8,14,22,32"),
            *("grey_levels=64", "patch=3"),
        )
    },
}


def main(data: Path) -> None:
    train = [HEPAR, "train", "context", data / "train", "--threads=1"]
    train += ["--exclude=lits_048", "--exclude=lits_050", *(f"--set={s}" for s in SHORT)]
    cases = list(labelled(data, "val"))
    header([name for name, _, _ in cases])
    for name, changes in VARIANTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch, "model.hepar")
            subprocess.run([*train, *changes, "-o", model], check=True, stdout=subprocess.DEVNULL)
            segmenter = hepar.Segmenter("context", model, threads=1)
        show(name, [hepar.evaluate(segmenter(scan).mask, true) for _, scan, true in cases])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
