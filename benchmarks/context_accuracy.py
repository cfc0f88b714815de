"""The five errors and the score of each step of the auto-context method.

python benchmarks/context_accuracy.py DATA [--model MODEL] [--splits val test external chaos]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from accuracy import labelled

import hepar

COLUMNS = "Dice | VOE, % | RVD, % | ASD, mm | RMSD, mm | MSD, mm | Score"
ROW = "| {} | {:.4f} | {:.1f} | {:.1f} | {:.2f} | {:.2f} | {:.1f} | {:.1f} |"


def errors(probability: hepar.Volume, reference: hepar.Volume) -> np.ndarray:
    """The figures of `COLUMNS`, with the size of RVD. One that is undefined is NaN."""
    s = hepar.evaluate(hepar.Volume(probability.array > 0.5, probability.affine), reference)
    figures = s.dice, s.voe_percent, s.rvd_percent, s.asd_mm, s.rmsd_mm, s.msd_mm, s.sliver_score
    return np.abs(np.array(figures, float))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--splits", nargs="+", default=["test", "external", "chaos"])
    arguments = parser.parse_args()
    segmenter = hepar.Segmenter("context", arguments.model, arguments.threads)
    print(f"Model {segmenter.model}")
    for split in arguments.splits:
        steps, scans = defaultdict(list), []
        for name, scan, reference in labelled(arguments.data, split):
            result = segmenter(scan)
            for step in [step for step in result.working_maps if step != "walk"]:
                steps[step].append(errors(result.map(step), reference))
            steps["walk"].append(errors(result.mask, reference))
            scans.append(ROW.format(" ".join([name, *result.flags]), *steps["walk"][-1]))
        print(f"\n| {split} | {COLUMNS} |\n{'|---' * 8}|")
        print(*(ROW.format(step, *np.mean(rows, axis=0)) for step, rows in steps.items()), sep="\n")
        print(*scans, sep="\n")


if __name__ == "__main__":
    main()
