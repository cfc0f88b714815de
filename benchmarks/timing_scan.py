"""A full-size scan for timing, made from a small shared one."""

from pathlib import Path

import nibabel
import numpy as np

import hepar
from hepar.resample import resample
from hepar.volume import AIR_HU, Volume

SPACING_MM = np.array([0.8, 0.8, 2.0])
SOURCE = "lits_011.nii.gz"


def enlarged(data: Path, slices: int = 240) -> tuple[Volume, Volume]:
    """A 512 × 512 int16 scan with air at -1000 HU and noise, and its mask.

    It covers 480 mm whatever the number of `slices`.
    """
    scan = hepar.load(data / "val" / "images" / SOURCE)
    mask = hepar.load_mask(data / "val" / "labels" / SOURCE)
    shape = np.array([512, 512, slices])
    step = SPACING_MM * [1, 1, 240 / slices] / scan.spacing_mm
    grid = scan.grid.lattice((np.subtract(scan.shape, 1) - (shape - 1) * step) / 2, step, shape)
    values = resample(scan, grid).array
    hu = np.empty(grid.shape, np.int16, order="F")
    rng = np.random.default_rng(0)
    outside = np.hypot(*(np.indices((512, 512)) - 255.5)) > 256
    for k in range(slices):
        plane = values[:, :, k]
        plane = np.where(plane < -155, AIR_HU, plane) + 12 * rng.standard_normal((512, 512))
        hu[:, :, k] = np.where(outside, -1024, np.rint(plane).clip(-1024))
    liver = np.asfortranarray(resample(mask, grid).array > 0.5).view(np.uint8)
    return Volume(hu, grid.affine), Volume(liver, grid.affine)


def save(volume: Volume, path: Path) -> Path:
    """Write with nibabel, so that hepar reads what other tools compress."""
    nibabel.save(nibabel.Nifti1Image(volume.array, volume.affine), path)
    return path
