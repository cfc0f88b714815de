"""Whether a volume is a CT scan that can be segmented."""

import numpy as np

from hepar.errors import InputError
from hepar.limits import check_shape, check_space
from hepar.volume import Array, Volume

_SAMPLES_A_SIDE = 64


def check_scan(scan: Volume) -> None:
    """Refuse a single slice, an impossible size, and values that are not Hounsfield units."""
    if scan.source and scan.source.refusal:
        raise InputError(scan.source.refusal)
    name = scan.source.path if scan.source else "The scan"
    check_shape(name, scan.shape)
    check_space(name, scan.grid)
    if min(scan.shape) == 1:
        raise InputError(f"{name} is a single slice. Give the whole series.")
    if scan.spacing_mm.max() < 0.05:
        raise InputError(
            f"{name} has voxels of {scan.spacing_mm.max():.2g} mm, too small for a patient's CT. "
            "Correct the voxel size in its header."
        )
    steps = tuple(slice(None, None, max(1, n // _SAMPLES_A_SIDE)) for n in scan.shape)
    sample = scan.array[steps].astype(np.float32)
    cause = _why_not_hounsfield(sample[np.isfinite(sample)])
    if cause:
        raise InputError(
            f"{name} is not in Hounsfield units: {cause}. Give the CT with its original values."
        )


def _why_not_hounsfield(values: Array) -> str | None:
    if values.size == 0 or values.min() == values.max():
        return None  # Blank, so it holds no liver in any unit.
    low, high = values.min(), values.max()
    span = f"its values run from {low:.4g} to {high:.4g}"
    if max(-low, high) <= 30:
        return f"{span}, as if rescaled or a mask"
    # With 1024 added, soft tissue lies where only dense bone should, and air and fat are gone.
    bone_like = np.mean((values > 850) & (values < 1250))
    if bone_like > 0.04 and bone_like > 3 * np.mean((values > -1100) & (values < -60)):
        return "soft tissue lies near 1024, as if offset by 1024"
    if (
        np.mean(values > -300) < 0.02
        and low < -1100
        and 0.04 < np.mean(abs(values + 940) < 40) < 0.9
    ):
        return "soft tissue lies where air should, as if offset by 1024 downwards"
    if low >= 0:
        guess = "rescaled to 0–255" if high <= 255 else "offset by 1024, or MR"
        return f"{span} with no air or fat, as if {guess}"
    return None
