"""What can be measured on one held-out scan."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hepar.findings import EDITED, Findings
from hepar.metrics.scores import score
from hepar.report.preview import fitting_scale
from hepar.report.views import Scene, grey_levels
from hepar.resample import covered_box
from hepar.result import Result, on_scan_grid
from hepar.study.config import PLANES
from hepar.volume import Array, Volume

PANEL_PX = (440, 352)


class Want(NamedTuple):
    """Something to measure."""

    kind: str
    """`scores`, `patch_accuracy`, `surfaces`, `variance` or the name of a plane."""
    of: str = ""
    """A map, or nothing for the result. For `variance`, the count of superpixels."""

    def __str__(self) -> str:
        return f"{self.kind}.{self.of}"


@dataclass(frozen=True)
class Scoring:
    labels: tuple[int, ...] | None
    roi: str | None
    neighbours: int
    tolerance_mm: float


@dataclass
class Outcome:
    """A result beside its reference."""

    result: Result
    reference: Volume
    scoring: Scoring
    threads: int

    def measure(self, want: Want) -> dict[str, Any]:
        """Numbers or else small pictures, by name."""
        if want.kind == "scores":
            choices = self.scoring.neighbours, self.scoring.tolerance_mm, self.threads
            return score(self._on_grid(want.of, 0.5), self.reference, *choices).to_dict()
        if want.kind == "patch_accuracy":
            from hepar.methods.sbbs.analysis import patch_accuracy

            return {want.kind: patch_accuracy(self.result.working_maps, self.reference)}
        if want.kind == "surfaces":
            from hepar.study.surfaces import draw_surfaces

            return draw_surfaces(self._on_grid(want.of, 0.5), self.reference)
        return self._planes(want)

    def _on_grid(self, name: str, threshold: float | None) -> Volume:
        """The mask, or the map `name`. A step that was never reached found nothing."""
        result, maps = self.result, self.result.working_maps
        if not name or (name not in maps and result.box is None):
            return result.mask
        if name not in maps and name.startswith("round"):  # The training converged before it.
            name = [step for step in maps if step != "walk"][-1]
        if threshold is None or name not in maps:
            return result.map(name)
        return on_scan_grid(maps[name], result.scan, threshold)

    @cached_property
    def _scene(self) -> Scene:
        return Scene.of(Findings(scan=self.result.scan, mask=self.reference, method=EDITED))

    def _planes(self, want: Want) -> dict[str, Array]:
        """The plane with the most reference liver, and how it lies in a panel."""
        scene, view = self._scene, PLANES[want.kind]
        index = scene.centre[view.axis]
        whole = self._on_grid(want.of, None).upright()
        found = view.plane(whole.cropped(covered_box(whole.grid, scene.scan.grid)), index)
        px_per_mm = fitting_scale(scene, view, PANEL_PX)
        return {
            "scan": grey_levels(view.plane(scene.scan, index)),
            "reference": view.plane(scene.mask, index),
            "found": np.rint(255.0 * found).astype(np.uint8),
            "placement": view.placement(scene.scan, PANEL_PX, px_per_mm),
        }


def variance_of(scan: Volume, want: Want) -> dict[str, Any]:
    from hepar.methods.sbbs.analysis import variance_curve

    return {want.kind: variance_curve(scan, [int(want.of)])[0]}
