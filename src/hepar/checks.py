"""The reasons to look at a result before using it."""

import numpy as np

from hepar.methods import Prediction
from hepar.volume import Volume

_CUT_AREA_MM2 = 100.0
_THICK_SLICE_MM = 5.05
_BELOW_FAT_HU = -150


def review(scan: Volume, mask: Volume, prediction: Prediction) -> tuple[list[str], list[int]]:
    """The flags of a mask that holds a liver, and its doubtful slices."""
    unsure = (
        prediction.probability is not None and confidence(prediction) < prediction.min_confidence
    )
    raised = {
        "cut_off": is_cut_off(scan, mask),
        "orientation_suspect": prediction.orientation_suspect,
        "in_pieces": prediction.in_pieces,
        "thick_slices": scan.spacing_mm.max() > _THICK_SLICE_MM,
        "low_confidence": unsure,
    }
    flags = [name for name, applies in raised.items() if applies]
    return flags, doubtful_slices(scan, prediction) if unsure else []


def is_cut_off(scan: Volume, mask: Volume) -> bool:
    """Whether the liver reaches a side of the scan, or the rim of its reconstruction circle."""
    scan, mask = scan.upright(), mask.upright()
    faces_mm2 = mask.spacing_mm.prod() / mask.spacing_mm
    areas_mm2 = [
        np.count_nonzero(np.moveaxis(mask.array, axis, 0)[side]) * faces_mm2[axis]
        for axis in range(3)
        for side in (0, -1)
    ]
    return bool(max(*areas_mm2, _rim_area_mm2(scan, mask)) > _CUT_AREA_MM2)


def _rim_area_mm2(scan: Volume, mask: Volume) -> float:
    """The area over which the liver meets the blank outside the slices' inscribed circle."""
    half = np.array(scan.shape[1:])[:, None] / 2
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    rays = np.stack([np.sin(angles), np.cos(angles)])
    reach = np.maximum(3 / scan.spacing_mm[1:, None], 1.5)
    inner, outer = (
        np.clip(half + (half + shift) * rays, 0, 2 * half - 1).astype(int)
        for shift in (-reach, reach)
    )
    touching = mask.array[:, *inner].astype(bool) & ~(scan.array[:, *outer] > _BELOW_FAT_HU)
    arc_mm = 2 * np.pi * np.mean(half[:, 0] * scan.spacing_mm[1:]) / len(angles)
    return float(np.count_nonzero(touching) * arc_mm * scan.spacing_mm[0])


def confidence(prediction: Prediction) -> float:
    """A score that falls with the Dice to expect, from the method's own doubt."""
    doubt, liver = prediction.doubt
    return float(1 - doubt.sum() / max(2 * liver.sum(), 1))


def doubtful_slices(scan: Volume, prediction: Prediction) -> list[int]:
    """The axial slices of `scan` that hold at least half as much doubt as the worst one."""
    assert prediction.probability is not None
    doubt = prediction.doubt[0]
    grid = prediction.probability.grid
    steps = np.linalg.solve(scan.affine, grid.affine)[:3]
    axis = int(np.abs(steps[:, 0]).argmax())
    rows = (np.arange(scan.shape[axis]) - steps[axis, 3]) / steps[axis, 0]
    along_scan = np.interp(rows, np.arange(len(doubt)), doubt, left=0, right=0)
    return np.flatnonzero(along_scan >= along_scan.max() / 2).tolist()
