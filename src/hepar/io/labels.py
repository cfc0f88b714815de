"""Which values of a label map are liver."""

from collections.abc import Collection

import numpy as np

from hepar.errors import InputError
from hepar.volume import Array, Volume, bounding_box

_LIVER_AND_TUMOUR = {1, 2}


def liver_mask(volume: Volume, labels: Collection[int] | None = None) -> Volume:
    """A uint8 mask of the voxels that hold one of `labels`.

    By default these are 1 and 2 (liver, tumour), or the only non-zero value.
    """
    mask = volume.blank(np.uint8)
    box = bounding_box(volume.array)
    if box is not None:
        values = _whole_numbers(volume.array[box])
        if labels is None:
            _check_unambiguous(volume, values)
            mask.array[box] = values != 0
        else:
            mask.array[box] = np.isin(values, list(labels))
    return mask


def _whole_numbers(values: Array) -> Array:
    """Undo the rounding error that scaled storage leaves in labels."""
    if values.dtype.kind != "f":
        return values
    values = np.nan_to_num(values)
    rounded = np.rint(values)
    return rounded if np.abs(values - rounded).max() < 0.01 else values


def _check_unambiguous(volume: Volume, values: Array) -> None:
    if values.min() >= 0 and not ((values != 0) & (values != values.max())).any():
        return
    found = [value.item() for value in np.unique(values) if value != 0]
    if set(found) <= _LIVER_AND_TUMOUR:
        return
    name = volume.source.path if volume.source else "The mask"
    listed = ", ".join(f"{value:g}" for value in found[:8]) + (", …" if len(found) > 8 else "")
    raise InputError(
        f"{name} holds {len(found)} values besides 0 ({listed}). If it is a label map, "
        "name the liver's with --labels."
    )
