import numpy as np
import pytest

from hepar.errors import InputError
from hepar.io.labels import liver_mask
from hepar.volume import Volume


def liver(values, labels=None):
    mask = liver_mask(Volume(np.reshape(values, (1, 1, -1)), np.eye(4)), labels)
    assert mask.dtype == np.uint8
    return mask.array.ravel().tolist()


@pytest.mark.parametrize(
    "values", [[0, 1, 2], [0, 255, 255], [0, 0.9999, 2.0001], [np.nan, 1, 1], [False, True, True]]
)
def test_liver_and_tumour_or_the_only_value(values):
    assert liver(values) == [0, 1, 1]


def test_more_values_need_labels():
    with pytest.raises(InputError, match=r"\(1, 5, 6\).*--labels"):
        liver([0, 1, 5, 6])
    assert liver([0, 1, 5, 6], [5, 6]) == [0, 0, 1, 1]


def test_a_probability_map_is_no_mask():
    with pytest.raises(InputError, match="values besides 0"):
        liver([0, 0.2, 0.9, 1])
