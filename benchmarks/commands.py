"""Every command and format, from process start, on a small, a usual and a huge scan.

python benchmarks/commands.py DATA
"""

import sys
import tempfile
import time
from pathlib import Path

from degrade import resected, shrunk
from measure import HEPAR, cost
from pydicom.uid import JPEGLosslessSV1
from timing_scan import enlarged, save

import hepar

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.hospital import encoded
from support.series import ct_images, save_images

OUTPUTS = ("rtstruct.dcm", "seg.dcm", "sr.dcm", "stl", "png", "html")


def row(name: str, *words: object, runs: int = 3) -> None:
    print(f"| {name} | {cost(HEPAR, *words, runs=runs)} |", flush=True)


def main(data: Path, folder: Path) -> None:
    mask = ("-o", folder / "liver.nii.gz")
    print("| Run | Time | Peak memory |\n|---|---|---|")
    row("`--help`", "--help")
    row("`demo`", "demo")
    small = data / "val/images/lits_041.nii.gz"
    row("`segment`, 246 × 246 × 113 `.nii.gz`", "segment", small, *mask)
    pair = hepar.load(small).upright(), hepar.load_mask(data / "val/labels" / small.name).upright()
    for name, (changed, _) in {
        "… with a lobe resected": resected(*pair),
        "… at a newborn's size": shrunk(*pair, 0.4),
    }.items():
        row(name, "segment", save(changed, folder / "small.nii.gz"), *mask)
    row("`segment`, the CHAOS zip, 512 × 512 × 78", "segment", data / "dicom/chaos_03.zip", *mask)

    volume, _ = enlarged(data)
    scan = save(volume, folder / "scan.nii.gz")
    row("`segment`, the benchmark scan", "segment", scan, *mask)
    row("… with `--threads 1`", "segment", scan, *mask, "--threads", 1)
    row("… with `--probability`", "segment", scan, *mask, "--probability", folder / "p.nii.gz")
    images = ct_images(volume)
    plain = save_images(images, folder / "plain")
    packed = save_images([encoded(image, JPEGLosslessSV1) for image in images], folder / "jpeg")
    row("… as JPEG-lossless DICOM", "segment", packed, *mask)
    row("… as plain DICOM", "segment", plain, *mask)
    for ending in OUTPUTS:
        row(
            f"… as plain DICOM, plus `.{ending}`",
            "segment",
            plain,
            *mask,
            "-o",
            folder / f"o.{ending}",
        )
    segmenter = hepar.Segmenter()
    segmenter(volume)
    started = time.perf_counter()
    segmenter(volume)
    print(f"| … in memory, with a loaded `Segmenter` | {time.perf_counter() - started:.2f} s | |")

    huge, liver = enlarged(data, slices=2000)
    row("`segment`, 512 × 512 × 2,000 `.nii`", "segment", save(huge, folder / "huge.nii"), *mask)
    row(
        "`evaluate` on those masks",
        "evaluate",
        mask[1],
        save(liver, folder / "true.nii.gz"),
        runs=1,
    )
    series = save_images(ct_images(huge), folder / "huge")
    row("`segment`, the same as 2,000 DICOM files", "segment", series, *mask, runs=1)
    row("`inspect` on those files", "inspect", series)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
