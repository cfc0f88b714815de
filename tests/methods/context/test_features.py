import numpy as np
import pytest
from scipy import ndimage
from skimage.graph import MCP

from hepar.methods.context import texture
from hepar.methods.context.atlas import SHAPE, body_grid, placed
from hepar.methods.context.channels import CHANNELS
from hepar.methods.context.features import Kind, feature, read_features
from hepar.methods.context.filters import blurred, path_cost
from hepar.resample import resample, respaced
from hepar.training.context.candidates import ray_offsets
from hepar.volume import Volume

rng = np.random.default_rng(0)
STACK = rng.integers(0, 256, (len(CHANNELS), 6, 7, 8), np.uint8)
PRIOR = STACK[CHANNELS.index("prior")]
POINTS = np.indices(PRIOR.shape).reshape(3, -1)
NORMALS = rng.uniform(-1, 1, POINTS.shape).astype(np.float32)


def read(*rows):
    return read_features(np.array(rows), POINTS, STACK, NORMALS, texture.Texture(PRIOR, 256, 3))


def test_the_eight_rays_lie_45_degrees_apart_in_the_slice():
    z, y, x = np.array(ray_offsets(8, 10)).T
    assert not z.any()
    assert sorted(np.degrees(np.arctan2(y, x)).round()) == list(range(-135, 181, 45))
    np.testing.assert_allclose(np.linalg.norm(ray_offsets(26, 10), axis=1), [10] * 26, atol=0.5)


@pytest.mark.parametrize("radius", [1, 4, 11])
def test_a_ray_reads_the_shifted_map(radius):
    for offset in ray_offsets(26, radius):
        shifted = ndimage.shift(PRIOR, np.negative(offset), order=0, mode="nearest").ravel()
        value, change = read(*(feature(k, "prior", *offset) for k in (Kind.RAY, Kind.RAY_CHANGE)))
        np.testing.assert_array_equal(value, shifted)
        np.testing.assert_array_equal(change, (shifted + 128.0 - PRIOR.ravel()).clip(0, 255))


def test_a_profile_interpolates_along_the_normal():
    expected = ndimage.map_coordinates(PRIOR, POINTS - 3.0 * NORMALS, float, 1, "nearest")
    np.testing.assert_allclose(read(feature(Kind.NORMAL, "prior", -3))[0], expected, atol=0.501)


def test_only_the_matrices_in_use_are_built(monkeypatch):
    built, features = [], texture.Texture.features
    monkeypatch.setattr(
        texture.Texture, "features", lambda *given: built.append(given[2:]) or features(*given)
    )
    read(feature(Kind.RAY, "hu"), *(feature(Kind.TEXTURE, n, 0, 1, -1) for n in texture.FEATURES))
    assert built == [(1, -1)]


def test_blurring_is_gaussian():
    field = PRIOR.astype(np.float32)
    total, weight = (
        ndimage.gaussian_filter(f, 1.2, mode="constant") for f in (field, field * 0 + 1)
    )
    np.testing.assert_allclose(blurred(field, 1.2), total / weight, atol=0.05)


def test_path_costs_are_dijkstras_or_a_little_more():
    cost, sources = 1 + PRIOR / 255, np.zeros(PRIOR.shape, bool)
    sources[2, 3, 4] = True
    expected = MCP(cost, fully_connected=False).find_costs([(2, 3, 4)])[0] - cost[2, 3, 4]
    excess = path_cost(sources, cost) - expected
    assert excess.min() > -1e-5 and np.median(excess) < 1e-5 and excess.max() < 1


@pytest.mark.parametrize("kept", [slice(None), slice(28, None), slice(None, 24)])
def test_the_atlas_finds_its_place_in_a_moved_scaled_and_cut_body(abdomen, kept):
    grid = respaced(abdomen[0].upright().grid, 6)
    tissue, liver = (
        Volume(resample(abdomen[0], grid).array > -140, grid.affine),
        resample(abdomen[1], grid),
    )
    body = body_grid(tissue, liver)
    atlas = resample(liver, body.lattice((-4, 0, 0), 1, SHAPE)).array
    room, wider = ((0, 0), (9, 0), (0, 14)), grid.affine @ np.diag([1, 1.2, 1.3, 1])
    tissue, liver = (Volume(np.pad(v.array[kept], room), wider) for v in (tissue, liver))
    found = resample(placed(atlas, tissue, liver), liver.grid).array
    assert np.abs(found - liver.array).sum() < 0.3 * liver.array.sum()
