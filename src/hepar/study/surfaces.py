"""Shaded pictures of a result's surface and its reference's."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from hepar.io.stl import area_vectors, surface
from hepar.volume import Array, Volume, bounding_box

REACH_MM = 10.0
"""The distance at which the colours are fullest."""
SIDES = {"front": (0, -15), "behind and below": (180, 35)}
"""The degrees by which the camera goes round the body, and then down."""
PICTURES = ("reference", "result", "distance")

_SIZE_PX = 560
_COLOURS = {"reference": (255, 205, 80), "result": (240, 120, 105)}
_FROM_THE_FRONT = np.array([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])  # RAS to right, up and nearer.
_LIGHT = np.array([-0.35, 0.45, 0.82])


@dataclass(frozen=True)
class _Mesh:
    corners: Array
    normals: Array

    @classmethod
    def of(cls, mask: Volume) -> _Mesh:
        box = bounding_box(mask.array)
        if box is None:
            return cls(np.empty((0, 3, 3)), np.empty((0, 3)))
        mask = mask.cropped(box)
        points, faces = surface(mask, np.count_nonzero(mask.array) * mask.grid.voxel_ml)
        normals = area_vectors(points[faces])
        return cls(points[faces], normals / np.linalg.norm(normals, axis=1, keepdims=True))


def draw_surfaces(result: Volume, reference: Volume) -> dict[str, Array]:
    """Each of `PICTURES` from each of `SIDES` in RGB, all at one scale."""
    found, true = _Mesh.of(result), _Mesh.of(reference)
    shades = colormaps["RdBu_r"](0.5 + 0.45 * (_outside_mm(found, true) / REACH_MM).clip(-1, 1))
    paints = {
        "reference": (true, np.array(_COLOURS["reference"])),
        "result": (found, np.array(_COLOURS["result"])),
        "distance": (found, 255 * shades[:, :3]),
    }
    points = np.concatenate([true.corners[:, 0], found.corners[:, 0]])
    pictures = {}
    for side, degrees in SIDES.items():
        turn = Rotation.from_euler("yx", (degrees[0], -degrees[1]), degrees=True).as_matrix()
        camera = turn @ _FROM_THE_FRONT
        seen = points @ camera.T if len(points) else np.eye(3)
        centre, width_mm = (seen.max(0) + seen.min(0)) / 2, 1.08 * np.ptp(seen, axis=0)[:2].max()
        for name, (mesh, colours) in paints.items():
            corners = (mesh.corners @ camera.T - centre) / width_mm
            pictures[f"{name} {side}"] = _painted(corners, mesh.normals @ camera.T, colours)
    return pictures


def _outside_mm(found: _Mesh, true: _Mesh) -> Array:
    """How far each face of `found` lies outside `true`; negative inside."""
    here, there = found.corners.mean(axis=1), true.corners.mean(axis=1)
    if not (len(here) and len(there)):
        return np.full(len(here), REACH_MM)
    distances, nearest = KDTree(there).query(here, eps=0.1)
    along = np.einsum("ij,ij->i", here - there[nearest], true.normals[nearest])
    # Nearby, the way to a face's centre is mostly sideways, so only the normal's part counts.
    return np.where(distances < 3, along, np.copysign(distances, along))


def _painted(corners: Array, normals: Array, colours: Array) -> Array:
    """Triangles in the unit square about the origin, drawn from the furthest to the nearest."""
    lit = (colours * (0.35 + 0.65 * (normals @ _LIGHT).clip(0, 1))[:, None]).astype(int)
    facing = np.flatnonzero(normals[:, 2] > 0)
    order = facing[np.argsort(corners[facing, :, 2].sum(axis=1))]
    pixels = (0.5 + corners[order, :, :2] * (1, -1)) * _SIZE_PX
    picture = Image.new("RGB", (_SIZE_PX, _SIZE_PX))
    draw = ImageDraw.Draw(picture)
    for triangle, colour in zip(pixels.reshape(-1, 6).tolist(), lit[order].tolist(), strict=True):
        draw.polygon(triangle, tuple(colour))
    return np.asarray(picture.reduce(2))
