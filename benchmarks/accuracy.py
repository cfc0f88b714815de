"""A method's accuracy on the labelled scans.

python benchmarks/accuracy.py DATA [--method NAME] [--model MODEL] [--map NAME] [--threads N]
                                   [--splits val test external chaos]

With --map, the method's map of that name is scored at 0.5 in place of its mask.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import hepar
from hepar.methods import DEFAULT_METHOD, METHODS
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
    parser.add_argument("--method", choices=METHODS, default=DEFAULT_METHOD)
    parser.add_argument("--model")
    parser.add_argument("--map")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--splits", nargs="+", default=["test", "external", "chaos"])
    arguments = parser.parse_args()
    segmenter = hepar.Segmenter(arguments.method, arguments.model, arguments.threads)
    print(f"Method {segmenter.method}, model {segmenter.model}\n")
    print("| Scan | Dice | Volume error, % | ASD, mm | HD95, mm | SLIVER07 score | Flags |")
    print("|---|---|---|---|---|---|---|")
    for split in arguments.splits:
        rows = []
        for name, scan, reference in labelled(arguments.data, split):
            result = segmenter(scan)
            mask = result.mask
            if arguments.map and (mask.array.any() or arguments.map in result.working_maps):
                mask = hepar.Volume(result.map(arguments.map).array > 0.5, scan.affine)
            s = hepar.evaluate(mask, reference)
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
