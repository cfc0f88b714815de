from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import measure, segmentation

from hepar.methods.sbbs import slic
from hepar.methods.sbbs.analysis import knee, mean_variance, variance_curve
from hepar.methods.sbbs.preprocess import preprocessed
from hepar.methods.sbbs.settings import Settings
from hepar.resample import resample, respaced

shapes = st.tuples(st.integers(1, 9), st.integers(1, 14), st.integers(1, 20))


def k_means(image, step, compactness):
    """SLIC's iterations from their definition, over a table of all voxels and all seeds."""
    voxels = np.indices(image.shape).reshape(3, -1).T
    points = np.column_stack([voxels / step, image.ravel() / compactness])
    cells, labels = np.unique(voxels // step, axis=0, return_inverse=True)
    far = np.abs(voxels[:, None] // step - cells).max(axis=2) > 1
    seeds = np.zeros((len(cells), 4))
    for _ in range(slic.ITERATIONS):
        for label in np.unique(labels):
            seeds[label] = points[labels == label].mean(axis=0)
        labels = np.where(far, np.inf, ((points[:, None] - seeds) ** 2).sum(axis=2)).argmin(axis=1)
    return labels.reshape(image.shape)


@given(shapes, st.integers(2, 5), st.integers(0, 99))
def test_clusters_as_the_definition_does(shape, step, seed):
    image = np.random.default_rng(seed).random(shape, np.float32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slic, "_connect", lambda *_: None)
        found = slic.supervoxels(image, step, 0.4)
    assert np.array_equal(found.labels, k_means(image, step, 0.4))


@given(
    shapes, st.integers(1, 5), st.integers(0, 99), st.sampled_from(["superpixels", "supervoxels"])
)
def test_each_is_one_piece_and_its_table_is_true(shape, step, seed, kind):
    image = np.random.default_rng(seed).random(shape, np.float32)
    found = getattr(slic, kind)(image, step, 0.05, threads=2)
    used = np.flatnonzero(found.sizes)
    assert len(found.sizes) == np.prod(found.lattice)
    assert measure.label(found.labels + 1, connectivity=1).max() == len(used)
    assert np.array_equal(
        found.sizes, np.bincount(found.labels.ravel(), minlength=len(found.sizes))
    )
    centroids = ndimage.center_of_mass(np.ones(shape), found.labels, used)
    assert np.allclose(found.centroids[used], centroids, atol=1e-4)
    assert np.allclose(found.means[used], ndimage.mean(image, found.labels, used), atol=1e-5)
    assert np.allclose(found.mean_of(image**2)[used], ndimage.mean(image**2, found.labels, used))
    assert np.array_equal(found.labels, getattr(slic, kind)(image, step, 0.05).labels)


def test_a_stray_piece_joins_its_most_similar_neighbour():
    labels = np.array([[[0, 0, 0, 1, 1, 0, 2, 2]]], np.int32)
    slic._connect(np.array([[[0, 0, 0, 1, 1, 4, 5, 5]]], np.float32), labels, 3)
    assert labels.ravel().tolist() == [0, 0, 0, 1, 1, 2, 2, 2]


def test_follows_the_liver_as_well_as_scikit_image(abdomen):
    scan, mask = (volume.upright() for volume in abdomen)
    grid = respaced(scan.grid, 1)
    row = resample(mask, respaced(scan.grid, (1, 9, 9))).array.sum(axis=(1, 2)).argmax()
    grid = grid.cropped(np.s_[row : row + 1, :, :])
    image, liver = preprocessed(scan, grid, Settings()), resample(mask, grid).array > 0.5
    ours = slic.superpixels(image, slic.step_for(2000, image.shape), 0.1)
    theirs = segmentation.slic(image[0], 2000, 0.1, channel_axis=None, start_label=0)[None]

    def missed(labels):
        shares = ndimage.mean(liver, labels, np.arange(labels.max() + 1))
        return np.count_nonzero((shares > 0.5)[labels] != liver) / liver.sum()

    assert 1700 < len(ours.sizes) < 2300
    assert missed(ours.labels) < 1.2 * missed(theirs) < 0.05
    spreads = ndimage.variance(image, ours.labels, np.flatnonzero(ours.sizes))
    assert mean_variance(image, ours) == pytest.approx(spreads.mean(), rel=1e-3)


def test_variance_falls_with_the_count(abdomen):
    curve = variance_curve(abdomen[0], [100, 500, 2000, 8000])
    assert curve == sorted(curve, reverse=True) and curve[0] > 1.5 * curve[-1] > 10


@pytest.mark.parametrize(("corner", "scale"), list(product((500, 2000), (1, 1000))))
def test_the_knee_of_two_lines_is_their_corner(corner, scale):
    counts = [100, 500, 1000, 2000, 5000]
    assert knee(counts, scale * np.interp(counts, (100, corner, 5000), (9, 2, 1))) == corner
