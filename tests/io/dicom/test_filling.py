import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import points_in_poly

from hepar.io.dicom.filling import fill

SHAPE = (20, 20)


def square(start, stop):
    return np.array([(start, start), (start, stop), (stop, stop), (stop, start)]) - 0.5


def block(start, stop):
    image = np.zeros(SHAPE, bool)
    image[start:stop, start:stop] = True
    return image


@given(st.integers(0, 9999), st.integers(3, 12))
def test_any_polygon_fills_as_a_point_test_says_even_beyond_the_image(seed, corners):
    polygon = np.random.default_rng(seed).uniform(-8, 28, (corners, 2))
    expected = points_in_poly(np.indices(SHAPE).reshape(2, -1).T, polygon).reshape(SHAPE)
    assert np.array_equal(fill([polygon], SHAPE), expected)


def test_nested_polygons_alternate_in_any_order():
    nested = [square(8, 10), square(1, 18), square(5, 13)[::-1]]
    assert np.array_equal(fill(nested, SHAPE), block(1, 18) ^ block(5, 13) ^ block(8, 10))


def test_overlaps_unite_unless_exclusive():
    pair = [square(1, 10), square(6, 15)]
    assert np.array_equal(fill(pair, SHAPE), block(1, 10) | block(6, 15))
    assert np.array_equal(fill(pair, SHAPE, exclusive=True), block(1, 10) ^ block(6, 15))


def test_a_repeated_polygon_is_not_a_hole():
    assert np.array_equal(fill([square(1, 10), square(1, 10)], SHAPE), block(1, 10))


def test_a_polygon_off_the_image_fills_nothing():
    assert not fill([square(30, 40), square(-9, -3)], SHAPE).any()
