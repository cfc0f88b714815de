"""The page and its pictures."""

import base64
import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from support.programs import program
from support.studies import QUICK_CONTEXT, add_case, read_csv

from hepar.study.surfaces import draw_surfaces
from hepar.volume import Volume

ODD = "=<img src=x> $x^$"
STUDY = f"""
title = "<script>alert(1)</script>"
table = [{{ title = "T", rows = ["graph-cut", "=*"], metrics = ["dice", "boundary_recall"] }}]
figure = [
  {{ kind = "maps", title = "M", rows = ["=*:round2", "graph-cut"], planes = ["axial", "coronal"]}},
  {{ kind = "contours", title = "C", rows = ["graph-cut", "graph-cut:seed"] }},
  {{ kind = "surfaces", title = "S", rows = "graph-cut" }},
  {{ kind = "dots", title = "D", rows = "*" }},
  {{ kind = "curve", title = "P", rows = "sbbs*", setting = "theta", metrics = "patch_accuracy" }},
  {{ kind = "variance", title = "V", superpixels = [50, 200, 800] }},
]
published.graph-cut.dice = [0.9674, 0.0195]
[data]
train = "train"
test = "test"
[[arm]]
name = "{ODD}"
method = "context"
{QUICK_CONTEXT}
[[arm]]
method = "graph-cut"
[[arm]]
method = "sbbs"
set = {{ recipe = "published", spacing_mm = 6, superpixels = 300, patch = 16, steps = 20 }}
sweep.theta = 0.3
"""


def pixels(image):
    data = base64.b64decode(image.get_attribute("src").partition(",")[2])
    return np.asarray(Image.open(io.BytesIO(data)), int)


def test_the_page_shows_every_kind_of_figure_and_keeps_text_as_text(study, tmp_path, out):
    chromium = program("chromium")
    for seed, folder in enumerate(("train", "train", "test")):
        add_case(tmp_path / folder, f"p{seed}", seed)
    assert study(STUDY).exit_code == 0
    rows = {row["row"]: row for row in read_csv(out / "scans.csv")}
    assert f"'{ODD}" in rows and 0 < float(rows["sbbs theta=0.3"]["patch_accuracy"]) <= 1

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page, address, problems = browser.new_page(offline=True), (out / "report.html").as_uri(), []
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda asked: asked.url == address or problems.append(asked.url))
        page.goto(address)
        assert page.inner_text("h1") == "<script>alert(1)</script>"
        table = page.inner_text("#table-1")
        assert ODD in table and "96.74 ± 1.95" in table
        assert f"{100 * float(rows['graph-cut']['dice']):.2f}" in table
        counts = [page.locator(f"#figure-{n} img").count() for n in range(1, 7)]
        assert counts == [6, 2, 6, 1, 1, 1]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        _, heat, filled, *_ = map(pixels, page.locator("#figure-1 img").all())
    likely, red = heat[..., 0] > 190, filled[..., 0] - filled[..., 2] > 50
    assert (likely & red).sum() > 0.8 * (likely | red).sum()
    assert np.argwhere(likely)[:, 1].mean() < 0.45 * heat.shape[1]  # The patient's right.
    assert problems == []


def test_surfaces_show_where_a_result_is_too_large_or_small():
    right, front, up = np.indices((20, 20, 20)) - 9.5

    def ball(shift):
        inside = (right - shift) ** 2 + front**2 + up**2 < 36
        return Volume(inside.astype(np.uint8), np.diag([3.0, 3.0, 3.0, 1.0]))

    picture = draw_surfaces(ball(2), ball(0))["distance front"].astype(int)
    redness = picture[..., 0] - picture[..., 2]
    assert np.argwhere(redness > 30)[:, 1].max() < np.argwhere(redness < -30)[:, 1].min()
    empty = draw_surfaces(ball(99), ball(0))
    assert not empty["result front"].any()
    assert empty["reference front"].any(axis=2).mean() == pytest.approx(np.pi / 4 / 1.08**2, 0.05)
