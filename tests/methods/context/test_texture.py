import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import graycomatrix, graycoprops

from hepar.methods.context.texture import DIRECTIONS, FEATURES, Texture

IN_SKIMAGE = {
    "energy": "ASM",
    "contrast": "contrast",
    "correlation": "correlation",
    "homogeneity": "homogeneity",
    "entropy": "entropy",
    "dissimilarity": "dissimilarity",
    "variance": "variance",
    "sum_mean": "mean",
}


def by_definition(patch, rows, columns, levels):
    step = [np.hypot(rows, columns)], [np.arctan2(rows, columns)]
    matrix = graycomatrix(patch, *step, levels, symmetric=True, normed=True)
    values = {name: graycoprops(matrix, theirs).item() for name, theirs in IN_SKIMAGE.items()}
    p, (i, j) = matrix[..., 0, 0], np.indices((levels, levels))
    centred = i + j - (p * i).sum() - (p * j).sum()
    values["autocorrelation"] = (p * i * j).sum()
    values["cluster_shade"] = (p * centred**3).sum()
    values["cluster_tendency"] = (p * centred**2).sum()
    values["maximum_probability"] = p.max()
    return [values[name] for name in FEATURES]


@given(
    st.integers(0, 2**16),
    st.sampled_from(DIRECTIONS),
    st.sampled_from([1, 2]),
    st.sampled_from([3, 5, 7]),
    st.sampled_from([2, 8, 32]),
)
def test_all_twelve_features_agree_with_scikit_image(seed, direction, distance, patch, levels):
    rng = np.random.default_rng(seed)
    grey = rng.integers(0, levels, (2, 4, 6), np.uint8)
    grey[1, :3, :4] = 1  # A flat patch has no variance to divide by.
    points = np.array(np.nonzero(rng.random(grey.shape) < 0.7))  # Runs, gaps and edges.
    rows, columns = distance * np.array(direction)
    padded = np.pad(grey, [(0, 0), *[(patch // 2,) * 2] * 2], "edge")
    expected = [
        by_definition(padded[z, y : y + patch, x : x + patch], rows, columns, levels)
        for z, y, x in points.T
    ]
    found = Texture(grey, levels, patch).features(points, rows, columns)
    np.testing.assert_allclose(found.T, expected, rtol=1e-5, atol=1e-5)


def test_sliding_changes_no_bit():
    grey = np.random.default_rng(0).integers(0, 32, (1, 3, 500))
    texture, points = Texture(grey, 32, 5), np.indices(grey.shape).reshape(3, -1)
    afresh = texture.features(points[:, ::-1], 1, 1)[:, ::-1]
    np.testing.assert_array_equal(texture.features(points, 1, 1), afresh)


def test_a_pair_must_fit_the_patch():
    with pytest.raises(ValueError, match="fits the patch"):
        Texture(np.zeros((1, 9, 9)), 8, 3).features(np.zeros((3, 1), int), 0, 3)
