from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image, ImageColor
from support.geometry import orders

from hepar.findings import ExportOptions, Findings
from hepar.outputs import write_findings
from hepar.report.preview import OUTLINE_COLOUR, caption, render
from hepar.report.views import Scene
from hepar.volume import Volume

pytestmark = pytest.mark.filterwarnings("error")


def found(scan, mask):
    return Findings(scan=scan, mask=mask, method="cascade")


def outlines(findings):
    """For each panel, the outline's pixels as (right, down) from the panel's centre."""
    pixels = np.asarray(render(findings, 400)).astype(int)
    drawn = np.abs(pixels - ImageColor.getrgb(OUTLINE_COLOUR)).max(axis=2) < 60
    return [np.argwhere(p.T) - np.array(p.T.shape) / 2 for p in np.hsplit(drawn, [500, 1000])]


def ball(affine, centre_mm):
    """A ball of 25 mm radius in a block of water whose middle is the origin."""
    shape = np.rint(140 / np.linalg.norm(affine[:3, :3], axis=0)).astype(int)
    affine[:3, 3] = -affine[:3, :3] @ (shape - 1) / 2
    scan = Volume(np.zeros(shape, np.int16), affine)
    points = scan.grid.to_mm(np.moveaxis(np.indices(shape), 0, -1))
    inside = np.linalg.norm(points - centre_mm, axis=-1) < 25
    return found(scan, Volume(inside.astype(np.uint8), affine))


def test_radiological_convention():
    right_front_top = ball(np.diag([2.0, 2, 2, 1]), (40, 40, 40))
    for pixels in outlines(right_front_top):
        assert (pixels.mean(axis=0) < -40).all()


def test_a_ball_is_round_in_an_anisotropic_tilted_scan():
    affine = np.diag([1.0, 2, 3, 1])
    affine[2, 1] = 0.9
    for pixels in outlines(ball(affine, (0, 0, 0))):
        radii = np.linalg.norm(pixels - pixels.mean(axis=0), axis=1)
        assert radii.std() < 0.04 * radii.mean()


@settings(max_examples=12)
@given(orders)
def test_any_voxel_order_gives_the_same_planes_and_its_own_slice_numbers(abdomen, order):
    turned = found(*(volume.reordered(*order) for volume in abdomen))
    below_the_number = (0, 24, 420, 120)
    pictures = [render(one, 120).crop(below_the_number) for one in (turned, found(*abdomen))]
    assert np.abs(np.subtract(*pictures, dtype=int)).max() <= 1
    scene = Scene.of(turned)
    areas = np.moveaxis(turned.mask.array, order[0].index(2), 0).sum(axis=(1, 2))
    assert np.array_equal(areas[scene.numbers], scene.mask.array.sum(axis=(1, 2)))


def test_nan_is_drawn_as_air(abdomen):
    scan, mask = abdomen
    holed = Volume(np.where(scan.array < -900, np.nan, scan.array), scan.affine)
    assert render(found(holed, mask), 120) == render(found(scan, mask), 120)


def test_the_liver_stays_large_in_a_very_long_scan(abdomen):
    long = [Volume(np.pad(v.array, [(0, 0), (0, 0), (300, 100)]), v.affine) for v in abdomen]
    assert np.ptp(outlines(found(*long))[1][:, 1]) > 180


@pytest.mark.parametrize("value", [None, np.nan])
def test_no_liver(abdomen, tmp_path, value):
    scan, mask = abdomen
    scan = scan if value is None else Volume(np.full(scan.shape, value), scan.affine)
    findings = found(scan, mask.blank(np.uint8))
    assert [len(pixels) for pixels in outlines(findings)] == [0, 0, 0]
    write_findings(findings, tmp_path / "a.png", ExportOptions())
    with Image.open(tmp_path / "a.png") as picture:
        assert (picture.format, picture.info) == ("PNG", {})
    assert caption(findings).startswith("No liver found")


def test_the_caption_qualifies_the_volume(abdomen):
    text = caption(replace(found(*abdomen), method="edited", flags=["cut_off"]))
    assert all(words in text for words in ("at least", "not automatic", "cut_off"))
