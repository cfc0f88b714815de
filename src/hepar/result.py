"""What segmenting a scan gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hepar.errors import InputError
from hepar.findings import ExportOptions, Findings
from hepar.io import AnyPath
from hepar.io.atomic import check_destination
from hepar.outputs import check_outputs, input_files, write_findings, write_volume
from hepar.resample import covered_box, resample_slabs
from hepar.volume import Array, Volume, bounding_box


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Result(Findings):
    working_probability: Volume | None = None
    """The probability on the method's own cropped grid."""
    working_maps: Mapping[str, Volume] = field(default_factory=dict)
    """The probabilities of the method's steps by name, each on its own grid."""
    confidence: float | None = None
    """The method's own score for its outline, at most 1; a low one raises `low_confidence`."""
    other_inputs: tuple[Path, ...] = ()
    """The model or the edited mask that this came from; no output may replace one."""

    @cached_property
    def probability(self) -> Volume:
        """The liver's probability in float32 on the scan's grid, resampled on first use."""
        if self.working_probability is None:
            return Volume(self.mask.array.astype(np.float32), self.mask.affine, self.mask.source)
        return on_scan_grid(self.working_probability, self.scan)

    def map(self, name: str) -> Volume:
        """One of `working_maps` in float32 on the scan's grid."""
        if name not in self.working_maps:
            known = ", ".join(self.working_maps) or "none"
            raise InputError(f"There is no map {name!r}. This result has: {known}.")
        return on_scan_grid(self.working_maps[name], self.scan)

    def save(self, path: AnyPath, **options: Any) -> None:
        """Write the format that the name asks for. `options` are those of `ExportOptions`."""
        path, choices = Path(path).expanduser(), ExportOptions(**options)
        check_destination(path, self.other_inputs)
        check_outputs([path], self.scan, choices)
        write_findings(self, path, choices)

    def save_probability(self, path: AnyPath, name: str | None = None) -> None:
        """Write `probability`, or the map `name`, as NIfTI, NRRD or MetaImage."""
        path = Path(path).expanduser()
        check_destination(path, input_files(self.scan) + self.other_inputs)
        write_volume(self.probability if name is None else self.map(name), path)


def on_scan_grid(
    probability: Volume, scan: Volume, threshold: float | None = None, threads: int = 1
) -> Volume:
    """Interpolate `probability` onto the grid of `scan`; with `threshold`, to a uint8 mask."""
    whole = scan.blank(np.float32 if threshold is None else np.uint8)
    box = bounding_box(probability.array > (threshold or 0), margin=1)
    if box is None:
        return whole
    view = whole.aligned(probability.affine)
    view = view.cropped(covered_box(view.grid, probability.grid.cropped(box)))

    def take(rows: slice, slab: Array) -> None:
        view.array[rows] = slab.clip(0, 1) if threshold is None else slab > threshold

    resample_slabs(probability, view.grid, take, average=False, threads=threads)
    return whole
