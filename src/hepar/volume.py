"""A voxel array with its place in the patient."""

from dataclasses import dataclass, field
from itertools import permutations, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepar.errors import InputError

type Array = NDArray[Any]
type Box = tuple[slice, ...]

AIR_HU = -1000
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
# Columns: the RAS directions of an upright array's axes (superior, posterior, left).
UPRIGHT = np.array([[0, 0, -1], [0, -1, 0], [1, 0, 0]])


@dataclass(frozen=True, eq=False, kw_only=True)
class Source:
    """Where a volume came from. Each format adds what its writer needs."""

    path: Path
    """What the user named: a file, a folder or a zip."""
    files: tuple[Path, ...] = ()
    """Any other files on disk that it was read from; no output may replace one."""
    series_uid: str | None = None
    """From DICOM: the UID, or "" where it was erased. None for other formats."""
    study_date: str | None = None
    refusal: str | None = None
    """The whole message, if the headers show that this volume must not be segmented."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A voxel lattice. `affine` maps an index (i, j, k, 1) to its voxel's centre in RAS mm."""

    shape: tuple[int, ...]
    affine: Array

    def __str__(self) -> str:
        shape = " × ".join(map(str, self.shape))
        spacing = " × ".join(f"{mm:.4g}" for mm in self.spacing_mm)
        origin = ", ".join(f"{mm:.1f}" for mm in self.affine[:3, 3])
        return f"{shape} voxels of {spacing} mm from ({origin})"

    @property
    def spacing_mm(self) -> Array:
        """The distance between neighbours along each array axis."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def size_ml(self) -> float:
        return float(np.prod(self.shape)) * self.voxel_ml

    @property
    def corners_mm(self) -> Array:
        """The centres of the eight corner voxels, 8 × 3."""
        return self.to_mm(np.array(list(product(*[(0, n - 1) for n in self.shape]))))

    def to_mm(self, indices: Array) -> Array:
        """Map rows of voxel indices to RAS mm."""
        return indices @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_indices(self, points_mm: Array) -> Array:
        """Map rows of RAS points to fractional voxel indices."""
        return (points_mm - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T

    def lattice(self, start: ArrayLike, step: ArrayLike, shape: ArrayLike) -> Grid:
        """A parallel grid whose voxel `v` lies at this grid's index `start + step * v`."""
        change = np.diag([*np.broadcast_to(step, 3), 1.0])
        change[:3, 3] = start
        return Grid(tuple(int(n) for n in np.asarray(shape)), self.affine @ change)

    def cropped(self, box: Box) -> Grid:
        start, stop, step = np.array([s.indices(n) for s, n in zip(box, self.shape, strict=True)]).T
        return self.lattice(start, step, -((start - stop) // step))

    def matches(self, other: Grid) -> bool:
        """Whether both have the same voxels in the same order, to a tenth of a voxel."""
        if self.shape != other.shape:
            return False
        shift = self.to_indices(other.corners_mm) - self.to_indices(self.corners_mm)
        return bool(np.abs(shift).max() <= 0.1)


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D array and the affine that maps its indices (i, j, k, 1) to RAS mm, as in nibabel.

    The affine may be oblique or sheared. A scan holds Hounsfield units; a mask holds 0 and 1.
    `numpy.asarray(volume)` gives the array.
    """

    array: Array
    affine: Array
    source: Source | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        array, affine = np.asarray(self.array), np.array(self.affine, dtype=float)
        if array.ndim != 3 or array.size == 0 or array.dtype.kind not in "biuf":
            raise InputError(
                f"Expected a 3D array of real numbers, got shape {array.shape} of {array.dtype}."
            )
        if affine.shape != (4, 4):
            raise InputError(f"Expected a 4 × 4 affine, got shape {affine.shape}.")
        if not np.isfinite(affine).all() or abs(np.linalg.det(affine[:3, :3])) < 1e-12:
            raise InputError(
                "The affine gives the voxels no size or position. Correct the spacing and "
                "orientation in the header."
            )
        object.__setattr__(self, "array", array)
        object.__setattr__(self, "affine", affine)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.array, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Volume({self.dtype}, {self.grid})"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.array.dtype

    @property
    def grid(self) -> Grid:
        return Grid(self.shape, self.affine)

    @property
    def spacing_mm(self) -> Array:
        return self.grid.spacing_mm

    def blank(self, dtype: Any) -> Volume:
        """Zeros on the same grid, with the same source and memory order."""
        if abs(self.array.strides[0]) < abs(self.array.strides[2]):
            return Volume(np.zeros(self.shape, dtype, "F"), self.affine, self.source)
        return Volume(np.zeros(self.shape, dtype), self.affine, self.source)

    def cropped(self, box: Box) -> Volume:
        """A view of the voxels in `box`, which stay where they are in the patient."""
        return Volume(self.array[box], self.grid.cropped(box).affine)

    def reordered(self, axes: tuple[int, ...], flips: tuple[bool, ...]) -> Volume:
        """A view whose axis `n` is this volume's `axes[n]`, reversed where `flips[n]`."""
        turned = Volume(self.array.transpose(axes), self.affine[:, [*axes, 3]])
        return turned.cropped(tuple(slice(None, None, -1 if flip else 1) for flip in flips))

    def aligned(self, directions: Array) -> Volume:
        """The view whose axes point most nearly along the columns of `directions` (RAS)."""
        cosines = (self.affine[:3, :3] / self.spacing_mm).T @ directions[:3, :3]
        return self.reordered(*nearest_axes(cosines / np.linalg.norm(directions[:3, :3], axis=0)))

    def on_grid(self, grid: Grid) -> Volume:
        """The view in the voxel order of `grid`. Refused unless it has the very same voxels."""
        view = self.aligned(grid.affine)
        if not view.grid.matches(grid):
            name = self.source.path if self.source else "The mask"
            raise InputError(
                f"{name} is on another grid: it has {view.grid}, and the other has {grid}. "
                "Resample it onto that grid."
            )
        return Volume(view.array, grid.affine)

    def upright(self) -> Volume:
        """The view whose axes run to the head, the back and the patient's left.

        Its slices `array[k]` are axial images in radiological convention.
        """
        return self.aligned(UPRIGHT)


def nearest_axes(cosines: Array) -> tuple[tuple[int, ...], tuple[bool, ...]]:
    """The arguments of `Volume.reordered`, from cosines between array axes (rows) and targets."""
    axes = max(permutations(range(3)), key=lambda p: np.abs(cosines[p, range(3)]).sum())
    return axes, tuple(cosines[axes, range(3)] < 0)


def bounding_box(*masks: Array, margin: ArrayLike = 0) -> Box | None:
    """The smallest box around the non-zero voxels of all `masks`, or None if there are none.

    `margin` voxels are added on each side, as far as the arrays reach.
    """
    shape = masks[0].shape
    spans = [span for span in map(_span, masks) if span is not None]
    if not spans:
        return None
    start = np.maximum(np.min(spans, axis=0)[:, 0] - margin, 0)
    stop = np.minimum(np.max(spans, axis=0)[:, 1] + margin, shape)
    return box_between(start, stop)


def box_between(start: Array, stop: Array) -> Box:
    return tuple(slice(int(a), int(b)) for a, b in zip(start, stop, strict=True))


def _span(mask: Array) -> Array | None:
    """Start and stop of the non-zero voxels on each axis, narrowing in memory order."""
    span = np.zeros((mask.ndim, 2), int)
    for axis in np.argsort([-abs(stride) for stride in mask.strides]):
        used = np.flatnonzero(mask.any(axis=tuple(set(range(mask.ndim)) - {axis})))
        if used.size == 0:
            return None
        span[axis] = used[0], used[-1] + 1
        mask = mask[(slice(None),) * axis + (slice(*span[axis]),)]
    return span
