"""Which part of a scan to show, and how its planes lie on a screen."""

from dataclasses import dataclass

import numpy as np

from hepar.findings import Findings
from hepar.volume import Array, Box, Volume, bounding_box

WINDOW_HU = (-140, 260)

_SKIN_HU = -400
_COUCH_MM = 6
_MARGIN_MM = 18
_ABOVE_AND_BELOW_MM = 50
_NO_LIVER_LENGTH_MM = 700
_TOWARDS = {"L": (-1, 0, 0), "P": (0, -1, 0), "I": (0, 0, -1)}


@dataclass(frozen=True)
class View:
    """A family of planes of an upright volume, in radiological convention."""

    axis: int
    sides: str
    """The patient's sides at the left, right, top and bottom of the picture."""

    def plane(self, volume: Volume, index: int) -> Array:
        return np.moveaxis(volume.array, self.axis, 0)[index]

    def to_screen_mm(self, volume: Volume) -> Array:
        """The 2 × 2 map from a plane's (column, row) to mm rightward and downward.

        It keeps lengths and angles, so a tilted gantry's shear shows as it lay in the patient.
        """
        steps = np.delete(volume.affine[:3, :3], self.axis, axis=1)[:, ::-1]
        wanted = np.array([_TOWARDS[self.sides[1]], _TOWARDS[self.sides[3]]]).T
        flat = np.linalg.qr(steps)[0]
        left, _, right = np.linalg.svd(flat.T @ wanted)
        return (flat @ left @ right).T @ steps

    def size_mm(self, volume: Volume) -> Array:
        """The width and height that a plane takes on the screen."""
        return np.abs(self.to_screen_mm(volume)) @ np.delete(volume.shape, self.axis)[::-1]

    def placement(self, volume: Volume, size_px: tuple[int, int], px_per_mm: float) -> Array:
        """The 3 × 3 map that centres a plane in a picture. Both count from a pixel's corner."""
        matrix = np.eye(3)
        matrix[:2, :2] = px_per_mm * self.to_screen_mm(volume)
        matrix[:2, 2] = (size_px - matrix[:2, :2] @ np.delete(volume.shape, self.axis)[::-1]) / 2
        return matrix


AXIAL, CORONAL, SAGITTAL = View(0, "RLAP"), View(1, "RLSI"), View(2, "APSI")


@dataclass(frozen=True, eq=False)
class Scene:
    """Upright views of a scan and its mask, cropped to the body at the level of the liver."""

    scan: Volume
    mask: Volume
    liver: Box | None
    centre: tuple[int, ...]
    """The planes that show the most liver or, without one, the middle planes."""
    numbers: Array
    """For each axial plane, its index in the scan's own array."""

    @classmethod
    def of(cls, findings: Findings) -> Scene:
        scan, mask = findings.scan.upright(), findings.mask.upright()
        region = _region(scan, bounding_box(mask.array))
        scan, mask = scan.cropped(region), mask.cropped(region)
        liver = bounding_box(mask.array)
        steps = np.rint(np.linalg.solve(findings.scan.affine, scan.affine)[:3]).astype(int)
        start, step = steps[np.abs(steps[:, 0]).argmax(), [3, 0]]
        centre = _fullest(mask.array, liver) if liver else tuple(n // 2 for n in scan.shape)
        return cls(scan, mask, liver, centre, start + step * np.arange(scan.shape[0]))


def grey_levels(hu: Array) -> Array:
    """Hounsfield units as uint8 through `WINDOW_HU`. NaN is black."""
    low, high = WINDOW_HU
    clipped = np.minimum(np.fmax(hu.astype(np.float32, order="C"), low), high)
    return ((clipped - low) * (255 / (high - low)) + 0.5).astype(np.uint8)


def _region(scan: Volume, liver: Box | None) -> Box:
    middle = scan.shape[0] // 2
    start, stop = (liver[0].start, liver[0].stop) if liver else (middle, middle + 1)
    reach = int((_ABOVE_AND_BELOW_MM if liver else _NO_LIVER_LENGTH_MM / 2) / scan.spacing_mm[0])
    levels = slice(max(start - reach, 0), min(stop + reach, scan.shape[0]))
    some = scan.array[levels][:: max((levels.stop - levels.start) // 8, 1)]
    tissue, shift = some > _SKIN_HU, int(_COUCH_MM / scan.spacing_mm[1])
    # The couch's shells are thin from front to back, and the body is not.
    body: Array = np.any(tissue & np.roll(tissue, shift, 1) & np.roll(tissue, -shift, 1), axis=0)
    if liver:
        body[liver[1:]] = True
    across = bounding_box(body, margin=(_MARGIN_MM / scan.spacing_mm[1:]).astype(int))
    return (levels, *(across or (slice(None), slice(None))))


def _fullest(mask: Array, liver: Box) -> tuple[int, ...]:
    """On each axis, the middle one of the planes that hold nearly the most liver."""
    inside = mask[liver]
    front = inside.sum(axis=1, dtype=np.uint16)
    areas = front.sum(axis=1), inside.sum(axis=0, dtype=np.uint16).sum(axis=1), front.sum(axis=0)
    fullest = [np.flatnonzero(area >= 0.98 * area.max()) for area in areas]
    return tuple(s.start + int(f[len(f) // 2]) for s, f in zip(liver, fullest, strict=True))
