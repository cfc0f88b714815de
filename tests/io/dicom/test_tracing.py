import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import points_in_poly

from hepar.io.dicom.filling import fill
from hepar.io.dicom.tracing import trace


@st.composite
def images(draw):
    shape = draw(st.tuples(st.integers(1, 24), st.integers(1, 24)))
    return np.random.default_rng(draw(st.integers(0, 9999))).random(shape) < draw(st.floats(0, 1))


@settings(max_examples=150)
@given(images())
def test_each_island_is_one_polygon_around_exactly_its_pixels(image):
    polygons = trace(image)
    islands, count = ndimage.label(image)
    centres = np.indices(image.shape).reshape(2, -1).T
    assert len(polygons) == count
    for number, polygon in enumerate(polygons, 1):
        assert len(polygon) >= 3
        assert (polygon != np.roll(polygon, 1, axis=0)).any(axis=1).all()
        inside = points_in_poly(centres, polygon).reshape(image.shape)
        assert np.array_equal(inside, islands == number)


@given(images(), st.booleans())
def test_filling_undoes_tracing_after_rounding(image, exclusive):
    rounded = [np.round(polygon * 0.683 + 17.1234, 3) for polygon in trace(image)]
    polygons = [(polygon - 17.1234) / 0.683 for polygon in rounded]
    assert np.array_equal(fill(polygons, image.shape, exclusive), image)


def test_a_polygon_has_the_area_of_its_pixels():
    radius = np.hypot(*(np.indices((120, 120)) - 60.3))
    ring = (radius < 55) & (radius > 20)
    ((rows, columns),) = [polygon.T for polygon in trace(ring)]
    area = abs(rows @ np.roll(columns, 1) - columns @ np.roll(rows, 1)) / 2
    assert abs(area - ring.sum()) <= 0.5
