import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import random_walker

from hepar.methods.context.settings import Settings
from hepar.methods.context.walk import seeds_from, walk
from hepar.volume import Volume


def test_without_the_prior_it_is_scikit_images_walk():
    rng = np.random.default_rng(0)
    prior = ndimage.gaussian_filter(np.pad(np.ones((8, 9, 10), np.float32), 4), 1.5)
    hu = 100 * (prior > 0.4) + rng.normal(0, 15, prior.shape)
    seeds = seeds_from(prior, 0.05)
    found = walk(Volume(hu, np.eye(4)), prior, seeds, Settings(alpha=0, beta=60))
    beta = 60 * 10 * (hu / 400).std()  # scikit-image divides its own by ten spreads.
    expected = random_walker(hu / 400, seeds % 3, beta, mode="bf", return_full_prob=True)[0]
    assert 0.2 < np.mean(seeds == 0) < 0.8
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_a_chain_divides_like_resistors_with_the_weights_of_the_paper(alpha):
    hu, prior = np.array([100.0, 90, 20, 10, -50]), np.float32([1, 0.8, 0.7, 0.3, 0])
    weights = np.exp(-20 * ((1 - alpha) * np.diff(hu / 400) ** 2 + alpha * np.diff(prior) ** 2))
    expected = 1 - np.cumsum([0, *1 / weights]) / np.sum(1 / weights)
    image, prior = Volume(hu[None, None], np.eye(4)), prior[None, None]
    found = walk(image, prior, seeds_from(prior, 0.1), Settings(alpha=alpha, beta=20))
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-4)


def test_the_nearer_seed_pulls_harder():
    seeds = np.int8([[[0, 1], [-1, -1]]])
    image = Volume(np.zeros(seeds.shape), np.diag([1, 2, 1, 1]))
    assert walk(image, image.array, seeds, Settings())[0, 0, 0] == pytest.approx(0.8)


@pytest.mark.parametrize("value", [0, 0.6, 1])
def test_a_map_with_no_band_or_no_seed_stays(value):
    prior = np.full((3, 3, 3), value, np.float32)
    found = walk(Volume(prior, np.eye(4)), prior, seeds_from(prior, 0.1), Settings())
    np.testing.assert_array_equal(found, prior)
