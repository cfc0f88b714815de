import numpy as np
import pytest

from hepar.methods.fcn_crf import crf
from hepar.methods.fcn_crf.settings import Settings
from hepar.volume import Volume


def brute_force(probability, hu, spacing_mm, settings):
    """Mean field as textbooks give it: a matrix of all pairs, two labels and Potts costs."""
    across, within = settings.crf_reach_mm

    def kernel(steps_mm, width_mm):
        z, y, x = np.moveaxis(steps_mm, -1, 0)
        reached = (z / max(across, 1e-9)) ** 2 + (y**2 + x**2) / within**2 <= 1
        squares = z**2 + y**2 + x**2
        return np.exp(-squares / (2 * width_mm**2)) * reached * (squares > 0)

    points = np.indices(hu.shape).reshape(3, -1).T * spacing_mm
    lattice = (np.indices((21, 21, 21)).reshape(3, -1).T - 10) * spacing_mm
    appearance, smoothness = (
        kernel(points[:, None] - points, mm) / kernel(lattice, mm).sum()
        for mm in (settings.appearance_mm, settings.smoothness_mm)
    )
    contrast = np.subtract.outer(hu.ravel(), hu.ravel())
    appearance *= np.exp(-(contrast**2) / (2 * settings.appearance_hu**2))
    pairs = settings.appearance_weight * appearance + settings.smoothness_weight * smoothness
    belief = prior = np.column_stack([1 - probability.ravel(), probability.ravel()]).astype(float)
    evidence = prior.min(axis=1) <= crf.SURE
    for _ in range(settings.crf_iterations):
        belief = prior * np.exp(-pairs @ belief @ (1 - np.eye(2)))
        belief /= belief.sum(axis=1, keepdims=True)
        belief[evidence] = prior[evidence]
    return belief[:, 1].reshape(hu.shape)


def refined(probability, hu, spacing_mm, settings):
    image = Volume(hu.astype(np.float32), np.diag([*spacing_mm, 1]))
    return crf.mean_field(probability.astype(np.float32), image, settings)


@pytest.mark.parametrize(
    ("spacing_mm", "changes"),
    [
        ((2.5, 2, 2), {}),
        ((5, 1.5, 2.2), {"appearance_weight": 9, "appearance_hu": 8, "crf_iterations": 3}),
        ((2.5, 2, 2), {"crf_reach_mm": (0, 9)}),
        ((4, 3, 3), {"crf_reach_mm": (39, 31), "appearance_hu": 40}),  # Every pair is coupled.
    ],
)
def test_agrees_with_a_brute_force_mean_field(spacing_mm, changes):
    rng = np.random.default_rng(0)
    hu = rng.normal(80, 25, (5, 7, 8))
    probability = rng.random(hu.shape).astype(np.float32)
    probability[0, :3], probability[3, 4:, 5:] = 0, 1
    settings = Settings(**changes)
    expected = brute_force(probability, hu, np.array(spacing_mm), settings)
    assert np.abs(expected - probability).max() > 0.1
    assert np.allclose(refined(probability, hu, spacing_mm, settings), expected, atol=1e-4)


def test_the_appearance_kernel_moves_an_outline_onto_the_edge():
    x = np.broadcast_to(np.arange(40), (9, 20, 40))
    hu, late = np.where(x < 20, 110, 30), 1 / (1 + np.exp((x - 20.7) / 2))
    widths = [
        np.sum(refined(late, hu, (2.5, 2, 2), Settings(appearance_weight=weight))[4, 10] > 0.5)
        for weight in (0, 8)
    ]
    assert widths == [21, 20]


@pytest.mark.parametrize(
    "changes",
    [
        {"crf_iterations": 0},
        {"crf_reach_mm": (0, 0)},
        {"appearance_weight": 0, "smoothness_weight": 0},
    ],
)
def test_a_field_that_is_turned_off_changes_nothing(changes):
    hu, probability = np.random.default_rng(0).random((2, 4, 5, 6))
    assert np.allclose(refined(probability, hu, (3, 2, 2), Settings(**changes)), probability)
