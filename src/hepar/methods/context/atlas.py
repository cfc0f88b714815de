"""A probabilistic atlas of the liver in body coordinates.

Across the body, the unit is the spread of the trunk's tissue about its centre. Along the body a
scan may hold no landmark, so the atlas slides to where it best fits the slices that are there.
"""

import numpy as np

from hepar.resample import resample
from hepar.volume import Array, Grid, Volume

SHAPE = (56, 40, 40)
STEP_MM = 6.0
"""Between the atlas's slices."""
_STEP_SPREADS = 0.12


def body_grid(tissue: Volume, liver: Volume) -> Grid:
    """A grid with the atlas's rows and columns, and with slices that cover those of `liver`.

    `tissue` marks the body in the whole scan. It is measured in the slices that hold liver.
    """
    start = tissue.grid.to_indices(liver.affine[:3, 3])[0]
    step = liver.spacing_mm[0] / tissue.spacing_mm[0]
    areas = liver.array.sum(axis=(1, 2), dtype=float)
    slices = start + step * np.arange(len(areas))
    weights = np.interp(np.arange(tissue.shape[0]), slices, areas, left=0, right=0) ** 2 + 1e-6
    section = np.tensordot(weights, tissue.array, 1) + 1e-12
    centres, steps = [slices.mean()], [STEP_MM / tissue.spacing_mm[0]]
    for profile in (section.sum(axis=1), section.sum(axis=0)):
        at = np.arange(len(profile))
        centres.append(np.average(at, weights=profile))
        spread = np.average((at - centres[-1]) ** 2, weights=profile) ** 0.5
        steps.append(_STEP_SPREADS * max(spread, 1))
    shape = np.array([max(round(len(areas) * step / steps[0]), 1), *SHAPE[1:]])
    return tissue.grid.lattice(centres - (shape - 1) / 2 * steps, steps, shape)


def placed(atlas: Array, tissue: Volume, liver: Volume) -> Volume:
    """`atlas` in the scan, at the height with the least squared difference from `liver`."""
    grid = body_grid(tissue, liver)
    seen = resample(liver, grid).array.reshape(grid.shape[0], -1)
    expected = atlas.reshape(len(atlas), -1)
    gains = 2 * seen @ expected.T - (expected**2).sum(axis=1)
    shifts = np.subtract.outer(np.arange(len(seen)), np.arange(len(atlas))) + len(atlas) - 1
    best = int(np.bincount(shifts.ravel(), gains.ravel()).argmax()) - (len(atlas) - 1)
    return Volume(atlas, grid.lattice((best, 0, 0), 1, SHAPE).affine)
