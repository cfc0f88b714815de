"""The slices that the report's viewer scrolls through. `viewer.js` draws them."""

import base64
import io
from math import ceil
from typing import Any

import numpy as np
from PIL import Image

from hepar.report.preview import OUTLINE_COLOUR, fitting_scale
from hepar.report.views import AXIAL, Scene, grey_levels
from hepar.volume import Array

MAX_SLICES = 200

_CANVAS_PX = (1200, 900)
_MAX_SIDE_PX = 640
_MARGIN_MM = 10


def viewer_data(scene: Scene, doubtful: list[int]) -> dict[str, Any]:
    """The axial planes from just above the liver to just below it, and how to place them."""
    assert scene.liver is not None
    margin = ceil(_MARGIN_MM / scene.scan.spacing_mm[0])
    bottom = max(scene.liver[0].start - margin, 0)
    top = min(scene.liver[0].stop + margin, scene.scan.shape[0])
    every = ceil((top - bottom) / MAX_SLICES)
    indices = [k for k in reversed(range(bottom, top)) if (k - scene.centre[0]) % every == 0]
    placement = AXIAL.placement(scene.scan, _CANVAS_PX, fitting_scale(scene, AXIAL, _CANVAS_PX))
    _, rows, columns = scene.liver
    return {
        "canvas": _CANVAS_PX,
        "colour": OUTLINE_COLOUR,
        "placement": placement[:2].T.ravel().tolist(),
        "plane": scene.scan.shape[:0:-1],
        "box": [columns.start - 1, rows.start - 1, columns.stop + 1, rows.stop + 1],
        "every": every,
        "start": indices.index(scene.centre[0]),
        "slices": [
            {
                "number": int(scene.numbers[k]),
                "doubtful": int(scene.numbers[k]) in doubtful,
                "picture": _picture(scene.scan.array[k]),
                "runs": _runs(scene.mask.array[k, rows, columns]),
            }
            for k in indices
        ],
    }


def jpeg_url(image: Image.Image, **settings: int) -> str:
    """`image` as a data URL. `settings` are Pillow's."""
    stream = io.BytesIO()
    image.save(stream, "JPEG", **settings)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"


def _picture(hu: Array) -> str:
    image = Image.fromarray(grey_levels(hu))
    image.thumbnail((_MAX_SIDE_PX, _MAX_SIDE_PX), Image.Resampling.BOX)
    return jpeg_url(image, quality=75)


def _runs(mask: Array) -> list[int]:
    """The lengths of the runs, outside and inside by turns, of `mask` within a blank border."""
    pixels = np.pad(mask != 0, 1).ravel()
    return np.diff(np.flatnonzero(pixels[1:] != pixels[:-1]) + 1, prepend=0).tolist()
