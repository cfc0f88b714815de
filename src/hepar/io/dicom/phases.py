"""Telling apart the passes over one region that share a series."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from hepar.io.dicom.geometry import SAME_PLANE_MM, is_even, largest_gap_mm, plane_axes
from hepar.io.dicom.images import Image
from hepar.volume import Array

type Placed = tuple[float, Image]
"""An image with its distance along the normal in mm."""
type Run = list[Placed]
"""In rising order of distance."""

_MARKS: tuple[Callable[[Image], Any], ...] = (
    lambda image: (image.temporal_position, image.stack_id),
    lambda image: (image.traits.image_type, image.traits.kernel, image.traits.description),
    lambda image: image.traits.thickness_mm,
    lambda image: image.member.name if image.frame else "",
)


def grouped[T](items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items with equal keys, in the order of the keys."""
    groups: dict[Any, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [groups[name] for name in sorted(groups)]


def split_phases(images: list[Image]) -> list[list[Image]]:
    """Parallel images as volumes in the order of scanning, each rising along the normal."""
    offsets = np.array([image.position_lps for image in images]) @ plane_axes(images[0].traits)[2]
    run = sorted(zip(offsets.tolist(), images, strict=True), key=lambda placed: placed[0])
    acquisitions = grouped(run, lambda placed: placed[1].acquisition)
    if _repeats(run) or (not is_even(_offsets(run)) and _overlap(acquisitions)):
        return [[image for _, image in part] for part in _joined(map(_passes, acquisitions))]
    return [[image for _, image in run]]


def _offsets(run: Run) -> Array:
    return np.array([offset for offset, _ in run])


def _repeats(run: Run) -> int:
    return sum(b[0] - a[0] <= SAME_PLANE_MM for a, b in pairwise(run))


def _overlap(runs: list[Run]) -> bool:
    """Whether two runs cover the same stretch, each with an even step of its own."""
    whole = [run for run in runs if len(run) > 2 and is_even(_offsets(run))]
    return any(b[1][0] < a[-1][0] for a, b in pairwise(sorted(whole, key=lambda run: run[0][0])))


def _passes(run: Run) -> list[Run]:
    """Split one acquisition until no position repeats, or leave it whole if nothing does that."""
    repeats = _repeats(run)
    if not repeats:
        return [run]
    for mark in _MARKS:
        parts = _split_by(run, mark)
        if sum(map(_repeats, parts)) < repeats:
            return [found for part in parts for found in _passes(part)]
    for order in (lambda image: (image.instance, image.frame or 0), lambda image: image.time):
        if parts := _split_in_order(run, order):
            return parts
    parts = _split_by(run, lambda image: image.member.folder)
    return [run] if any(map(_repeats, parts)) else parts


def _split_by(run: Run, mark: Callable[[Image], Any]) -> list[Run]:
    return grouped(run, lambda placed: mark(placed[1]))


def _split_in_order(run: Run, order: Callable[[Image], Any]) -> list[Run]:
    """Passes from the order of the images, or none if that order is not one of scanning."""
    steps = _split_by(run, order)
    if any(map(_repeats, steps)):
        return []
    sequence = [placed for step in steps for placed in step]
    stays = [abs(b[0] - a[0]) <= SAME_PLANE_MM for a, b in pairwise(sequence)]
    passes = (_by_visit if sum(stays) == _repeats(run) else _by_sweep)(sequence, stays)
    mean_visits = len(run) / (len(run) - _repeats(run))
    if len(passes) > 2 * mean_visits + 1:
        return []
    return [sorted(part, key=lambda placed: placed[0]) for part in passes]


def _by_visit(sequence: list[Placed], stays: list[bool]) -> list[list[Placed]]:
    """The table stayed at each position: pass n is the nth image of each."""
    passes = defaultdict(list, {0: sequence[:1]})
    visit = 0
    for placed, stay in zip(sequence[1:], stays, strict=True):
        visit = visit + 1 if stay else 0
        passes[visit].append(placed)
    return list(passes.values())


def _by_sweep(sequence: list[Placed], stays: list[bool]) -> list[list[Placed]]:
    """A pass ends where the table stops or turns back."""
    passes = [sequence[:1]]
    for placed, stay in zip(sequence[1:], stays, strict=True):
        first, last = passes[-1][0][0], passes[-1][-1][0]
        if stay or (placed[0] - last) * (last - first) < 0:
            passes.append([])
        passes[-1].append(placed)
    return passes


def _joined(acquisitions: Iterable[list[Run]]) -> list[Run]:
    """Join each pass to the same pass of an earlier acquisition that it carries on from."""
    volumes: list[Run] = []
    latest: dict[int, int] = {}
    for passes in acquisitions:
        for number, run in enumerate(passes):
            whole = _continued(volumes[latest[number]], run) if number in latest else None
            if whole:
                volumes[latest[number]] = whole
            else:
                latest[number] = len(volumes)
                volumes.append(run)
    return volumes


def _continued(first: Run, second: Run) -> Run | None:
    """Both runs as one, if they lie end to end. They may share the plane where they meet."""
    low, high = sorted((first, second), key=lambda run: run[0][0])
    gap = high[0][0] - low[-1][0]
    if abs(gap) <= SAME_PLANE_MM:
        return low + high[1:] if min(len(low), len(high)) > 1 else None
    longer = max(low, high, key=len)
    step = (longer[-1][0] - longer[0][0]) / (len(longer) - 1) if len(longer) > 1 else gap
    return low + high if 0 < gap <= largest_gap_mm(step) else None
