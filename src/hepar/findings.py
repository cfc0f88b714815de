"""A liver's mask with what is known about it: all that a writer or a report needs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hepar.errors import InputError
from hepar.volume import Box, Volume, bounding_box

EDITED = "edited"
"""The `method` of a mask that a person supplied."""

FLAGS = {
    "cut_off": "The scan ends inside the liver, so the true volume is larger than this one.",
    "orientation_suspect": (
        "The organs do not lie as the scan's header says. The header may be mirrored or turned, "
        "or the patient may have situs inversus. Check left and right."
    ),
    "in_pieces": "The outline is in separate pieces, as after surgery. Check that each is liver.",
    "thick_slices": "The slices are over 5 mm apart, so the outline and the volume are less exact.",
    "low_confidence": "The method is unsure of this outline. Check it before you use it.",
    "images_missing": "Images of the series are missing. Send it again, whole.",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    scan: Volume
    mask: Volume
    """uint8, 1 for liver, on the scan's own grid and in its voxel order."""
    method: str
    model: str | None = None
    """The SHA-256 of the model file."""
    flags: list[str] = field(default_factory=list)
    """Keys of `FLAGS`: the reasons to look at the result."""
    doubtful_slices: list[int] = field(default_factory=list)
    """With `low_confidence`: indices, from 0, along the array axis that runs head to foot."""
    volume_error_percent: float | None = None
    """The measured error range of this model's volumes, plus or minus, where one is known."""
    seconds: float = 0.0

    @cached_property
    def box(self) -> Box | None:
        """The liver's bounding box in the mask's array, or None if there is no liver."""
        return bounding_box(self.mask.array)

    @property
    def automatic(self) -> bool:
        return self.method != EDITED

    @property
    def status(self) -> str:
        """`ok`, `review` or `no_liver`."""
        if self.box is None:
            return "no_liver"
        return "review" if self.flags else "ok"

    @cached_property
    def volume_ml(self) -> float:
        if self.box is None:
            return 0.0
        return int(np.count_nonzero(self.mask.array[self.box])) * self.mask.grid.voxel_ml

    @cached_property
    def mean_hu(self) -> float | None:
        if self.box is None:
            return None
        scan, mask = (volume.cropped(self.box).upright() for volume in (self.scan, self.mask))
        values = scan.array[mask.array != 0]
        values = values[np.isfinite(values)]
        return float(values.mean(dtype=np.float64)) if values.size else None

    @property
    def doubtful_ranges(self) -> str:
        """`doubtful_slices` for people to read, as in "3-7, 12"."""
        slices = np.array(self.doubtful_slices, int)
        runs = np.split(slices, np.flatnonzero(np.diff(slices) > 1) + 1) if slices.size else []
        return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)

    def to_dict(self) -> dict[str, Any]:
        """The object that `hepar segment --json` prints."""
        fields = {
            "status": self.status,
            "flags": list(self.flags),
            "doubtful_slices": list(self.doubtful_slices),
            "volume_ml": round(self.volume_ml, 2),
            "mean_hu": None if self.mean_hu is None else round(self.mean_hu, 2),
            "method": self.method,
            "model": self.model,
            "seconds": round(self.seconds, 3),
        }
        source = self.scan.source
        if source is not None and source.series_uid is not None:
            fields |= {"series_uid": source.series_uid, "study_date": source.study_date}
        return fields

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.status}, {self.volume_ml:.0f} mL, flags={self.flags})"


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """The choices of `Result.save`."""

    roi: str = "Liver"
    """The structure's name in an RTSTRUCT or a SEG."""
    anonymous: bool = False
    """Leave out of the report who the patient is."""
    height_cm: float | None = None
    weight_kg: float | None = None
    """With both, the report adds the standard liver volume."""

    def __post_init__(self) -> None:
        if (self.height_cm is None) != (self.weight_kg is None):
            raise InputError("The standard liver volume needs both --height-cm and --weight-kg.")
        if self.height_cm is not None and not 100 <= self.height_cm <= 250:
            raise InputError(f"Expected an adult's height, 100 to 250 cm, got {self.height_cm:g}.")
        if self.weight_kg is not None and not 25 <= self.weight_kg <= 400:
            raise InputError(f"Expected an adult's weight, 25 to 400 kg, got {self.weight_kg:g}.")
