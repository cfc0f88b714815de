"""The figures of a study that show scans. Each is a grid of pictures, labelled by the page."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw
from scipy import ndimage

from hepar.report.preview import OUTLINE_COLOUR, outline, placed
from hepar.report.viewer import jpeg_url
from hepar.study.config import Figure
from hepar.study.measures import PANEL_PX
from hepar.study.results import Results
from hepar.study.surfaces import PICTURES, REACH_MM, SIDES
from hepar.volume import Array

_CONTOUR_COLOURS = ("#ff3b30", "#00d5ff", "#3ddc5a", "#d86bff", "#4d79ff", "#ff9ec4", "#ffffff")
_ZOOM = 4

type Planes = dict[str, Array]


@dataclass
class Grid:
    columns: list[str]
    caption: str
    legend: dict[str, str] = field(default_factory=dict)
    """The colour of each contour."""
    lines: list[tuple[str, list[str | None]]] = field(default_factory=list)
    """A heading, and a data URL for each column that has a result."""

    def add(self, heading: str, pictures: list[Image.Image | None]) -> None:
        urls = [jpeg_url(each, quality=85, subsampling=0) if each else None for each in pictures]
        self.lines.append((heading, urls))


def grid(figure: Figure, results: Results) -> Grid:
    draw = {"maps": _maps, "contours": _contours, "surfaces": _surfaces}[figure.kind]
    return draw(figure, results)


def _maps(figure: Figure, results: Results) -> Grid:
    found = Grid(
        ["scan", *figure.rows],
        "The planes with the most liver. A map runs from black at 0 through red to white at 1; a "
        "result is filled in red.",
        {"reference": OUTLINE_COLOUR},
    )
    for scan in results.plan.pictured(figure):
        for plane in figure.planes:
            planes = {name: results.pictures(name, scan, plane) for name in figure.rows}
            some = next(filter(None, planes.values()), None)
            pictures = [_drawn(some, some["placement"], {}) if some else None]
            for name, own in planes.items():
                draw = _heat if results.plan.rows[name].map else _filled
                pictures.append(draw(own) if own else None)
            found.add(f"{scan.case.name}, {plane}", pictures)
    return found


def _contours(figure: Figure, results: Results) -> Grid:
    colours = dict(zip(figure.rows, _CONTOUR_COLOURS, strict=False))
    scans = results.plan.pictured(figure)
    found = Grid(
        [scan.case.name for scan in scans],
        "The planes with the most liver. The box lies where the contours stray most from the "
        "reference's edge, and is enlarged below.",
        {"reference": OUTLINE_COLOUR} | colours,
    )
    for plane in figure.planes:
        pairs = [
            _compared({colours[name]: results.pictures(name, scan, plane) for name in figure.rows})
            for scan in scans
        ]
        found.add(plane, [whole for whole, _ in pairs])
        found.add(f"{_ZOOM} ×", [enlarged for _, enlarged in pairs])
    return found


def _surfaces(figure: Figure, results: Results) -> Grid:
    columns = [(name, side) for side in SIDES for name in PICTURES]
    found = Grid(
        [f"{name}, {side}" for name, side in columns],
        "The distance is drawn on the result: red where it lies outside the reference and blue "
        f"inside, fullest from {REACH_MM:g} mm.",
    )
    for row in figure.rows:
        for scan in results.plan.pictured(figure):
            stored = results.pictures(row, scan, "surfaces")
            arrays = [stored.get(f"{name} {side}") for name, side in columns]
            pictures = [None if array is None else Image.fromarray(array) for array in arrays]
            found.add(f"{row}, {scan.case.name}", pictures)
    return found


def _compared(by_colour: dict[str, Planes]) -> tuple[Image.Image | None, Image.Image | None]:
    """All contours on the whole plane, and in the part where they are worst."""
    masks = {colour: planes["found"] > 127 for colour, planes in by_colour.items() if planes}
    if not masks:
        return None, None
    planes = next(filter(None, by_colour.values()))
    placement, true = planes["placement"], planes["reference"] != 0
    wrong = np.mean([mask != true for mask in masks.values()], axis=0)
    size = np.array(PANEL_PX) // _ZOOM
    errors = np.asarray(placed((255 * wrong).astype(np.uint8), placement, PANEL_PX), float)
    edge = np.asarray(outline(true, placement, PANEL_PX)) > 127
    worst = (1 + ndimage.uniform_filter(errors, size[::-1] // 2)) * (0.001 + edge)
    middle = np.unravel_index(worst.argmax(), worst.shape)[::-1]
    left, top = np.clip(middle - size // 2, 0, PANEL_PX - size).tolist()
    zoom = np.array([[_ZOOM, 0, -_ZOOM * left], [0, _ZOOM, -_ZOOM * top], [0, 0, 1]])
    whole = _drawn(planes, placement, masks)
    ImageDraw.Draw(whole).rectangle((left, top, left + size[0], top + size[1]), outline="white")
    return whole, _drawn(planes, zoom @ placement, masks)


def _drawn(planes: Planes, placement: Array, masks: dict[str, Array]) -> Image.Image:
    """The scan with the reference's contour, and those of `masks` by colour."""
    picture = placed(planes["scan"], placement, PANEL_PX).convert("RGB")
    for colour, mask in reversed(({OUTLINE_COLOUR: planes["reference"]} | masks).items()):
        picture.paste(colour, mask=outline(mask, placement, PANEL_PX))
    return picture


def _filled(planes: Planes) -> Image.Image:
    picture = _drawn(planes, planes["placement"], {})
    opacity = placed(planes["found"] // 5 * 2, planes["placement"], PANEL_PX)
    picture.paste(_CONTOUR_COLOURS[0], mask=opacity)
    return picture


def _heat(planes: Planes) -> Image.Image:
    levels = np.asarray(placed(planes["found"], planes["placement"], PANEL_PX))
    return Image.fromarray(colormaps["gist_heat"](levels, bytes=True)[..., :3])
