"""3D Slicer's segmentations: NRRD label maps with named segments, often layered or cropped."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from hepar.errors import InputError
from hepar.io import nrrd
from hepar.io.labels import liver_mask
from hepar.io.textheader import refusing_damage
from hepar.limits import check_shape
from hepar.volume import Grid, Volume

_TUMOUR = re.compile(r"(liver|hepatic)?[\s_-]*(tumou?r|lesion|mass)s?[\s_\d-]*")
_REFERENCE = re.compile(r"Reference image geometry\|((?:[^;|]+;){21}[^;|]+)")


def read_mask(path: Path, labels: Collection[int] | None, roi: str | None) -> Volume:
    """The liver in an NRRD label map, as a uint8 mask.

    Where the segments have names and `labels` is None, it is the segment `roi`: by default the
    only one, or the one named Liver together with those named as its tumours.
    """
    with refusing_damage(path):
        header = nrrd.read_header(path)
        names = {
            key.removesuffix("_Name"): name.strip()
            for key, name in header.pairs.items()
            if re.fullmatch(r"Segment\d+_Name", key)
        }
        chosen = _choose(path, names, roi) if names and labels is None else []
        layers = nrrd.read_layers(header, several=bool(chosen))
        mask = layers[0].blank(np.uint8) if chosen else liver_mask(layers[0], labels)
        for segment in chosen:
            # Before layers were shared, each segment had its own, in order, and no label value.
            own = segment.removeprefix("Segment") if len(layers) > 1 else 0
            layer = layers[int(header.pairs.get(f"{segment}_Layer", own))].array
            value = header.pairs.get(f"{segment}_LabelValue")
            mask.array[layer != 0 if value is None else layer == int(value)] = 1
        return _uncropped(mask, header)


def _choose(path: Path, names: dict[str, str], roi: str | None) -> list[str]:
    wanted = (roi or "Liver").strip()
    named = [key for key, name in names.items() if name.casefold() == wanted.casefold()]
    if wanted.casefold() == "liver":
        if named:
            return named + [key for key, name in names.items() if _TUMOUR.fullmatch(name.lower())]
        if len(names) == 1:
            return list(names)
    if not named:
        listed = ", ".join(map(repr, list(names.values())[:12])) + (", …" * (len(names) > 12))
        raise InputError(f"{path} has no segment {wanted!r}, only {listed}. Name one with --roi.")
    return named


def _uncropped(mask: Volume, header: nrrd.Header) -> Volume:
    """`mask` on the whole grid of the scan that it was drawn on, if it is a part of that grid."""
    found = _REFERENCE.search(header.pairs.get("Segmentation_ConversionParameters", ""))
    if not found:
        return mask
    numbers = np.array(found[1].split(";"), float)
    first, last = numbers[16:].reshape(3, 2).T
    grid = Grid((1, 1, 1), numbers[:16].reshape(4, 4)).lattice(first, 1, last - first + 1)
    part = mask.aligned(grid.affine)
    start = np.rint(grid.to_indices(part.affine[:3, 3])).astype(int)
    box = tuple(slice(a, a + n) for a, n in zip(start, part.shape, strict=True))
    if start.min() < 0 or part.shape == grid.shape or not grid.cropped(box).matches(part.grid):
        return mask
    check_shape(header.path, grid.shape)
    whole = Volume(np.zeros(grid.shape, np.uint8, "F"), grid.affine, mask.source)
    whole.array[box] = part.array
    return whole
