"""A mask as it lies on the source's own images."""

from dataclasses import dataclass

import numpy as np

from hepar.errors import OutputError
from hepar.findings import Findings
from hepar.io.dicom.source import DicomSource, Plane
from hepar.volume import LPS_TO_RAS, Array, Grid, bounding_box

FLIP_LPS_RAS = np.diag(LPS_TO_RAS)[:3]
"""Multiplies points from either convention into the other."""


@dataclass(frozen=True, eq=False)
class Section:
    """The part of one image that holds liver."""

    plane: Plane
    pixels: Array
    """Boolean, indexed (row, column)."""
    corner: Array
    """The image's row and column at `pixels[0, 0]`."""


def plane_indices(source: DicomSource, grid: Grid) -> Array:
    """The first pixel of each image, in the voxel indices of `grid`."""
    return grid.to_indices(np.array([plane.position_lps for plane in source.planes]) * FLIP_LPS_RAS)


def sections(findings: Findings, source: DicomSource) -> list[Section]:
    """The liver on each image that it crosses. A resampled series takes the nearest slice."""
    mask = findings.mask.array
    slices = np.arange(len(source.planes))
    if source.resampled:
        slices = np.rint(plane_indices(source, findings.mask.grid)[:, 2]).astype(int)
    found = []
    for plane, k in zip(source.planes, slices, strict=True):
        image = mask[:, :, k].T
        if box := bounding_box(image):
            found.append(Section(plane, image[box] != 0, np.array([side.start for side in box])))
    if not found:
        raise OutputError(
            f"The mask lies between the images of {source.path}, on none of them. Write .nii.gz."
        )
    return found
