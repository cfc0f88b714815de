import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.volumes import random_affine, seeds

from hepar.findings import ExportOptions, Findings
from hepar.io import stl
from hepar.volume import Volume


def checked_mesh(mask):
    """The triangles, normals and neighbouring faces of a mask's STL, which must be sound."""
    findings, stream = Findings(scan=mask, mask=mask, method="edited"), io.BytesIO()
    stl.write(findings, stream, ExportOptions())
    data = stream.getvalue()
    assert b"SPACE=LPS" in data[:80]
    assert len(data) == 84 + 50 * int.from_bytes(data[80:84], "little")
    facets = np.frombuffer(data[84:], "(4,3)<f4,<u2")["f0"].astype(float)
    normals, corners = facets[:, 0], facets[:, 1:]

    points, faces = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    start, end = faces.ravel(), np.roll(faces.reshape(-1, 3), -1, axis=1).ravel()
    forth, back = start * len(points) + end, end * len(points) + start
    assert len(np.unique(forth)) == len(forth)
    assert np.array_equal(np.sort(forth), np.sort(back)), "each edge joins two faces"

    signed_ml = np.linalg.det(corners - points.mean(axis=0)).sum() / 6000
    assert signed_ml == pytest.approx(findings.volume_ml, rel=0.003)
    winding = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert ((winding * normals).sum(axis=1) >= 0).all()
    assert np.allclose(np.linalg.norm(normals, axis=1), 1, atol=1e-5)
    return corners, normals, (np.argsort(forth) // 3, np.argsort(back) // 3)


def test_the_liver_lies_where_the_mask_does(abdomen):
    corners = checked_mesh(abdomen[1])[0].reshape(-1, 3)
    lps = abdomen[1].grid.to_mm(np.argwhere(abdomen[1].array)) * [-1, -1, 1]
    assert np.abs(corners.min(axis=0) - lps.min(axis=0)).max() < 4
    assert np.abs(corners.max(axis=0) - lps.max(axis=0)).max() < 4


@pytest.mark.parametrize("step_mm", [1, 5, 10])
def test_a_ball_is_smooth_and_round_at_any_slice_step(step_mm):
    x, y, z = np.ogrid[-50:50, -50:50, -50:50:step_mm]
    affine = np.diag([1, 1, step_mm, 1.0])
    affine[:3, 3] = -50
    ball = Volume((x**2 + y**2 + z**2 < 44**2).astype(np.uint8), affine)
    corners, normals, (one, other) = checked_mesh(ball)
    assert np.abs(np.linalg.norm(corners, axis=2) - 44).max() < 0.3 + step_mm / 3
    assert np.quantile((normals[one] * normals[other]).sum(axis=1), 0.01) > np.cos(np.radians(20))


@given(seeds, st.tuples(*[st.integers(1, 6)] * 3), st.sampled_from([0.0, 0.2, 0.5, 1.0]))
def test_any_mask_under_any_affine_closes_even_at_the_edge(seed, shape, share):
    array = np.random.default_rng(seed).random(shape) < share
    array[0, 0, 0] = True
    assert len(checked_mesh(Volume(array.astype(np.uint8), random_affine(seed)))[0]) >= 8
