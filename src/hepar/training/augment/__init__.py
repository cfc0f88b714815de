"""Making a patch look like the scans that the training set lacks.

Each change works in Hounsfield units on a `Patch`, in place, and keeps its label true.
"""

from collections.abc import Callable

from numpy.random import Generator

from hepar.resample import Window
from hepar.training.augment.acquisition import (
    add_noise,
    blur_in_plane,
    cut_short,
    narrow_field_of_view,
    thicken_slices,
)
from hepar.training.augment.anatomy import add_ascites, add_neighbour, add_tumours, resect
from hepar.training.augment.contrast import change_contrast_phase, shift_liver, vary_other_organs
from hepar.training.patches import Patch


def augment(patch: Patch, window: Window, rng: Generator, thick: bool = False) -> None:
    """Apply each change with its own chance, and clip the result to `window`.

    A `thick` patch is sure to get slices of 5 mm or more.
    """
    slices_mm = (5, 11) if thick else (3, 6) if rng.random() < 0.75 else (6, 11)
    changes: tuple[tuple[float, Callable[[Patch, Generator], None]], ...] = (
        (0.30, vary_other_organs),
        (0.75, lambda patch, rng: change_contrast_phase(patch, window, rng)),
        (0.30, shift_liver),
        (0.45, add_tumours),
        (0.22, add_neighbour),
        (0.08, resect),
        (0.08, add_ascites),
        (0.20, blur_in_plane),
        (0.65, lambda patch, rng: add_noise(patch, window, rng)),
        (
            1 if thick else 0.30,
            lambda patch, rng: thicken_slices(patch, window, rng.uniform(*slices_mm), rng.random()),
        ),
        (0.05, narrow_field_of_view),
        (0.25, cut_short),
    )
    for chance, change in changes:
        if rng.random() < chance:
            change(patch, rng)
    patch.hu.clamp_(*window)
