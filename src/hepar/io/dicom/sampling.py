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
    if source.resampled:
        starts = np.floor(plane_indices(source, findings.mask.grid) + 0.5).astype(int)
    else:
        starts = np.arange(len(source.planes))[:, None] * [0, 0, 1]
    found = []
    for plane, (column, row, k) in zip(source.planes, starts, strict=True):
        top, left = max(row, 0), max(column, 0)
        image = mask[:, :, np.clip(k, 0, mask.shape[2] - 1)].T
        image = image[top : row + image.shape[0], left : column + image.shape[1]]
        if box := bounding_box(image):
            corner = np.array([top - row + box[0].start, left - column + box[1].start])
            found.append(Section(plane, image[box] != 0, corner))
    if not found:
        raise OutputError(
            f"The mask lies between the images of {source.path}, on none of them. Write .nii.gz."
        )
    return found
