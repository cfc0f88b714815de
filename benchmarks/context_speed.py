"""The auto-context command on the CHAOS scan, and its feature maps against scikit-image's.

python benchmarks/context_speed.py DATA [--runs 7]
"""

import argparse
import os
import subprocess
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
from measure import HEPAR, cost
from skimage.feature import graycomatrix, graycoprops

import hepar
from hepar.methods.context.settings import Settings
from hepar.methods.context.texture import DIRECTIONS, FEATURES, Texture

LEVELS, PATCH = Settings.grey_levels, Settings.patch
DISTANCES = (1, 2)
SHARED = {"energy": "ASM", "sum_mean": "mean"} | {
    name: name
    for name in ("contrast", "correlation", "homogeneity", "entropy", "dissimilarity", "variance")
}
"""The eight features that scikit-image has, by its names. hepar is timed on all twelve."""
OFFSETS = [(d * rows, d * columns) for d, (rows, columns) in product(DISTANCES, DIRECTIONS)]


def with_hepar(grey: np.ndarray) -> np.ndarray:
    """Offset × feature × pixel."""
    texture, points = (
        Texture(grey[None], LEVELS, PATCH),
        np.indices((1, *grey.shape)).reshape(3, -1),
    )
    return np.array([texture.features(points, *offset) for offset in OFFSETS])


def with_skimage(patch: np.ndarray) -> np.ndarray:
    """Offset × feature."""
    steps = [([np.hypot(*offset)], [np.arctan2(*offset)]) for offset in OFFSETS]
    matrices = np.concatenate([graycomatrix(patch, *step, LEVELS, True) for step in steps], axis=3)
    return np.concatenate([graycoprops(matrices, name) for name in SHARED.values()]).T


def feature_maps(scan: hepar.Volume) -> None:
    """Both on one thread: hepar on a whole slice, and scikit-image on 1,000 of its patches."""
    slices = scan.upright().array
    edges = np.linspace(*Settings.window_hu, LEVELS + 1)[1:-1]
    grey = np.digitize(slices[len(slices) // 2], edges).astype(np.uint8)
    with_hepar(grey[:9])
    started = time.process_time()
    ours = with_hepar(grey)
    our_us = 1e6 * (time.process_time() - started) / grey.size

    padded = np.pad(grey, PATCH // 2, "edge")
    pixels = np.random.default_rng(0).choice(grey.size, 1000, replace=False)
    corners = zip(*np.unravel_index(pixels, grey.shape), strict=True)
    started = time.process_time()
    theirs = [with_skimage(padded[y : y + PATCH, x : x + PATCH]) for y, x in corners]
    their_us = 1e6 * (time.process_time() - started) / len(pixels)

    same = ours[..., pixels][:, [FEATURES.index(name) for name in SHARED]]
    np.testing.assert_allclose(np.moveaxis(same, 2, 0), theirs, rtol=1e-5, atol=1e-5)
    print(f"| Feature maps, hepar | {our_us:.2f} µs a pixel | |")
    print(f"| Feature maps, scikit-image | {their_us:.0f} µs, {their_us / our_us:.0f} times | |")


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--threads", default="2")
    arguments = parser.parse_args()
    scan = arguments.data / "dicom/chaos_03.zip"
    words = [HEPAR, "segment", scan, "-o", folder / "liver.nii.gz", "--method", "context"]
    words += ["--threads", arguments.threads]
    print("| Run | Time | Peak memory |\n|---|---|---|")
    print(f"| Whole command | {cost(*words, runs=arguments.runs)} |")
    uncompiled = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    started = time.perf_counter()
    subprocess.run(words, env=uncompiled, stdout=subprocess.DEVNULL, check=True)
    print(f"| First run after an install | {time.perf_counter() - started:.2f} s | |")
    feature_maps(hepar.load(scan))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
