"""What each choice that the SBBS-CNN paper leaves open does on `val`, after a short training.

python benchmarks/sbbs_settings.py DATA FOLDER [--recipe published|supervoxel]

FOLDER keeps the models, so the script resumes.
"""

import argparse
import time
from pathlib import Path
from statistics import fmean

from accuracy import labelled

import hepar
from hepar.reporting import silent
from hepar.training import train
from hepar.training.dataset import find_cases
from hepar.training.options import Options

BASES = {"published": "steps=2000 slices=20", "supervoxel": "steps=500"}
VARIANTS = {
    "published": [
        "",
        "centre=off",
        "rate=0.1",
        "rate=0.01",
        "label_by=patch",
        "entropy_window=3",
        "widths=32,64,128",
        "seed=1",
    ],
    "supervoxel": ["supervoxel=3", "supervoxel=5", "supervoxel=3 relation_width=0"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--recipe", choices=BASES, default="published")
    arguments = parser.parse_args()
    data, folder, recipe = arguments.data, arguments.folder, arguments.recipe
    cases, held_out = find_cases([data / "train"]), list(labelled(data, "val"))
    if recipe == "supervoxel":
        cases += find_cases([data / "no_liver"], ["sarcoma_[45]*"])
    print("| Change | Mean Dice | Lowest | CPU seconds a scan |\n|---|---|---|---|")
    for variant in VARIANTS[recipe]:
        words = f"recipe={recipe} tuning_scans=3 {BASES[recipe]} {variant}".split()
        changes = dict(word.split("=") for word in words)
        model, seed = folder / f"{recipe} {variant}.hepar", int(changes.pop("seed", 0))
        if not model.exists():
            work = model.with_suffix(".work")
            options = Options(work, seed=seed, threads=1, changes=changes, scans=folder / "scans")
            train("sbbs", cases, model, options, silent)
        segmenter = hepar.Segmenter("sbbs", model, threads=1)
        started = time.process_time()
        masks = [segmenter(scan).mask for _, scan, _ in held_out]
        seconds = (time.process_time() - started) / len(masks)
        dices = [hepar.evaluate(m, case[2]).dice for m, case in zip(masks, held_out, strict=True)]
        print(
            f"| {variant or 'None'} | {fmean(dices):.3f} | {min(dices):.3f} | {seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
