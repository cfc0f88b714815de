import numpy as np
import pytest
from scipy import ndimage

from hepar.methods.components import Components


@pytest.mark.parametrize("seed", range(60))
def test_the_parts_are_scipys(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.integers(1, 14, 3)) < rng.choice([0, 0.2, 0.35, 0.6, 1])
    mask = mask.transpose(rng.permutation(3))[:: rng.choice([-1, 1])]
    labels, count = ndimage.label(mask)
    parts = Components(mask)
    assert np.array_equal(parts.sizes, np.bincount(labels.ravel())[1:])
    kept = rng.random(count) < 0.5
    assert np.array_equal(parts.mask(kept), np.append(False, kept)[labels])
    values = rng.random(mask.shape)
    assert np.allclose(parts.means(values), [values[labels == n + 1].mean() for n in range(count)])
    for end in (0, -1):
        assert np.array_equal(parts.in_slice(end) + 1, np.unique(labels[end][mask[end]]))


def test_a_long_winding_part_is_one():
    mask = np.zeros((1, 401, 401), bool)
    mask[0, :, ::2] = mask[0, 0, 1::4] = mask[0, -1, 3::4] = True
    assert Components(mask).sizes.tolist() == [mask.sum()]
