"""What each idea of the cascade buys on `val`, at a short and equal training budget.

python benchmarks/ablation.py DATA FOLDER [--steps N] [--coarse-steps N]

FOLDER keeps the runs, so the script resumes. All variants share one coarse network.
"""

import argparse
import shutil
import subprocess
from pathlib import Path
from statistics import fmean

from accuracy import labelled
from measure import HEPAR

import hepar
from hepar.methods.cascade.method import Cascade
from hepar.result import on_scan_grid

VARIANTS = {
    "All three ideas": [],
    "No coarse probability as context": ["--set", "context_share=0"],
    "Two classes": ["--set", "classes=2"],
    "Patches anywhere in the box": ["--set", "boundary_share=0"],
    "All three ideas, another seed": ["--seed", "1"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--coarse-steps", type=int, default=4000)
    arguments = parser.parse_args()
    data, folder = arguments.data, arguments.folder
    train = [HEPAR, "train", "cascade", data / "train", data / "no_liver", "--threads", "1"]
    train += ["--exclude", "sarcoma_[45]*", "--set", f"fine_steps={arguments.steps}"]
    train += ["--set", f"coarse_steps={arguments.coarse_steps}", "--set", "context_share=0.6"]
    cases = list(labelled(data, "val"))
    header([name for name, _, _ in cases])
    for number, (name, changes) in enumerate(VARIANTS.items()):
        model, work = folder / f"{number}.hepar", folder / f"{number}.hepar.work"
        work.mkdir(parents=True, exist_ok=True)
        if number:
            shutil.copy(folder / "0.hepar.work" / "coarse.npz", work)
        if not model.exists():
            subprocess.run([*train, *changes, "-o", model], check=True, stdout=subprocess.DEVNULL)
        segmenter = hepar.Segmenter(model=model, threads=1)
        show(name, [hepar.evaluate(segmenter(scan).mask, true) for _, scan, true in cases])
    cascade = Cascade(folder / "0.hepar", 1, "cpu")
    rough = [
        on_scan_grid(cascade.locate(scan.upright()).probability, scan, 0.5) for _, scan, _ in cases
    ]
    show(
        "Coarse network alone", [hepar.evaluate(m, c[2]) for m, c in zip(rough, cases, strict=True)]
    )


def header(cases: list[str]) -> None:
    print(f"| Variant | {' | '.join(cases)} | Mean Dice | ASD, mm |")
    print("|---" * (len(cases) + 3) + "|")


def show(name: str, scores: list[hepar.Scores]) -> None:
    each = " | ".join(f"{s.dice:.3f}" for s in scores)
    dice, asd = fmean(s.dice for s in scores), fmean(s.asd_mm for s in scores)
    print(f"| {name} | {each} | {dice:.3f} | {asd:.2f} |", flush=True)


if __name__ == "__main__":
    main()
