"""A model's accuracy on the labelled scans.

python benchmarks/accuracy.py DATA [--model MODEL] [--splits val test external chaos]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import hepar
from hepar.training.dataset import find_cases


def labelled(data: Path, split: str) -> Iterator[tuple[str, hepar.Volume, hepar.Volume]]:
    """The name, scan and reference of each case."""
    if split == "chaos":
        files = [("chaos_03", data / "dicom/chaos_03.zip", data / "dicom/chaos_03_liver.nii.gz")]
    else:
        files = [(case.name, case.image, case.label) for case in find_cases([data / split])]
    for name, image, label in files:
        yield name, hepar.load(image), hepar.load_mask(label)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--splits", nargs="+", default=["test", "external", "chaos"])
    arguments = parser.parse_args()
    segmenter = hepar.Segmenter(model=arguments.model)
    print(f"Model {segmenter.model}\n")
    print("| Scan | Dice | Volume error, % | ASD, mm | HD95, mm | SLIVER07 score | Flags |")
    print("|---|---|---|---|---|---|---|")
    for split in arguments.splits:
        rows = []
        for name, scan, reference in labelled(arguments.data, split):
            result = segmenter(scan)
            s = hepar.evaluate(result.mask, reference)
            asd, hd95 = (float("nan") if mm is None else mm for mm in (s.asd_mm, s.hd95_mm))
            rows.append((s.dice, abs(s.rvd_percent), asd, hd95, s.sliver_score))
            print(
                f"| {name} | {s.dice:.3f} | {s.rvd_percent:+.1f} | {asd:.2f} | {hd95:.1f} "
                f"| {s.sliver_score:.0f} | {', '.join(result.flags)} |"
            )
        means = map(fmean, zip(*rows, strict=True))
        print(
            "| **{}, mean** | **{:.4f}** | {:.1f} | {:.2f} | {:.1f} | {:.0f} | |".format(
                split, *means
            )
        )


if __name__ == "__main__":
    main()
