"""The model-based methods beside their seed, and what each costs on the CHAOS scan.

python benchmarks/model_based.py DATA [--splits train val test external chaos]
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from accuracy import labelled
from measure import HEPAR, cost

import hepar
from hepar.methods import METHODS

NAMES = [name for name, traits in METHODS.items() if not traits.learns]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--splits", nargs="+", default=["train", "val", "test", "external", "chaos"]
    )
    arguments = parser.parse_args()
    segmenters = [hepar.Segmenter(name, threads=1) for name in NAMES]
    print("| Split | Outline | Mean Dice | Worst Dice | Volume error, % | ASD, mm |")
    print("|---|---|---|---|---|---|")
    for split in arguments.splits:
        scores = defaultdict(list)
        for _, scan, reference in labelled(arguments.data, split):
            results = [segmenter(scan) for segmenter in segmenters]
            masks = {
                name: hepar.Volume(results[0].map(name).array > 0.5, scan.affine)
                for name in ("seed", "likeness")
            } | {result.method: result.mask for result in results}
            for name, mask in masks.items():
                scores[name].append(hepar.evaluate(mask, reference))
        for name, rows in scores.items():
            dice = [row.dice for row in rows]
            print(
                f"| {split} | {name} | {fmean(dice):.3f} | {min(dice):.3f} "
                f"| {fmean(abs(row.rvd_percent) for row in rows):.1f} "
                f"| {fmean(row.asd_mm for row in rows):.1f} |"
            )
    if "chaos" in arguments.splits:
        with TemporaryDirectory() as folder:
            words = HEPAR, "segment", arguments.data / "dicom/chaos_03.zip", "--threads", 1
            for name in NAMES:
                spent = cost(*words, "--method", name, "-o", Path(folder, "a.nii.gz"), runs=3)
                print(f"| {name} | {spent} |")


if __name__ == "__main__":
    main()
