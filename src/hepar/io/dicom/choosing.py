"""Which volume of an exam is the best for the liver."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from hepar.io.dicom.geometry import plane_axes
from hepar.io.dicom.grouping import Stack

_LIVER_LENGTH_MM = 120
_THICK_MM = 5.1


def _words(pattern: str) -> re.Pattern[str]:
    """Matches from the start of a word. Digits and underscores part words too."""
    return re.compile(rf"(?<![a-z])(?:{pattern})", re.IGNORECASE)


_END = "(?![a-z])"
_ABDOMEN = _words(rf"abd|liver|leber|hepat|foie|body|(?:cap|tap){_END}|chestabd")
_ELSEWHERE = _words(
    rf"head|brain|skull|neck|chest|thora|lung|heart|cardi|pelvis|spine|extrem|knee|(?:leg|arm){_END}"
)
_PLAIN = _words(
    rf"plain|nativ|unenh|non.?(?:con|enh)|no.?con|without|pre.?con|(?:pre|w/?o|nc|vnc){_END}"
)
_PORTAL = _words(rf"port|veno|venö|vein|(?:pv|pvp|ven){_END}")
_EARLY_OR_LATE = _words(rf"arter|delay|equil|excret|(?:art|late){_END}")
_CONTRAST = _words(rf"contrast|post|(?:ce|km){_END}")
_SHARP = _words(r"lung|bone|sharp|edge|(?:b[a-z]?|i)[6-9]\d")
_PROJECTION = _words(r"mip|minip|maximum|minimum|projection")


def best_for_liver(stacks: Sequence[Stack]) -> Stack:
    """The volume that wins the first test on which the volumes differ."""
    return max(stacks, key=lambda stack: _merits(stack, stacks))


def _merits(stack: Stack, exam: Sequence[Stack]) -> tuple[Any, ...]:
    # Damage is not a test: the best volume is refused, and never quietly swapped for a worse one.
    traits, grid = stack.traits, stack.layout.grid
    length_mm = float(np.ptp(grid.corners_mm[:, 2]))
    step_mm = round(float(grid.spacing_mm[2]), 1)
    return (
        not (stack.unfit or stack.layout.problem),
        not _PROJECTION.search(" ".join((traits.description, *traits.image_type))),
        not _is_elsewhere(stack),
        length_mm >= _LIVER_LENGTH_MM,
        abs(plane_axes(traits)[2, 2]) > 0.8,
        step_mm <= _THICK_MM,
        _enhancement(stack),
        not _SHARP.search(f"{traits.kernel} {traits.description}"),
        "DERIVED" not in traits.image_type,
        _is_second_pass(stack, exam),
        -max(step_mm, 1.0),
        round(length_mm),
        -stack.series,
    )


def _is_elsewhere(stack: Stack) -> bool:
    for text in (stack.traits.description, stack.traits.body_part):
        if _ABDOMEN.search(text):
            return False
        if _ELSEWHERE.search(text):
            return True
    return False


def _enhancement(stack: Stack) -> int:
    """Higher where the liver stands out more from its neighbours."""
    text = stack.traits.description
    if _PORTAL.search(text):
        return 4
    if _PLAIN.search(text):
        return 0
    if _EARLY_OR_LATE.search(text):
        return 2
    return 3 if stack.traits.contrast or _CONTRAST.search(text) else 1


def _is_second_pass(stack: Stack, exam: Sequence[Stack]) -> bool:
    """A liver protocol scans the arterial phase first and the portal phase second."""
    series = stack.traits.series_uid, stack.traits.contrast
    phases = [
        other.phase for other in exam if (other.traits.series_uid, other.traits.contrast) == series
    ]
    return not stack.phase or stack.phase == sorted(phases)[:2][-1]
