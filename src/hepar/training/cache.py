"""Scans prepared once and kept on disk, so that a training step reads only its patches."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage, stats

from hepar.errors import InputError
from hepar.io import load, load_mask
from hepar.io.atomic import atomic_write
from hepar.reporting import Report
from hepar.resample import Window, covered_box, resample, respaced
from hepar.screening import check_scan
from hepar.training.dataset import Case
from hepar.training.options import Options
from hepar.volume import UPRIGHT, Array, Volume, bounding_box

_VOXEL = np.dtype([("hu", np.float16), ("liver", np.uint8)])
_SURFACE_POINTS = 2000
_ENTROPY_BINS = 16


@dataclass(frozen=True)
class Preparation:
    window_hu: Window
    spacing_mm: tuple[float, float, float]
    margin_mm: float | None
    """How much to keep around the liver; None keeps the whole scan."""
    labels: Collection[int] | None
    roi: str | None


@dataclass(frozen=True)
class Prepared:
    """One upright scan. Positions are voxel indices."""

    path: Path
    patient: str
    spacing_mm: Array
    surface: Array
    """Points on the liver's surface, drawn in proportion to the image's entropy around them."""
    span: tuple[int, int | None] = (0, None)
    """The slices of the file that make up the scan."""

    @property
    def voxels(self) -> Array:
        """A memory map with the fields `hu` and `liver` (the voxel's share of liver, of 255)."""
        return np.load(self.path, mmap_mode="r")[slice(*self.span)]

    def volumes(self) -> tuple[Volume, Volume]:
        """The scan, and each voxel's share of liver, of 255."""
        voxels, affine = self.voxels, np.eye(4)
        affine[:3, :3] = UPRIGHT * self.spacing_mm
        return Volume(voxels["hu"], affine), Volume(voxels["liver"], affine)


def stamp(case: Case) -> str:
    """Changes when a file of the case is touched."""
    files = [file for path in (case.image, case.label) for file in (path, *sorted(path.rglob("*")))]
    return json.dumps([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files])


def prepare_all(
    cases: list[Case], how: Preparation, options: Options, report: Report
) -> list[Prepared]:
    """Every case, kept on disk. Refused if none holds a liver."""
    scans, folder = [], options.scans or options.work / "scans"
    folder.mkdir(exist_ok=True)
    for case in cases:
        scans.append(prepare(case, how, folder))
        report(f"Preparing scans at {min(how.spacing_mm):g} mm", len(scans) / len(cases), case.name)
    if not any(len(scan.surface) for scan in scans):
        raise InputError("No mask of the dataset holds a liver. Check --labels.")
    return scans


def by_liver(scans: list[Prepared]) -> tuple[list[Prepared], list[Prepared]]:
    """The scans that hold a liver, and the rest."""
    return [s for s in scans if len(s.surface)], [s for s in scans if not len(s.surface)]


def pick(scans: list[Prepared], rng: np.random.Generator) -> Prepared:
    """A scan at random, with every person equally likely."""
    counts = Counter(scan.patient for scan in scans)
    return scans[rng.choice(len(scans), p=[1 / counts[s.patient] / len(counts) for s in scans])]


def prepare(case: Case, how: Preparation, folder: Path) -> Prepared:
    """The case at working resolution, from `folder` if it was prepared before."""
    key = hashlib.sha256(f"{case.image.resolve()}{stamp(case)}{how}".encode()).hexdigest()
    path, notes = folder / f"{key[:24]}.npy", folder / f"{key[:24]}.npz"
    if not notes.exists():
        image, liver = _resampled(case, how)
        voxels = np.empty(image.shape, _VOXEL)
        voxels["hu"], voxels["liver"] = image.array, np.rint(liver.array * 255)
        surface = informative_surface(image.array, liver.array > 0.5, how.window_hu)
        with atomic_write(path) as stream:
            np.save(stream, voxels)
        with atomic_write(notes) as stream:
            np.savez(stream, spacing_mm=image.spacing_mm, surface=surface)
    with np.load(notes) as saved:
        return Prepared(path, case.patient, saved["spacing_mm"], saved["surface"])


def informative_surface(hu: Array, liver: Array, window: Window) -> Array:
    """Surface points, drawn in proportion to the Shannon entropy of their 5³ neighbourhoods."""
    points = np.argwhere(liver & ~ndimage.binary_erosion(liver, border_value=1))
    if not len(points):
        return np.argwhere(liver)[:_SURFACE_POINTS]
    rng = np.random.default_rng(0)
    points = rng.choice(points, 4 * _SURFACE_POINTS)
    offsets = np.indices((5, 5, 5)).reshape(3, -1).T - 2
    around = np.clip(points[:, None] + offsets, 0, np.subtract(hu.shape, 1))
    edges = np.linspace(*window, _ENTROPY_BINS + 1)[1:-1]
    levels = np.digitize(hu[tuple(np.moveaxis(around, -1, 0))], edges)
    counts = (levels[..., None] == np.arange(_ENTROPY_BINS)).sum(axis=1)
    weight = stats.entropy(counts, axis=1) + 1e-6
    return rng.choice(points, _SURFACE_POINTS, p=weight / weight.sum())


def _resampled(case: Case, how: Preparation) -> tuple[Volume, Volume]:
    scan = load(case.image, outlined_in=case.label)
    check_scan(scan)
    mask = on_grid_of(load_mask(case.label, how.labels, scan, how.roi), scan).upright()
    grid = mask.grid
    box = bounding_box(mask.array)
    if box is not None and how.margin_mm is not None:
        grid = grid.cropped(covered_box(grid, grid.cropped(box), how.margin_mm))
    # Augmentation interpolates anyway, so an axis that is coarse enough is left as it is.
    near = grid.spacing_mm >= 0.75 * np.array(how.spacing_mm)
    grid = respaced(grid, np.where(near, grid.spacing_mm, how.spacing_mm))
    return resample(scan, grid, how.window_hu), resample(mask, grid)


def on_grid_of(mask: Volume, scan: Volume) -> Volume:
    try:
        return mask.on_grid(scan.grid)
    except InputError:
        # Some masks of LiTS have their scan's voxels under a header left at its default of 1 mm.
        if mask.shape == scan.shape and np.allclose(mask.spacing_mm, 1):
            return Volume(mask.array, scan.affine)
        raise
