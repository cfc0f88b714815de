"""Where a stack of slices lies, from their positions alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hepar.io.dicom.images import Image, Traits
from hepar.volume import LPS_TO_RAS, Array, Grid

ROUNDING_MM = 0.11
"""How far positions that were rounded to 0.1 mm can lie from an even grid through both ends."""
SAME_PLANE_MM = 0.02
_GAP_STEPS = 4
_GAP_RANGE_MM = (10, 20)
_MOST_SLICES_PER_PLANE = 4


@dataclass(frozen=True, eq=False)
class Layout:
    grid: Grid
    """Indexed (column, row, slice). Sheared if the gantry was tilted."""
    offsets_mm: Array
    """The rising distances of the source's planes along the normal."""
    resampled: bool
    tilt_degrees: float
    problem: str | None
    """Why the planes cannot be made into a volume."""


def plane_axes(traits: Traits) -> Array:
    """Rows: the LPS unit vectors along a row, down a column, and normal to the slice."""
    across, down = np.reshape(traits.orientation, (2, 3))
    axes = np.array([across, down, np.cross(across, down)])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-9)


def is_even(offsets_mm: Array) -> bool:
    """Whether rising offsets have one step, apart from rounding."""
    even = np.linspace(offsets_mm[0], offsets_mm[-1], len(offsets_mm))
    return bool(np.abs(offsets_mm - even).max() <= ROUNDING_MM)


def largest_gap_mm(step_mm: float) -> float:
    """The widest gap between slices that interpolation may bridge."""
    return float(np.clip(_GAP_STEPS * step_mm, *_GAP_RANGE_MM)) + ROUNDING_MM


def lay_out(images: Sequence[Image]) -> Layout:
    """The even grid for `images`, which are in rising order along the normal."""
    traits = images[0].traits
    axes = plane_axes(traits)
    positions = np.array([image.position_lps for image in images])
    offsets = positions @ axes[2]
    span = offsets[-1] - offsets[0]
    direction, step, count = axes[2], traits.thickness_mm if traits.thickness_mm > 0 else 1.0, 1
    if span > SAME_PLANE_MM:
        direction = (positions[-1] - positions[0]) / span
        count = len(offsets) if is_even(offsets) else round(span / _usual_step_mm(offsets)) + 1
        step = span / (count - 1)
    lps = np.eye(4)
    lps[:3] = np.transpose(
        [axes[0] * traits.pixel_mm[1], axes[1] * traits.pixel_mm[0], direction * step, positions[0]]
    )
    drift = positions - positions[0] - np.outer(offsets - offsets[0], direction)
    return Layout(
        Grid((traits.columns, traits.rows, count), LPS_TO_RAS @ lps),
        offsets,
        resampled=not is_even(offsets),
        tilt_degrees=float(np.degrees(np.arctan(np.linalg.norm(direction - axes[2])))),
        problem=_problem(traits, offsets, float(np.linalg.norm(drift, axis=1).max())),
    )


def even_slices(planes: Array, layout: Layout) -> Array:
    """Interpolate `planes` (slice, row, column) linearly onto the slices of the layout's grid."""
    offsets = layout.offsets_mm
    wanted = np.linspace(offsets[0], offsets[-1], layout.grid.shape[2])
    places = np.interp(wanted, offsets, np.arange(len(offsets))).round(3)
    slices = np.empty((len(wanted), *planes.shape[1:]), planes.dtype)
    for out, place in zip(slices, places, strict=True):
        below, share = int(place), np.float32(place % 1)
        if share == 0:
            out[:] = planes[below]
        else:
            mixed = (1 - share) * planes[below] + share * planes[below + 1]
            out[:] = np.rint(mixed) if out.dtype.kind == "i" else mixed
    return slices


def _usual_step_mm(offsets_mm: Array) -> float:
    gaps = np.sort(np.diff(offsets_mm))
    usual = gaps[np.abs(gaps - gaps[(len(gaps) - 1) // 2]) <= ROUNDING_MM].mean()
    return float(max(usual, gaps.mean() / _MOST_SLICES_PER_PLANE))


def _problem(traits: Traits, offsets_mm: Array, drift_mm: float) -> str | None:
    directions = np.reshape(traits.orientation, (2, 3))
    if not np.allclose(directions @ directions.T, np.eye(2), atol=0.02):
        return "its ImageOrientationPatient is not two unit vectors at a right angle"
    if len(offsets_mm) == 1:
        return None
    gaps = np.diff(offsets_mm)
    if gaps.min() <= SAME_PLANE_MM:
        return "its slice positions repeat, and nothing in the headers tells the passes apart"
    if gaps.max() > largest_gap_mm(_usual_step_mm(offsets_mm)):
        return f"it has a gap of {gaps.max():.1f} mm between slices"
    if drift_mm > max(2 * ROUNDING_MM, min(traits.pixel_mm)):
        return f"its slices are shifted sideways against each other by {drift_mm:.1f} mm"
    return None
