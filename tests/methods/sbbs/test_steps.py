"""The steps around the network, each against an answer from elsewhere."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import morphology
from skimage.filters import rank

from hepar.errors import InputError
from hepar.methods.sbbs.analysis import patch_accuracy
from hepar.methods.sbbs.entropy import entropy
from hepar.methods.sbbs.maps import Maps
from hepar.methods.sbbs.morphology import closed, opened
from hepar.methods.sbbs.outline import smoothed, thresholded
from hepar.methods.sbbs.preprocess import axial_slice, body_grid, preprocessed
from hepar.methods.sbbs.regions import classes_of, salient
from hepar.methods.sbbs.settings import Settings
from hepar.methods.sbbs.slic import superpixels
from hepar.resample import respaced
from hepar.result import on_scan_grid
from hepar.volume import Volume

SQUARES = 1e6
"""A compactness that makes every superpixel a square."""


def test_preprocessing_agrees_with_itk():
    hu = np.random.default_rng(0).normal(0, 200, (7, 9, 11)).astype(np.float32)
    scan, settings = Volume(hu, np.diag([3, 2, 2, 1])), Settings(window_hu=(-200.0, 200.0))
    grid = respaced(scan.grid, 1)
    source = SimpleITK.GetImageFromArray(hu.clip(-200, 200))
    source.SetSpacing((2, 2, 3))
    origin = grid.affine[2::-1, 3].tolist()
    fine = SimpleITK.Resample(
        source, grid.shape[::-1], outputOrigin=origin, outputSpacing=(1, 1, 1)
    )
    expected = SimpleITK.GetArrayFromImage(fine)
    bell = np.exp(-(np.arange(-2, 3) ** 2) / (2 * 0.5**2))
    for axis in range(3):
        expected = ndimage.convolve1d(expected, bell / bell.sum(), axis, mode="nearest")
    found = preprocessed(scan, grid, settings)
    assert found.shape == (21, 18, 22)
    assert np.allclose(found, (expected + 200) / 400, atol=1e-5)
    for row in (0, 1, 10, 20):
        assert np.allclose(axial_slice(scan, grid, row, settings), found[row], atol=1e-6)


def test_the_body_is_cut_out_of_the_air():
    hu = np.full((40, 60, 60), -1000, np.int16)
    scan = Volume(hu, np.diag([2, 2, 2, 1]))
    assert body_grid(scan, scan.grid, Settings()) is None
    hu[:, 20:30, 10:50] = 40
    corners = body_grid(scan, scan.grid, Settings()).corners_mm / 2
    assert (corners.min(axis=0) <= (0, 20, 10)).all() and (
        corners.max(axis=0) >= (39, 29, 49)
    ).all()
    assert np.ptp(corners[:, 1]) < 26


def test_a_grid_past_the_limit_is_refused():
    scan = Volume(np.zeros((9, 9, 9), np.int16), np.diag([120, 120, 120, 1]))
    with pytest.raises(InputError, match="limit"):
        preprocessed(scan, respaced(scan.grid, 1), Settings())


@given(
    st.integers(1, 20), st.integers(1, 20), st.sampled_from([3, 5, 9]), st.sampled_from([2, 256])
)
def test_entropy_agrees_with_scikit_image(height, width, window, levels):
    grey = np.random.default_rng(0).integers(levels, size=(2, height, width), dtype=np.uint8)
    expected = [rank.entropy(plane, np.ones((window, window))) for plane in grey]
    assert np.allclose(entropy(grey / 255, window), expected, atol=1e-5)


def test_only_superpixels_above_the_entropy_limit_are_salient():
    image = np.zeros((1, 16, 96), np.float32)
    image[..., 32:64], image[..., 64:] = (
        np.arange(32) % 2 / 2,
        np.arange(32) % 3 / 3,
    )  # 1, 1.58 bits
    regions = superpixels(image, 8, SQUARES)
    chosen = salient(image, regions, Settings())[regions.labels]
    assert not chosen[..., :56].any() and chosen[..., 72:].all()
    assert salient(image, regions, Settings(min_entropy=0)).all()


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [0, 0, 0, 2, 2, 1]),
        ({"theta": 0.1}, [0, 2, 2, 2, 2, 1]),
        ({"classes": 2}, [0, 0, 0, 1, 1, 1]),
    ],
)
def test_equation_1(changes, expected):
    shares = np.array([0, 0.2, 0.5, 0.51, 0.99, 1])
    assert classes_of(shares, Settings(**changes)).tolist() == expected


@given(st.integers(0, 99), st.sampled_from([(2, 0), (2, 3), (2, 25), (3, 1), (3, 4)]))
def test_morphology_agrees_with_structuring_elements(seed, kind):
    dims, radius = kind
    noise = np.random.default_rng(seed).random((2, 40, 50) if dims == 2 else (12, 15, 18))
    mask = ndimage.gaussian_filter(noise, 2) > 0.5
    element = morphology.disk(radius)[None] if dims == 2 else morphology.ball(radius)
    if radius < 25:
        core = ndimage.binary_erosion(mask, element, border_value=1)
        assert np.array_equal(opened(mask, radius, dims), ndimage.binary_dilation(core, element))
    if radius < 25 or seed < 9:
        reach = [n // 2 for n in element.shape]
        wide = ndimage.binary_closing(np.pad(mask, [(n, n) for n in reach]), element)
        inner = tuple(slice(n, n + size) for n, size in zip(reach, mask.shape, strict=True))
        assert np.array_equal(closed(mask, radius, dims), wide[inner])


def test_the_outline_loses_false_objects_spurs_and_notches():
    chance = np.full((6, 90, 120), 0.55, np.float32)
    chance[1:5, 10:80, 10:80] = 0.7
    chance[1:5, 40:46, 60:80] = 0.2  # A notch.
    chance[1:5, 20:22, 80:95] = 0.9  # A spur.
    chance[1:5, 60:75, 100:115] = 1  # Another organ.
    fused, settings = Volume(chance, np.eye(4)), Settings(threshold=0.6)
    rough = thresholded(fused, settings)
    before, after = (on_scan_grid(v, fused, 0.5).array for v in (rough, smoothed(rough, settings)))
    assert np.array_equal(before[..., :98], chance[..., :98] > 0.6) and not before[..., 98:].any()
    assert after[1:5, 13:77, 13:77].all() and not after[..., 82:].any() and not after[0].any()
    assert thresholded(Volume(chance / 2, np.eye(4)), settings) is None


def test_maps_and_patch_accuracy():
    image = np.random.default_rng(0).random((1, 8, 32), np.float32)
    chances = np.array([[0.1, 0.6, 0.3], [0.1, 0.2, 0.7], [0.2, 0.1, 0.7], [1, 0, 0]], np.float32)
    maps = Maps(Settings(), Volume(image, np.eye(4)), superpixels(image, 8, SQUARES), chances)
    found = {name: volume.array[0, 0, ::8] for name, volume in maps.items()}
    assert list(found) == ["interior", "boundary", "fused"] and "thresholded" not in maps
    assert np.allclose(found["interior"], chances[:, 1])
    assert np.allclose(found["boundary"], chances[:, 2])
    assert np.allclose(found["fused"], 1 - chances[:, 0])
    liver = np.zeros(image.shape, np.uint8)
    liver[..., :14] = liver[..., 16:19] = 1  # Shares of 1, 0.75, 0.375 and 0.
    reference = Volume(liver, np.eye(4))
    assert patch_accuracy(maps, reference) == 0.75
    assert patch_accuracy(replace(maps, settings=Settings(theta=0.3)), reference) == 1
