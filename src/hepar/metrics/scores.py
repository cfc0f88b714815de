"""Every metric of a result against its reference, and the two challenge scores."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hepar.cpus import available_cpus
from hepar.metrics.surface import added_path_mm, distances_mm, surface, surface_dice, within
from hepar.volume import Array, Volume, bounding_box

_SLIVER_REFERENCES = (6.4, 4.7, 1.0, 1.8, 19.0)  # VOE %, RVD %, ASD, RMSD and MSD in mm


@dataclass(frozen=True, kw_only=True)
class Scores:
    """See `docs/evaluation.md`. A metric that an empty mask leaves undefined is None."""

    dice: float
    voe_percent: float
    rvd_percent: float | None
    asd_mm: float | None
    rmsd_mm: float | None
    msd_mm: float | None
    hd95_mm: float | None
    sliver_score: float
    chaos_score: float
    surface_dice: float
    added_path_mm: float
    boundary_precision: float | None
    boundary_recall: float | None
    result_ml: float
    reference_ml: float
    neighbours: int
    tolerance_mm: float

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def score(
    result: Volume,
    reference: Volume,
    neighbours: int,
    tolerance_mm: float,
    threads: int | None = None,
) -> Scores:
    """Compare two masks that are on one grid."""
    result, reference = result.upright(), reference.upright()
    box = bounding_box(result.array, reference.array, margin=1) or (slice(0, 1),) * 3
    found, true = (np.ascontiguousarray(mask.array[box] != 0) for mask in (result, reference))
    steps_mm = reference.affine[:3, :3]
    n_found, n_true, n_both = (int(np.count_nonzero(m)) for m in (found, true, found & true))
    total = n_found + n_true

    with ThreadPoolExecutor(threads or available_cpus()) as pool:
        pairs = {n: pool.submit(_both_ways, found, true, steps_mm, n) for n in {neighbours, 6}}
        path = pool.submit(added_path_mm, found, true, steps_mm, tolerance_mm)
        overlap = surface_dice(found, true, steps_mm, tolerance_mm) if total else 1.0
    outward, inward = pairs[neighbours].result()

    dice = 2 * n_both / total if total else 1.0
    voe = 100 * (1 - n_both / (total - n_both)) if total else 0.0
    rvd = 100 * (n_found - n_true) / n_true if n_true else (np.inf if n_found else 0.0)
    asd, rmsd, msd, hd95 = _summary(outward, inward)
    asd_6, _, msd_6, _ = _summary(*pairs[6].result())
    errors = np.divide([voe, abs(rvd), asd, rmsd, msd], _SLIVER_REFERENCES)
    chaos = [
        100 * dice * (dice >= 0.8),
        100 - 20 * abs(rvd),
        100 - asd_6 * 20 / 3,
        100 - msd_6 * 5 / 3,
    ]
    return Scores(
        dice=dice,
        voe_percent=voe,
        rvd_percent=_defined(rvd),
        asd_mm=_defined(asd),
        rmsd_mm=_defined(rmsd),
        msd_mm=_defined(msd),
        hd95_mm=_defined(hd95),
        sliver_score=float(np.maximum(100 - 25 * errors, 0).mean()),
        chaos_score=float(np.maximum(chaos, 0).mean()),
        surface_dice=overlap,
        added_path_mm=path.result(),
        boundary_precision=_share_within(outward, inward, tolerance_mm),
        boundary_recall=_share_within(inward, outward, tolerance_mm),
        result_ml=n_found * reference.grid.voxel_ml,
        reference_ml=n_true * reference.grid.voxel_ml,
        neighbours=neighbours,
        tolerance_mm=tolerance_mm,
    )


def _both_ways(found: Array, true: Array, steps_mm: Array, neighbours: int) -> tuple[Array, Array]:
    found, true = surface(found, neighbours), surface(true, neighbours)
    return distances_mm(found, true, steps_mm), distances_mm(true, found, steps_mm)


def _summary(outward: Array, inward: Array) -> tuple[float, ...]:
    """ASD, RMSD, MSD and HD95: zero if neither mask has a surface, infinite if only one has."""
    if not (outward.size and inward.size):
        return (np.inf if outward.size or inward.size else 0.0,) * 4
    pooled = np.concatenate([outward, inward])
    hd95 = max(np.percentile(outward, 95), np.percentile(inward, 95))
    return pooled.mean(), np.sqrt(np.mean(pooled**2)), pooled.max(), hd95


def _share_within(distances: Array, others: Array, tolerance_mm: float) -> float | None:
    if distances.size:
        return float(within(distances, tolerance_mm).mean())
    return None if others.size else 1.0


def _defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
