"""Hard cases, scans without a liver, and how well `low_confidence` tells failures.

python benchmarks/stress.py DATA [--method NAME] [--model MODEL] [--split val] [--breaking]

To calibrate, use a model that did not train on the split, and add --breaking.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from accuracy import labelled
from degrade import BREAKING, HARD, faint, shrunk, with_mass

import hepar
from hepar.io.tables import write_table
from hepar.volume import bounding_box


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", default="cascade")
    parser.add_argument("--model")
    parser.add_argument("--split", default="val")
    parser.add_argument("--breaking", action="store_true")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--csv", type=Path, help="a row for each scan and change")
    arguments = parser.parse_args()
    segmenter = hepar.Segmenter(arguments.method, arguments.model, arguments.threads)
    changes = HARD | (BREAKING if arguments.breaking else {})
    rows, negatives = [], defaultdict(list)
    for case, scan, mask in labelled(arguments.data, arguments.split):
        scan, mask = scan.upright(), mask.upright()
        for name, part in liver_free_parts(scan, mask):
            negatives[name].append(segmenter(part).status)
        for name, change in changes.items():
            changed, true = change(scan, mask)
            result = segmenter(changed)
            found, true = result.mask.array > 0, true.array > 0
            dice = 2 * np.sum(found & true) / (found.sum() + true.sum())
            error = 100 * (found.sum() / true.sum() - 1)
            rows.append({"case": case, "change": name, "dice": dice, "rvd_percent": error})
            rows[-1] |= {"confidence": result.confidence, "flags": result.flags}
    for path in sorted((arguments.data / "no_liver" / "images").glob("sarcoma_[45]*")):
        negatives["Limbs left out of training"].append(segmenter(path).status)
    if arguments.csv:
        write_table(arguments.csv, list(rows[0]), rows)
    show_changes(rows)
    show_calibration(rows)
    for name, statuses in negatives.items():
        print(f"{name}: no_liver in {statuses.count('no_liver')} of {len(statuses)}")
    phases = sorted((arguments.data / "unlabelled" / "images").glob("hcc7_*"))
    print(
        "Three phases of one exam:", ", ".join(f"{segmenter(p).volume_ml:.0f} mL" for p in phases)
    )


def liver_free_parts(scan: hepar.Volume, mask: hepar.Volume) -> Iterator[tuple[str, hepar.Volume]]:
    """What lies 5, 15 and 40 mm or more from the liver: as it is, and changed to mislead."""
    span, step_mm = bounding_box(mask.array)[0], scan.spacing_mm[0]
    for gap_mm in (5, 15, 40):
        gap = round(gap_mm / step_mm)
        for name, start, stop in (
            ("Abdomen and pelvis below the liver", 0, span.start - gap),
            ("Chest above the liver", span.stop + gap, scan.shape[0]),
        ):
            if (stop - start) * step_mm >= 25:
                part = scan.cropped((slice(start, stop), slice(None), slice(None)))
                yield name, part
                yield name, faint(part, mask, gain=0.2)[0]
                yield f"{name}, at a newborn's size", shrunk(part, mask, 0.45)[0]
    if span.start * step_mm > 200:
        pelvis = scan.cropped((slice(span.start - round(15 / step_mm)), slice(None), slice(None)))
        for level_hu in (10, 110, 240):
            yield "Pelvis with a mass", with_mass(pelvis, level_hu)


def show_changes(rows: list[dict]) -> None:
    print("| Change | Mean Dice | Worst | Flags, and how often |\n|---|---|---|---|")
    for name in dict.fromkeys(row["change"] for row in rows):
        dice = [row["dice"] for row in rows if row["change"] == name]
        flags = [flag for row in rows if row["change"] == name for flag in row["flags"]]
        counts = ", ".join(f"{flag} {flags.count(flag)}" for flag in sorted(set(flags)))
        print(f"| {name} | {fmean(dice):.3f} | {min(dice):.3f} | {counts} |")


def show_calibration(rows: list[dict]) -> None:
    found = [row for row in rows if row["confidence"] is not None]
    print(f"\nno_liver in {len(rows) - len(found)} of {len(rows)} scans that hold one")
    for name, group in (
        ("under Dice 0.90", [row for row in found if row["dice"] < 0.90]),
        ("over Dice 0.95", [row for row in found if row["dice"] > 0.95]),
    ):
        raised = sum("low_confidence" in row["flags"] for row in group)
        print(f"low_confidence in {raised} of {len(group)} results {name}")


if __name__ == "__main__":
    main()
