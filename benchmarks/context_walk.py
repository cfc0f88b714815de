"""The random walk's settings, tried on the last round's map of each validation scan.

python benchmarks/context_walk.py DATA [--model MODEL]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from accuracy import labelled
from context_accuracy import COLUMNS, ROW, errors

import hepar
from hepar.methods.context.settings import Settings
from hepar.methods.context.walk import seeds_from, walk
from hepar.methods.parts import keep_only, main_parts
from hepar.resample import resample
from hepar.result import on_scan_grid

TRIED = [
    (0, 30, 0.1),
    (0.5, 3, 0.1),
    (0.5, 10, 0.1),
    (0.5, 30, 0.1),
    (0.5, 100, 0.1),
    (0.9, 10, 0.1),
    (0.9, 3, 0.1),
    (0.9, 10, 0.03),
    (0.9, 10, 0.25),
    (0.9, 3, 0.25),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    segmenter = hepar.Segmenter("context", arguments.model, arguments.threads)
    rows = defaultdict(list)
    for _, scan, reference in labelled(arguments.data, "val"):
        prior = list(segmenter(scan).working_maps.values())[-2]
        image = resample(scan, prior.grid, Settings.window_hu)
        chances = {"No walk": prior.array.copy()}
        for alpha, beta, margin in TRIED:
            seeds, settings = seeds_from(prior.array, margin), Settings(alpha=alpha, beta=beta)
            chances[f"{alpha}, {beta}, {margin}"] = walk(image, prior.array, seeds, settings)
        for name, chance in chances.items():
            keep_only(chance, main_parts(chance >= 0.5, [0, -1]))
            mask = on_scan_grid(hepar.Volume(chance, prior.affine), scan, 0.5)
            rows[name].append(errors(mask, reference))
    print(f"| α, β, seed margin | {COLUMNS} |\n{'|---' * 8}|")
    print(*(ROW.format(name, *np.mean(row, axis=0)) for name, row in rows.items()), sep="\n")


if __name__ == "__main__":
    main()
