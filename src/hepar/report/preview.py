"""A picture of the outline on the scan, in three planes."""

from typing import IO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hepar.findings import ExportOptions, Findings
from hepar.report.views import AXIAL, CORONAL, SAGITTAL, Scene, View, grey_levels
from hepar.volume import Array

OUTLINE_COLOUR = "#ffc233"

_HEIGHT_PX = 480
_CAPTION_PX = 40
_WIDTHS = {AXIAL: 1.25, CORONAL: 1.25, SAGITTAL: 1.0}
"""Of the panels, in heights."""
_FILL = 0.94
_OVERSAMPLING = 2
_SCALE_BAR_MM = 50


def write(findings: Findings, stream: IO[bytes], options: ExportOptions) -> None:
    """Write the three planes over a caption, as a PNG that holds nothing from the header."""
    planes = render(findings, _HEIGHT_PX)
    picture = Image.new("RGB", (planes.width, planes.height + _CAPTION_PX), "#1c2127")
    picture.paste(planes)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(18)
    line = planes.height + _CAPTION_PX / 2
    draw.text((14, line), caption(findings), "white", font, "lm")
    draw.text((picture.width - 14, line), "For research use", "#aab2bd", font, "rm")
    picture.save(stream, "PNG", compress_level=2)


def caption(findings: Findings) -> str:
    """The volume, how it was found and its flags, on one line."""
    bound = "at least " if "cut_off" in findings.flags else ""
    parts = [
        f"Liver: {bound}{findings.volume_ml:.0f} mL" if findings.box else "No liver found",
        findings.method if findings.automatic else "edited mask, not automatic",
        *([f"review: {', '.join(findings.flags)}"] if findings.flags else []),
    ]
    return "   |   ".join(parts)


def render(findings: Findings, height_px: int) -> Image.Image:
    """The axial, coronal and sagittal planes side by side, in RGB, 3.5 times as wide as high."""
    return three_planes(Scene.of(findings), height_px)


def three_planes(scene: Scene, height_px: int) -> Image.Image:
    """The planes through `scene.centre`, all at one scale."""
    sizes = {view: (round(width * height_px), height_px) for view, width in _WIDTHS.items()}
    px_per_mm = min(fitting_scale(scene, view, size) for view, size in sizes.items())
    panels = [
        _panel(scene, view, scene.centre[view.axis], size, px_per_mm)
        for view, size in sizes.items()
    ]
    _draw_scale_bar(panels[0], px_per_mm)
    return _tiled([panels])


def axial_montage(scene: Scene, rows: list[list[int]], height_px: int) -> Image.Image:
    """The axial planes whose indices are in `rows`, each `height_px` high."""
    size = (round(_WIDTHS[AXIAL] * height_px), height_px)
    px_per_mm = fitting_scale(scene, AXIAL, size)
    return _tiled([[_panel(scene, AXIAL, k, size, px_per_mm) for k in row] for row in rows])


def fitting_scale(scene: Scene, view: View, size_px: tuple[int, int]) -> float:
    """The pixels per mm at which a plane fits in a picture, with a narrow border."""
    return _FILL * float(np.min(size_px / view.size_mm(scene.scan)))


def _panel(
    scene: Scene, view: View, index: int, size_px: tuple[int, int], px_per_mm: float
) -> Image.Image:
    placement = view.placement(scene.scan, size_px, px_per_mm)
    panel = placed(grey_levels(view.plane(scene.scan, index)), placement, size_px).convert("RGB")
    panel.paste(OUTLINE_COLOUR, mask=outline(view.plane(scene.mask, index), placement, size_px))
    width, height = size_px
    places = ((3, height / 2), (width - 3, height / 2), (width / 2, 3), (width / 2, height - 3))
    for side, place, anchor in zip(view.sides, places, ("lm", "rm", "ma", "md"), strict=True):
        _label(panel, place, side, anchor)
    if view is AXIAL:
        _label(panel, (6, 3), f"slice {scene.numbers[index]}", "la")
    return panel


def placed(plane: Array, placement: Array, size_px: tuple[int, int]) -> Image.Image:
    """`plane` drawn through `placement`, averaged first where it would shrink."""
    factors = np.maximum(np.rint(1 / np.linalg.norm(placement[:2, :2], axis=0)), 1).astype(int)
    image = Image.fromarray(plane).reduce(tuple(factors.tolist()))
    inverse = np.linalg.inv(placement)[:2] / factors[:, None]
    return image.transform(
        size_px, Image.Transform.AFFINE, inverse.ravel().tolist(), Image.Resampling.BILINEAR
    )


def outline(plane: Array, placement: Array, size_px: tuple[int, int]) -> Image.Image:
    """The opacity of a smooth line along the mask's 0.5 level."""
    fine = np.diag([_OVERSAMPLING, _OVERSAMPLING, 1]) @ placement
    size = (size_px[0] * _OVERSAMPLING, size_px[1] * _OVERSAMPLING)
    inside = np.asarray(placed((plane != 0) * np.uint8(255), fine, size)) > 127
    grown, shrunk = inside, inside
    for _ in range(max(1, round(size_px[1] / 200))):
        grown, shrunk = _dilated(grown), ~_dilated(~shrunk)
    return Image.fromarray((grown & ~shrunk) * np.uint8(255)).reduce(_OVERSAMPLING)


def _dilated(pixels: Array) -> Array:
    wide = np.pad(pixels, 1)
    return pixels | wide[:-2, 1:-1] | wide[2:, 1:-1] | wide[1:-1, :-2] | wide[1:-1, 2:]


def _label(panel: Image.Image, place: tuple[float, float], text: str, anchor: str) -> None:
    font = ImageFont.load_default(round(8 + panel.height / 40))
    draw = ImageDraw.Draw(panel)
    draw.text(place, text, "white", font, anchor, stroke_width=1, stroke_fill="black")


def _draw_scale_bar(panel: Image.Image, px_per_mm: float) -> None:
    length_px, line = _SCALE_BAR_MM * px_per_mm, panel.height - 8
    if length_px < panel.width / 3:
        ImageDraw.Draw(panel).line([(8, line), (8 + length_px, line)], "white", 2)
        _label(panel, (8, line - 3), f"{_SCALE_BAR_MM} mm", "ld")


def _tiled(rows: list[list[Image.Image]]) -> Image.Image:
    for row in rows:
        for panel in row:
            ImageDraw.Draw(panel).line([(0, panel.height), (0, 0), (panel.width, 0)], "#3a424c")
    return Image.fromarray(np.vstack([np.hstack([*map(np.asarray, row)]) for row in rows]))
