"""A synthetic abdomen built from ellipsoids, for the demo and the tests. It is no patient's."""

import numpy as np

from hepar.volume import AIR_HU, LPS_TO_RAS, Array, Volume

_SIZE_MM = (360, 280, 260)
type Triple = tuple[float, float, float]


def phantom(
    spacing_mm: Triple = (1.5, 1.5, 2.5), seed: int = 0, noise_hu: float = 10.0
) -> tuple[Volume, Volume]:
    """A synthetic portal-phase scan in int16, and its liver's mask. `seed` varies the organs.

    The arrays are indexed as DICOM slices stack: to the left, to the back, to the head.
    """
    rng = np.random.default_rng(seed)
    shape = [round(size / step) for size, step in zip(_SIZE_MM, spacing_mm, strict=True)]
    axes = [(np.arange(n) - (n - 1) / 2) * mm for n, mm in zip(shape, spacing_mm, strict=True)]
    z, y, x = np.meshgrid(
        *(axis.astype(np.float32) for axis in axes[::-1]), indexing="ij", sparse=True
    )

    def radius(centre: Triple, radii: Triple) -> Array:
        """1 on the surface of an ellipsoid, given in mm to the left, back and head."""
        offsets = zip((x, y, z), centre, radii, strict=True)
        return np.sqrt(sum(((axis - at) / r) ** 2 for axis, at, r in offsets))

    def organ(centre: Triple, radii: Triple) -> Array:
        a, b, c = (centre + rng.uniform(-3, 3, 3)).tolist()
        return radius((a, b, c), radii) / float(rng.uniform(0.96, 1.04))

    def column(left: float, back: float, across: float, deep: float) -> Array:
        return radius((left, back, 0), (across, deep, np.inf))

    hu: Array = np.full(shape[::-1], AIR_HU, np.float32)
    trunk = column(0, 0, 168, 122)
    cavity = trunk < 0.8
    for level, value in ((1.0, 20), (0.985, -105), (0.9, 50), (0.8, -100)):
        hu[trunk < level] = value
    hu[(np.abs(trunk - 0.84) < 0.028) & ((z - 0.6 * y) % 32 < 12) & (y > -65) & (z > -70)] = 550

    right_dome = radius((-55, 0, -10), (108, 125, 108))
    left_dome = radius((60, 5, -15), (100, 120, 100))
    chest = cavity & (right_dome > 1) & (left_dome > 1) & (z > 15)
    hu[chest] = -850
    hu[chest & (organ((25, -35, 112), (62, 48, 50)) < 1)] = 150  # heart

    kidneys = np.minimum(organ((-66, 50, -72), (27, 26, 54)), organ((68, 50, -58), (27, 26, 54)))
    stomach = organ((58, -22, 22), (40, 36, 52))
    gallbladder = organ((-52, -52, -42), (15, 24, 22))
    vena_cava, aorta = column(-24, 14, 13, 10), column(12, 24, 11, 11)
    spine = column(0, 62, 21, 19)
    lobes = organ((-88, -2, 18), (68, 100, 102)), organ((-25, -52, 42), (92, 48, 52))
    liver = (lobes[0] ** -5 + lobes[1] ** -5 > 1) & cavity & (right_dome < 0.99) & ~chest
    for neighbour, gap in ((kidneys, 1.25), (stomach, 1.08), (gallbladder, 1.05), (spine, 1.9)):
        liver &= neighbour > gap
    liver &= (vena_cava > 1.05) & (aorta > 1.7) & (z > -48 + 0.55 * (x + 70))

    below = cavity & ~chest
    for _ in range(22):
        a, b, c = rng.uniform((-70, -75, -135), (110, 0, -45)).tolist()
        loop = radius((a, b, c), (15, 13, 22))
        hu[below & (loop < 1)] = 85
        hu[below & (loop < 0.65)] = rng.choice([-900, 15, 25])
    hu[below & (organ((104, 42, 22), (30, 46, 52)) < 1)] = 128  # spleen
    hu[below & (organ((28, -4, -32), (58, 11, 13)) < 1)] = 90  # pancreas
    hu[below & (stomach < 1)] = 70
    hu[below & (stomach < 0.85)] = 10
    hu[below & (stomach < 0.85) & (y < -36)] = -950
    for level, value in ((1.0, 190), (0.72, 125), (0.35, -40)):
        hu[kidneys < level] = value
    hu[gallbladder < 1] = 12
    hu[liver] = rng.uniform(100, 115)
    for _ in range(30):
        a, b, c = rng.uniform((-115, -65, -20), (-20, 45, 70)).tolist()
        long, thin = rng.uniform(10, 24), rng.uniform(1.5, 3.5)
        d, e, f = rng.permutation([long, thin, thin]).tolist()
        hu[liver & (radius((a, b, c), (d, e, f)) < 1)] = 165  # vessels
    hu[liver & (organ((-95, -15, 35), (14, 13, 13)) < 1)] = 55  # a tumour
    hu[vena_cava < 1], hu[aorta < 1] = 140, 185
    hu[(trunk < 0.92) & (np.minimum(column(-34, 92, 30, 20), column(34, 92, 30, 20)) < 1)] = 50
    hu[(column(0, 90, 14, 14) < 1) | (spine < 1)] = 450
    hu[spine < 0.85] = 170
    hu[(spine < 1) & (z % 32 < 7)] = 80
    hu[column(0, 88, 8, 7) < 1] = 25

    for axis in (1, 2):
        hu = (2 * hu + np.roll(hu, 1, axis) + np.roll(hu, -1, axis)) / 4
    hu += noise_hu * rng.standard_normal(hu.shape, np.float32)
    affine = np.diag([*spacing_mm, 1.0])
    affine[:3, 3] = [axis[0] for axis in axes]
    scan = Volume(np.rint(hu).astype(np.int16).T, LPS_TO_RAS @ affine)
    return scan, Volume(liver.astype(np.uint8).T, scan.affine)
