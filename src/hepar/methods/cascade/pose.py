"""Turning a scan to lie as its anatomy says, where its header says otherwise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hepar.methods.parts import liver_ml
from hepar.volume import Array, Volume, nearest_axes

_EVIDENCE = 0.7
"""How much better than the header's a pose must fit. A sure mirroring fits better by 2."""
_MIN_AXIAL = 0.75
# A model that never trained on swaps calls any view axial. These two keep it to the header's.
_MIN_AXIAL_GAIN = 0.4
_MIN_VOLUME_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Sighting:
    """The coarse network's liver in one view of a scan."""

    scan: Volume
    probability: Volume
    liver_hu: float
    """The liver's median."""
    pose: Array
    """The turn from the view's axes to the body's."""
    contested: bool = False
    """Whether another large part passed for liver too."""

    @property
    def axial(self) -> float:
        """About 1 if the view's first axis runs along the body, either way, and 0 if across it."""
        return abs(float(self.pose[0, 0]))

    @property
    def volume_ml(self) -> float:
        return liver_ml(self.probability)


def along_the_body(first: Sighting, locate: Callable[[Volume], Sighting | None]) -> Sighting:
    """`first`, or the sighting with another axis in the first place if that one runs head to foot.

    The network can tell that a view lies across the body, but not which way, so both are tried.
    """
    if first.axial >= _MIN_AXIAL:
        return first
    others = (locate(first.scan.reordered(axes, (False,) * 3)) for axes in ((1, 0, 2), (2, 1, 0)))
    least_ml = _MIN_VOLUME_SHARE * first.volume_ml
    least_axial = max(_MIN_AXIAL, first.axial + _MIN_AXIAL_GAIN)
    fitting = (s for s in others if s and s.axial >= least_axial and s.volume_ml >= least_ml)
    return max(fitting, key=lambda seen: seen.axial, default=first)


def turned_to_pose(seen: Sighting) -> Volume | None:
    """The scan mirrored or turned, if that fits the pose clearly better than its view does."""
    axes, flips = nearest_axes(seen.pose.T)
    gain = np.abs(seen.pose[range(3), axes]).sum() - np.trace(seen.pose)
    return seen.scan.reordered(axes, flips) if gain > _EVIDENCE else None
