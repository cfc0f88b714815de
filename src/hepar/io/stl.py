"""The liver's surface as a smooth, closed triangle mesh, in binary STL."""

from typing import IO

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.measure import marching_cubes

from hepar.findings import ExportOptions, Findings
from hepar.resample import resample, respaced
from hepar.volume import LPS_TO_RAS, Array, Volume

_HEADER = b"hepar liver surface SPACE=LPS UNIT=mm".ljust(80)  # 3D Slicer reads the SPACE.
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_STEP_MM = 1.5
_MAX_CELLS = 8e6
_BLUR_STEPS = 1.5
_BLUR_VOXELS = 0.6
"""The blur's standard deviation is the larger: so many steps, or longest sides of a voxel."""
_VOLUME_TOLERANCE = 0.001


def write(findings: Findings, stream: IO[bytes], options: ExportOptions) -> None:
    """Write the surface in LPS mm, with outward normals. It encloses the mask's volume."""
    assert findings.box is not None
    points, faces = surface(findings.mask.cropped(findings.box), findings.volume_ml)
    corners = (points @ LPS_TO_RAS[:3, :3])[faces]
    normals = area_vectors(corners)
    facets = np.zeros(len(faces), _FACET)
    facets["corners"] = corners
    facets["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    stream.write(_HEADER + len(faces).to_bytes(4, "little"))
    stream.write(facets.tobytes())


def surface(mask: Volume, volume_ml: float) -> tuple[Array, Array]:
    """The points in RAS mm and the faces, anticlockwise from outside, of a mask's surface."""
    field = _smoothed(mask.upright(), volume_ml)
    level = _level(field, volume_ml)
    heights = (field.array - level) / level
    # A vertex on a grid point would coincide with its neighbours, and collapse their faces.
    heights += np.where(heights >= 0, np.float32(0.004), np.float32(-0.005))
    indices, faces = marching_cubes(heights, 0)[:2]
    points = field.grid.to_mm(indices.astype(float))
    if _enclosed_ml(points[faces]) < 0:
        faces = faces[:, ::-1]
    return _inflated(points, faces, volume_ml), faces


def _smoothed(mask: Volume, volume_ml: float) -> Volume:
    """The blurred mask on a nearly isotropic grid, with zeros all round so that it closes."""
    box_mm3 = np.prod((np.array(mask.shape) + 2) * mask.spacing_mm)
    step_mm = max(min(_STEP_MM, np.cbrt(volume_ml * 1000) / 4), np.cbrt(box_mm3 / _MAX_CELLS))
    blur_mm = max(_BLUR_STEPS * step_mm, _BLUR_VOXELS * mask.spacing_mm.max())
    margin = np.ceil(2 * blur_mm / mask.spacing_mm).astype(int) + 1
    array = np.pad(mask.array, np.column_stack([margin, margin]))
    padded = Volume(array, mask.grid.lattice(-margin, 1, array.shape).affine)
    grid = respaced(padded.grid, np.minimum(step_mm, 4 * mask.spacing_mm))
    blurred = gaussian_filter(resample(padded, grid).array, blur_mm / grid.spacing_mm, truncate=3)
    return Volume(np.pad(blurred, 1), grid.lattice(-1, 1, grid.shape).affine)


def _level(field: Volume, volume_ml: float) -> float:
    """The level that holds `volume_ml`. Blurring shrinks a convex shape at the level 0.5."""
    values = field.array[field.array > 0]
    inside = int(np.clip(round(volume_ml / field.grid.voxel_ml), 1, values.size))
    return float(np.partition(values, -inside)[-inside])


def _inflated(points: Array, faces: Array, volume_ml: float) -> Array:
    """`points`, each moved equally far along its normal until the mesh holds `volume_ml`."""
    for _ in range(30):
        corners = points[faces]
        missing_ml = volume_ml - _enclosed_ml(corners)
        if abs(missing_ml) < _VOLUME_TOLERANCE * volume_ml:
            break
        shares = np.repeat(area_vectors(corners) / 3, 3, axis=0)
        outward = np.column_stack([np.bincount(faces.ravel(), share) for share in shares.T])
        areas_mm2 = np.linalg.norm(outward, axis=1, keepdims=True)
        edge_mm = np.sqrt(areas_mm2.max())
        shift_mm = np.clip(1000 * missing_ml / areas_mm2.sum(), -edge_mm, edge_mm)
        points = points + shift_mm * outward / np.maximum(areas_mm2, 1e-30)
    return points


def area_vectors(corners: Array) -> Array:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def _enclosed_ml(corners: Array) -> float:
    return float(np.einsum("ij,ij", corners[:, 0] - corners[0, 0], area_vectors(corners))) / 3000
