"""Phantom datasets, and studies that are quick on them."""

import csv

from hepar.outputs import write_volume
from hepar.phantom import phantom

QUICK_CONTEXT = """set = { spacings_mm = [10, 10, 8, 8, 8, 8], rounds = 2, copies = 2, \
samples = 4000, features = 30, folds = 2, trees = [8, 8, 8, 8, 8, 8], depth = 3, rate = 0.5 }"""


def add_case(folder, name, seed, spacing_mm=(6, 6, 6)):
    for volume, kind in zip(phantom(spacing_mm, seed), ("images", "labels"), strict=True):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        write_volume(volume, folder / kind / f"{name}.nii.gz")


def read_csv(path, **wanted):
    """The rows whose cells are as `wanted`."""
    with path.open(encoding="utf-8", newline="") as stream:
        return [row for row in csv.DictReader(stream) if wanted.items() <= row.items()]


def stored(folder):
    """When each model and each scan's result was written."""
    files = [*folder.glob("models/*"), *folder.glob(".hepar-study/results/*/*.npz")]
    return {path: path.stat().st_mtime_ns for path in files}
