import numpy as np
from scipy.special import expit

from hepar.methods.context.trees import Trees
from hepar.training.context.adaboost import Booster


def noisy_rule(count, seed=0):
    """Codes, labels, and the true chance of each label, which depends on features 1 and 3."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 256, (5, count), np.uint8)
    chance = expit((codes[1] - 100.0) / 60 + 1.5 * (codes[3] > 200) - 1)
    return codes, rng.random(count) < chance, chance


def test_trees_vote_as_a_plain_descent_does_and_give_the_papers_probability():
    rng = np.random.default_rng(0)
    codes = noisy_rule(50)[0]
    tests = rng.integers(0, 5, (7, 8), np.uint16), rng.integers(0, 256, (7, 8), np.uint8)
    trees = Trees(*tests, rng.normal(size=(7, 8)).astype(np.float32))

    def vote(sample, features, thresholds, votes, node=1):
        while node < 8:
            node = 2 * node + int(sample[features[node]] > thresholds[node])
        return votes[node - 8]

    h = np.array([sum(vote(x, *tree) for tree in zip(*trees, strict=True)) for x in codes.T])
    expected = np.exp(h) / (np.exp(h) + np.exp(-h))
    np.testing.assert_allclose(trees.probability(codes), expected, atol=1e-6)


def test_stumps_are_those_of_gentle_adaboost_by_exhaustive_search():
    codes, liver, _ = noisy_rule(400)
    y, h = 2.0 * liver - 1, np.zeros(400)
    sides = (codes[:, None] > np.arange(255)[:, None]).reshape(-1, 400)
    sides = sides[(sides.sum(axis=1) > 0) & (sides.sum(axis=1) < 400)]
    for _ in range(3):
        w = np.exp(-y * h)
        fits = sum(s * (s @ (w * y) / (s @ w))[:, None] for s in (sides, ~sides))
        h += fits[((y - fits) ** 2 @ w).argmin()]
    booster = Booster(depth=1, rate=1, draws=400_000, feature_share=1)
    trees, _ = booster.fit(codes, liver, 3, np.random.default_rng(0))
    np.testing.assert_allclose(trees.score(codes), h, atol=0.01)


def test_the_probability_is_calibrated_and_the_gains_name_the_features_that_matter():
    booster = Booster(depth=2, rate=0.3, feature_share=1)
    trees, gains = booster.fit(*noisy_rule(40_000)[:2], 40, np.random.default_rng(0))
    codes, _, chance = noisy_rule(2000, seed=1)
    assert np.abs(trees.probability(codes) - chance).mean() < 0.025
    assert set(np.argsort(gains)[-2:]) == {1, 3}


def test_threads_change_nothing_and_a_deadline_leaves_one_tree():
    data = noisy_rule(500)[:2]
    one, three = (Booster(3, 0.3, n).fit(*data, 4, np.random.default_rng(0))[0] for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    assert len(Booster(3, 0.3).fit(*data, 99, np.random.default_rng(0), deadline=0)[0].votes) == 1
