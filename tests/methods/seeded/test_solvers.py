"""Each solver on a scene whose answer is known."""

from itertools import product

import numpy as np
import pytest
from support.geometry import dice

from hepar.methods.chan_vese.method import ChanVese
from hepar.methods.graph_cut.method import GraphCut
from hepar.methods.level_set.method import LevelSet
from hepar.methods.seeded.scene import OUT_OF_REACH, Scene
from hepar.volume import Grid

RADIUS = np.linalg.norm(np.indices((33, 33, 33)) - 16, axis=0)


def scene_of(likeness, seed, hu=None, core=None):
    hu = np.zeros(seed.shape) if hu is None else hu
    core = np.zeros_like(seed) if core is None else core
    return Scene(Grid(seed.shape, np.eye(4)), hu, seed, core, likeness.astype(np.float32))


@pytest.mark.parametrize(
    "solver",
    [ChanVese(0.15, 1, iterations=200), LevelSet(0.5, iterations=300), GraphCut(contrast=0.2)],
)
@pytest.mark.parametrize("start", [8, 14])
def test_a_noisy_ball_is_found_from_within_and_from_without(solver, start):
    ball = RADIUS <= 11
    noise = np.random.default_rng(0).normal(0, 0.5, ball.shape)
    likeness = np.clip(ball - 0.5 + noise, -1, 1)
    assert dice(likeness > 0, ball) < 0.7 and dice(start >= RADIUS, ball) < 0.7
    assert dice(solver.evolve(scene_of(likeness, start >= RADIUS)) > 0.5, ball) > 0.95


def test_chan_vese_needs_two_means_and_no_threshold():
    ball = RADIUS <= 11
    found = ChanVese().evolve(scene_of(0.2 + 0.3 * ball, RADIUS <= 9))
    assert dice(found, ball) > 0.98


def test_the_front_rests_where_curvature_balances_the_speed():
    # A sphere rests where (12 - r) / 8 = weight * 2 / r: at 10 for 1.25, and nowhere for 2.5.
    scene = scene_of(np.clip((12 - RADIUS) / 8, -1, 1), RADIUS <= 7)
    volume = LevelSet(curvature=1.25, iterations=300).evolve(scene).sum()
    assert (3 * volume / 4 / np.pi) ** (1 / 3) == pytest.approx(10, abs=0.4)
    assert LevelSet(curvature=2.5, iterations=300).evolve(scene).sum() < 2


@pytest.mark.parametrize("seed", range(6))
def test_no_labelling_costs_less_than_the_cut(seed):
    rng = np.random.default_rng(seed)
    shape = (2, 2, 3)
    likeness, hu = rng.uniform(-1, 1, shape), rng.normal(0, 20, shape)
    core = np.arange(12).reshape(shape) == 0
    likeness[-1, -1, -1] = OUT_OF_REACH

    def cost(liver):
        total = np.abs(likeness)[liver != (likeness > 0)].sum()
        for axis in range(3):
            weights = 0.1 + 0.4 * np.exp(-(np.diff(hu, axis=axis) ** 2) / (2 * 15**2))
            total += weights[np.diff(liver, axis=axis)].sum()
        return total

    found = GraphCut(0.1, 0.4, 15).evolve(scene_of(likeness, core, hu, core))
    allowed = (
        np.reshape([True, *free, False], shape) for free in product([True, False], repeat=10)
    )
    assert found[0, 0, 0] and not found[-1, -1, -1]
    assert cost(found) == pytest.approx(min(map(cost, allowed)), abs=0.03)
