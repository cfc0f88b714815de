"""The images, coded as bytes, from which a classifier's features are read."""

from collections.abc import Iterator

import numpy as np

from hepar.methods.context.filters import blurred, path_cost
from hepar.methods.parts import main_parts
from hepar.resample import Window, resample
from hepar.volume import Array, Volume

APPEARANCE = ("hu", "soft", "broad", "roughness", "ridge")
CONTEXT = ("prior", "near", "wide", "depth", "enclosure")
LIKENESS = ("relative", "relative_soft", "relative_local", "likeness", "likeness_soft")
PATHS = ("unlike_path", "edge_path", "edge_balance", "deep_unlike_path", "deep_edge_path")
ATLAS = ("atlas", "body_z", "body_y", "body_x")
CHANNELS = APPEARANCE + CONTEXT + LIKENESS + PATHS + ATLAS
"""A model refers to a channel by its place here."""

type Named = Iterator[tuple[str, Array]]


def appearance(hu: Array, window: Window) -> Named:
    """The image at three scales, its local spread, and its thin lines."""
    scale = 255 / (window[1] - window[0])
    soft = blurred(hu, 1)
    yield "hu", (hu - window[0]) * scale
    yield "soft", (soft - window[0]) * scale
    yield "broad", (blurred(hu, 2.5) - window[0]) * scale
    yield "roughness", 20 * np.abs(blurred(hu * hu, 1) - soft * soft) ** 0.25
    yield "ridge", 128 + 2 * (hu - soft)


def context(hu: Array, prior: Array, near: Array, stack: Array) -> Named:
    """The last map, and the image as seen from the liver in it. `stack` holds `appearance`."""
    liver = main_parts(prior > prior.max() / 2, [0, -1])
    core = liver & (near >= 0.85 * near.max(where=liver, initial=0))
    yield "prior", 128 + 20 * np.log((prior + 0.002) / (1.002 - prior))
    yield "near", 255 * near
    wide = blurred(prior, 4)
    yield "wide", 255 * np.sqrt(wide)
    ones = np.ones_like(hu)
    depth = path_cost(~liver, ones) - path_cost(liver, ones)
    yield "depth", 128 + 4 * depth
    yield "enclosure", 85 * (_between(near, 0) + _between(near, 1) + _between(near, 2))

    low, level, high = np.percentile(hu[core], [25, 50, 75]).tolist() if core.any() else (0, 0, 0)
    relative = hu - level
    soft = blurred(relative, 0.8)
    yield "relative", 128 + relative
    yield "relative_soft", 128 + 2 * soft
    trusted = prior * prior * (np.abs(soft) < 40)
    local = blurred(trusted * relative, 4) / (blurred(trusted, 4) + 0.01)
    yield "relative_local", 128 + 2 * (soft - local)
    likeness = _likeness(stack[0], prior, wide)
    yield "likeness", 255 * likeness
    yield "likeness_soft", 255 * blurred(likeness, 1.2)

    unlike = np.maximum(np.abs(relative - local) - (high - low) / 2, 0.5)
    yield "unlike_path", 36 * np.log1p(path_cost(core, unlike))
    edges = np.square(np.square(stack[3] * np.float32(1 / 80))) + 0.05
    inward, outward = (np.log1p(path_cost(ends, edges)) for ends in (near < 0.1, core))
    yield "edge_path", 40 * outward
    yield "edge_balance", 128 + 30 * (inward - outward)
    # A leak soon has a core of its own, but it is seldom as thick as the liver.
    deep = depth >= 0.6 * depth.max()
    yield "deep_unlike_path", 36 * np.log1p(path_cost(deep, unlike - 0.4))
    yield "deep_edge_path", 40 * np.log1p(path_cost(deep, edges))


def _between(liver: Array, axis: int) -> Array:
    """How surely there is liver on both sides along `axis`, as there is around a tumour."""
    ahead = np.flip(np.maximum.accumulate(np.flip(liver, axis), axis), axis)
    return np.minimum(np.maximum.accumulate(liver, axis), ahead)


def _likeness(codes: Array, prior: Array, wide: Array) -> Array:
    """The liver's share of each grey value in this scan, against the tissue around it."""
    some = (slice(None, None, 2),) * 3
    inside, outside = (
        np.convolve(np.bincount(codes[some].ravel(), weights.ravel(), 256), np.hanning(9), "same")
        for weights in (prior[some] ** 2, (1 - prior[some]) * wide[some])
    )
    inside, outside = (counts / (counts.sum() + 1e-6) for counts in (inside, outside))
    return (inside / (inside + outside + 1e-4)).astype(np.float32)[codes]


def position(atlas: Volume, image: Volume) -> Named:
    """The atlas's probability on the grid of `image`, and each voxel's place in the atlas."""
    yield "atlas", 255 * np.sqrt(resample(atlas, image.grid).array)
    start = atlas.grid.to_indices(image.affine[:3, 3])
    steps = image.spacing_mm / atlas.spacing_mm
    for axis, at in enumerate(np.indices(image.shape, sparse=True)):
        yield ATLAS[1 + axis], (start[axis] + steps[axis] * at) * 255 / atlas.shape[axis]


def store(stack: Array, channels: Named) -> None:
    """Put each of `channels` in its place in the uint8 `stack`."""
    for name, values in channels:
        stack[CHANNELS.index(name)] = values.clip(0, 255).astype(np.uint8)
