"""Changes to how bright each tissue is."""

import numpy as np
import torch
from numpy.random import Generator

from hepar.resample import Window
from hepar.training.augment.acquisition import (
    add_noise,
)
from hepar.training.augment.fields import (
    liver_level,
    lowered_resolution,
    smooth_noise,
)
from hepar.training.patches import Patch

_KNOTS_HU = np.array([-100.0, 0, 45, 100, 160, 240])


def vary_other_organs(patch: Patch, rng: Generator) -> None:
    """Brighten and darken soft tissue by region, as perfusion and stomach contents do."""
    field = smooth_noise(patch.hu, patch.spacing_mm, rng.uniform(40, 90), rng)
    soft = (patch.hu / 50).clamp(0, 1)
    patch.hu += rng.uniform(5, 25) * field * soft * (1 - rng.uniform(0.3, 1) * patch.liver)


def vary_tissues(patch: Patch, window: Window, rng: Generator) -> None:
    """Shift each band of values on its own, and smooth or sharpen, as kernels and voltages do."""
    smooth = patch.hu
    for axis in range(3):
        smooth = lowered_resolution(smooth, axis, rng.uniform(1.5, 3.5), rng.random())
    levels = np.arange(window[1] - window[0] + 1)
    knots = np.cumsum(rng.uniform(15, 60, len(levels) // 15 + 4)) - 40
    shifts = np.interp(levels, knots, rng.normal(0, rng.uniform(4, 16), len(knots)))
    table = patch.hu.new_tensor(shifts * np.minimum(levels / 60, 1))  # Air stays air.
    shift = table[(smooth - window[0]).clamp(0, len(table) - 1).long()]
    patch.hu = patch.hu + shift + rng.uniform(-0.6, 1) * (patch.hu - smooth)


def change_contrast_phase(patch: Patch, window: Window, rng: Generator) -> None:
    """Map the values by a rising curve. Enhancement is whatever lies above muscle."""
    plain = rng.random() < 0.3
    gain = rng.uniform(0.12, 0.5) if plain else rng.uniform(0.6, 1.5)
    slopes = np.array([1, 1, gain, gain, gain]) * np.exp(rng.normal(0, 0.15, 5))
    knots = [window[0], *(k for k in _KNOTS_HU if window[0] < k < window[1]), window[1]]
    values = np.concatenate([[0], np.cumsum(slopes * np.diff(_KNOTS_HU))])
    values = np.interp(knots, _KNOTS_HU, values - values[1] + rng.normal(0, 8))
    values[0] = window[0]
    if rng.random() < 0.7:  # Bone stays bright in any phase.
        knots.insert(-1, (knots[-1] + knots[-2]) / 2)
        values = np.append(values[:-1], [values[-2:].mean(), max(values[-1], window[1])])
    levels = np.interp(np.arange(window[0], window[1] + 0.5, 0.25), knots, values)
    table = torch.tensor(levels, dtype=torch.float32, device=patch.hu.device)
    patch.hu = table[((patch.hu - window[0]) * 4).clamp(0, len(table) - 1).long()]
    if plain:  # Flattening the curve took the noise with it.
        add_noise(patch, window, rng)


def shift_liver(patch: Patch, rng: Generator) -> None:
    """A fatty or an iron-laden liver."""
    shift = max(rng.uniform(-70, 50), -15 - liver_level(patch))
    patch.hu += shift * patch.liver * ((patch.hu + 40) / 60).clamp(0, 1)
