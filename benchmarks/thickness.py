"""How Dice and volume follow the slice thickness: the measure for `thick_bias`.

python benchmarks/thickness.py DATA [--model MODEL] [--threads N]

Whole livers of `train` and `val` are thickened, and scored on their own thin slices.
"""

import argparse
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np
from accuracy import labelled
from degrade import thick

import hepar
from hepar.cpus import available_cpus
from hepar.methods.cascade.method import load
from hepar.resample import resample


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--threads", type=int, default=available_cpus())
    arguments = parser.parse_args()
    cascade, scores = load(arguments.model, arguments.threads, "cpu"), defaultdict(list)
    for _, scan, mask in chain(*(labelled(arguments.data, split) for split in ("train", "val"))):
        scan, mask = scan.upright(), mask.upright()
        if scan.spacing_mm[0] > 4 or mask.array[[0, -1]].any():
            continue
        variants = {f"{mm} mm": thick(scan, mask, mm)[0] for mm in (5, 7.5, 10)}
        for name, variant in {"As scanned": scan, **variants}.items():
            found = resample(cascade.predict(variant).probability, mask.grid).array > 0.5
            score = hepar.evaluate(hepar.Volume(found, mask.affine), mask)
            scores[name].append((score.dice, score.rvd_percent))
    print("| Slices | Scans | Mean Dice | Mean volume error, % |\n|---|---|---|---|")
    for name, rows in scores.items():
        dice, error = np.mean(rows, axis=0)
        print(f"| {name} | {len(rows)} | {dice:.3f} | {error:+.1f} |")


if __name__ == "__main__":
    main()
