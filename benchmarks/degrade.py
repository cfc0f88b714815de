"""Changes to an upright scan and its mask that imitate hard cases.

They share no code with the training's augmentation, but most are of kinds that it covers.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage

from hepar.resample import resample, respaced
from hepar.volume import Array, Volume, bounding_box

type Pair = tuple[Volume, Volume]
type Change = Callable[[Volume, Volume], Pair]
FLOOR_HU = -160
LUNG_HU = -500


def _with(scan: Volume, hu: Array) -> Volume:
    return Volume(np.clip(hu, FLOOR_HU, 240).astype(np.float32), scan.affine)


def _soft(mask: Array) -> Array:
    return ndimage.gaussian_filter(mask.astype(np.float32), 0.6)


def _noise(scan: Volume, spread_hu: float) -> Array:
    noise = np.random.default_rng(0).standard_normal(scan.shape, np.float32)
    return spread_hu * noise * (scan.array > FLOOR_HU + 5)


def _ball(volume: Volume, centre: Array, radius_mm: float) -> Array:
    axes = np.indices(volume.shape, sparse=True)
    offsets = zip(axes, centre, volume.spacing_mm, strict=True)
    return sum(((axis - at) * mm) ** 2 for axis, at, mm in offsets) < radius_mm**2


def _right_lobe(mask: Volume) -> Array:
    """A voxel near the right surface of the liver."""
    points = np.argwhere(mask.array)
    return np.median(points[points[:, 2] < np.percentile(points[:, 2], 30)], axis=0)


def noisy(scan: Volume, mask: Volume, spread_hu: float) -> Pair:
    return _with(scan, scan.array + _noise(scan, spread_hu)), mask


def thick(scan: Volume, mask: Volume, thickness_mm: float) -> Pair:
    """A scanner averages before anything is clipped, so lung and gas get their depth back first."""
    grid = respaced(scan.grid, [thickness_mm, *scan.spacing_mm[1:]])
    air = ndimage.binary_opening(scan.array <= FLOOR_HU + 5, np.ones((1, 3, 3)))
    slices = resample(Volume(np.where(air, LUNG_HU, scan.array), scan.affine), grid)
    return _with(slices, slices.array), Volume(resample(mask, grid).array > 0.5, grid.affine)


def liver_at(scan: Volume, mask: Volume, level_hu: float) -> Pair:
    shift = level_hu - np.median(scan.array[mask.array > 0])
    return _with(scan, scan.array + shift * _soft(mask.array)), mask


def faint(scan: Volume, mask: Volume, gain: float, spread_hu: float = 10) -> Pair:
    """Less enhancement. Bone keeps its values."""
    excess = np.clip(scan.array - 45, 0, None) * (scan.array < 235)
    return _with(scan, scan.array - (1 - gain) * excess + _noise(scan, spread_hu)), mask


def tumour(scan: Volume, mask: Volume, radius_mm: float, level_hu: float) -> Pair:
    share = _soft(_ball(mask, _right_lobe(mask), radius_mm) & (mask.array > 0))
    return _with(scan, scan.array + share * (level_hu + _noise(scan, 12) - scan.array)), mask


def gas(scan: Volume, mask: Volume, radius_mm: float = 35) -> Pair:
    """A cavity in the depth of the liver, under at least 5 mm of it."""
    depth_mm = ndimage.distance_transform_edt(mask.array, mask.spacing_mm)
    cavity = _ball(mask, np.unravel_index(depth_mm.argmax(), mask.shape), radius_mm)
    return _with(scan, np.where(cavity & (depth_mm > 5), FLOOR_HU, scan.array)), mask


def cysts(scan: Volume, mask: Volume, count: int = 60) -> Pair:
    rng, box = np.random.default_rng(0), bounding_box(mask.array)
    liver, fluid = mask.cropped(box), np.zeros(scan.shape, bool)
    for centre in rng.choice(np.argwhere(liver.array), count):
        fluid[box] |= _ball(liver, centre, rng.uniform(6, 24))
    share = _soft(fluid & (mask.array > 0))
    return _with(scan, scan.array + share * (8 + _noise(scan, 8) - scan.array)), mask


def airless(scan: Volume, mask: Volume, level_hu: float) -> Pair:
    """Fluid or solid lung in place of all air in the body behind the middle of the liver."""
    air = ndimage.binary_opening(scan.array < FLOOR_HU + 10, np.ones((1, 3, 3)))
    body = np.stack([ndimage.binary_fill_holes(~each) for each in air])
    filled = ndimage.binary_dilation(air & body, iterations=2) & (scan.array < level_hu)
    filled[:, : int(np.median(np.nonzero(mask.array)[1]))] = False
    fill = np.random.default_rng(0).normal(level_hu, 12, scan.shape)
    return _with(scan, np.where(filled, fill, scan.array)), mask


def metal(scan: Volume, mask: Volume) -> Pair:
    """Rays from the middle of the liver, through 24 mm of slices."""
    offsets = zip(np.indices(scan.shape, sparse=True), np.nonzero(mask.array), strict=True)
    z, y, x = (axis - np.median(at) for axis, at in offsets)
    rays = np.random.default_rng(0).standard_normal(90)
    streaks = np.interp(np.arctan2(y, x), np.linspace(-np.pi, np.pi, len(rays)), rays)
    streaks *= np.minimum(6000 / (np.hypot(y, x) * scan.spacing_mm[1] + 10), 400)
    struck = (np.abs(z) * scan.spacing_mm[0] < 12) & (scan.array > FLOOR_HU + 10)
    return _with(scan, scan.array + streaks * struck), mask


def with_mass(scan: Volume, level_hu: float) -> Volume:
    """A 10 cm ball, like a full bladder or a fibroid, in the lower part of a scan."""
    k = int(0.3 * scan.shape[0])
    middle = np.median(np.argwhere(scan.array[k] > -120), axis=0)
    ball = _ball(scan, np.array([k, middle[0] - 22 / scan.spacing_mm[1], middle[1]]), 50)
    return _with(scan, np.where(ball, level_hu + _noise(scan, 8), scan.array))


def _removed(scan: Volume, mask: Volume, region: Array) -> Pair:
    gone = region & (mask.array > 0)
    hu = scan.array + _soft(gone) * (-90 + _noise(scan, 12) - scan.array)
    return _with(scan, hu), Volume((mask.array > 0) & ~gone, mask.affine)


def resected(scan: Volume, mask: Volume) -> Pair:
    """Fat in place of much of the right lobe."""
    return _removed(scan, mask, _ball(mask, _right_lobe(mask), 75))


def remnant(scan: Volume, mask: Volume) -> Pair:
    """Fat in place of all but the leftmost 30 %, as an extended right hepatectomy leaves it."""
    cut = np.percentile(np.nonzero(mask.array)[2], 70)
    return _removed(scan, mask, np.arange(mask.shape[2]) < cut)


def shrunk(scan: Volume, mask: Volume, scale: float) -> Pair:
    """The same voxels, smaller. That gives a child's size, but not its proportions."""
    affine = np.diag([scale, scale, scale, 1]) @ scan.affine
    return Volume(scan.array, affine), Volume(mask.array, affine)


def divided(scan: Volume, mask: Volume, gap_mm: float = 20) -> Pair:
    """Fat between the lobes, as a central resection leaves it. A quarter lies left of the cut."""
    cut = np.percentile(np.nonzero(mask.array)[2], 75)
    offsets_mm = (np.arange(mask.shape[2]) - cut) * mask.spacing_mm[2]
    return _removed(scan, mask, (offsets_mm > -gap_mm) & (offsets_mm <= 0))


def ascites(scan: Volume, mask: Volume) -> Pair:
    """Fluid in place of the liver's outer 6 mm and of the fat around it."""
    size = 2 * np.rint(6 / scan.spacing_mm).astype(int) + 1
    liver = ndimage.uniform_filter(mask.array.astype(np.float32), size + 4) > 0.8
    liver &= mask.array > 0
    fat = (scan.array > -140) & (scan.array < -20) & ndimage.maximum_filter(mask.array > 0, size)
    fluid = _soft(((mask.array > 0) | fat) & ~liver)
    hu = scan.array + fluid * (12 + _noise(scan, 10) - scan.array)
    return _with(scan, hu), Volume(liver, mask.affine)


def arms_down(scan: Volume, mask: Volume) -> Pair:
    """An arm on each side of the trunk, and streaks between them."""
    room = ((0, 0), (0, 0), (50, 50))
    hu = np.pad(scan.array, room, constant_values=FLOOR_HU).astype(np.float32)
    grid = scan.grid.lattice([0, 0, -50], 1, hu.shape)
    k, j, _ = np.median(np.argwhere(mask.array), axis=0).astype(int)
    body = np.flatnonzero(hu[k, j] > -120)
    y, x = np.indices(hu.shape[1:]) * scan.spacing_mm[1:, None, None]
    for edge, side in ((body[0], -1), (body[-1], 1)):
        radius = np.hypot(y - y[j, 0], x - x[0, edge] - side * 42)
        for limit_mm, value in ((45, -100), (36, 55), (11, 240)):
            hu[:, radius < limit_mm] = value
    streaks = np.random.default_rng(0).normal(0, 22, (*hu.shape[:2], 1)) * (hu > FLOOR_HU + 5)
    wide = Volume(np.pad(mask.array, room), grid.affine)
    return _with(wide, hu + streaks), wide


def rolled(scan: Volume, mask: Volume, degrees: float) -> Pair:
    turn = partial(ndimage.rotate, angle=degrees, axes=(1, 2), reshape=False, order=1)
    liver = turn(mask.array.astype(np.float32)) > 0.5
    return _with(scan, turn(scan.array, cval=FLOOR_HU)), Volume(liver, mask.affine)


def wrong_header(scan: Volume, mask: Volume, axes: tuple[int, ...]) -> Pair:
    return Volume(np.flip(scan.array, axes), scan.affine), Volume(
        np.flip(mask.array, axes), mask.affine
    )


def transposed(scan: Volume, mask: Volume) -> Pair:
    """The axes in reverse order, under a header that has the right spacings and no more."""
    affine = scan.affine.copy()
    affine[:3, :3] *= scan.spacing_mm[::-1] / scan.spacing_mm
    return Volume(scan.array.T, affine), Volume(mask.array.T, affine)


def part(scan: Volume, mask: Volume, low: float | None, high: float | None) -> Pair:
    """The slices between two shares of the liver's height; None keeps that end of the scan."""
    span = bounding_box(mask.array)[0]
    ends = (
        None if at is None else round(span.start + at * (span.stop - span.start))
        for at in (low, high)
    )
    box = (slice(*ends), slice(None), slice(None))
    return scan.cropped(box), mask.cropped(box)


def chained(*changes: Change) -> Change:
    def change(scan: Volume, mask: Volume) -> Pair:
        for step in changes:
            scan, mask = step(scan, mask)
        return scan, mask

    return change


HARD: dict[str, Change] = {
    "Unchanged": chained(),
    "Noise, 40 HU": partial(noisy, spread_hu=40),
    "10 mm slices": partial(thick, thickness_mm=10),
    "No enhancement": partial(faint, gain=0.2),
    "Fatty liver, 15 HU": partial(liver_at, level_hu=15),
    "Very bright liver, 190 HU": partial(liver_at, level_hu=190),
    "Necrotic tumour, 10 cm": partial(tumour, radius_mm=50, level_hu=25),
    "Embolised tumour, 8 cm": partial(tumour, radius_mm=40, level_hu=260),
    "Gas in a lesion, 7 cm": gas,
    "Sixty cysts": cysts,
    "Resected right lobe": resected,
    "Only the left 30 % remains": remnant,
    "Liver in two pieces": divided,
    "Ascites": ascites,
    "Pleural effusions, no enhancement": chained(
        partial(airless, level_hu=10), partial(faint, gain=0.2)
    ),
    "Solid lower lungs": partial(airless, level_hu=75),
    "Metal streaks": metal,
    "Arms down": arms_down,
    "Shrunk to a child's size, × 0.65": partial(shrunk, scale=0.65),
    "Shrunk to a newborn's size, × 0.4": partial(shrunk, scale=0.4),
    "Rolled by 45°": partial(rolled, degrees=45),
    "Lying on one side": partial(rolled, degrees=90),
    "Header mirrored, or situs inversus": partial(wrong_header, axes=(2,)),
    "Header front to back": partial(wrong_header, axes=(1,)),
    "Header upside down": partial(wrong_header, axes=(0,)),
    "Header with its axes in reverse order": transposed,
    "Upper half of the liver only": partial(part, low=0.5, high=None),
    "Upper quarter only": partial(part, low=0.75, high=None),
    "Lower half only": partial(part, low=None, high=0.5),
}
BREAKING: dict[str, Change] = {
    **{f"Noise, {hu} HU": partial(noisy, spread_hu=hu) for hu in (100, 160, 250)},
    **{f"{mm} mm slices": partial(thick, thickness_mm=mm) for mm in (20, 35)},
    **{f"Liver at {hu} HU": partial(liver_at, level_hu=hu) for hu in (-30, -70)},
    **{f"No enhancement, noise {hu} HU": partial(faint, gain=0, spread_hu=hu) for hu in (30, 70)},
    "Fat-like tumour, 14 cm": partial(tumour, radius_mm=70, level_hu=-50),
}
"""Past anything real, to make the model fail: these calibrate `low_confidence`."""
