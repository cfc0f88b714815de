"""The scans that the rounds learn from, and their latest maps. All stay on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hepar.io.atomic import atomic_write
from hepar.methods.context.atlas import SHAPE, body_grid
from hepar.methods.context.filters import blurred
from hepar.methods.context.rounds import Scene, Subject
from hepar.methods.context.settings import Settings
from hepar.resample import resample
from hepar.volume import Array, Grid, Volume


@dataclass(frozen=True)
class Copy:
    """A case, as it is or augmented."""

    folder: Path
    number: int
    patient: str
    has_liver: bool
    settings: Settings

    def keep(self, name: str, volume: Volume, dtype: type) -> None:
        with atomic_write(self._path(name)) as stream:
            np.savez(stream, array=volume.array.astype(dtype), affine=volume.affine)

    def read(self, name: str) -> Volume:
        with np.load(self._path(name)) as saved:
            return Volume(saved["array"], saved["affine"])

    def liver(self, grid: Grid) -> Array:
        """Each voxel's share of liver."""
        return resample(self.read("liver"), grid).array / 255

    def subject(self) -> Subject:
        return Subject(self.read("hu"), self.settings)

    def prior(self, number: int) -> Volume | None:
        """The map that round `number` starts from."""
        return resample(last := self.read(f"map{number - 1}"), last.grid) if number else None

    def scene(self, number: int, atlas: Array) -> Scene | None:
        """What round `number` sees, unless an earlier one found no liver."""
        subject, prior = self.subject(), self.prior(number)
        image = subject.image(self.settings.spacings_mm[number], prior)
        return None if image is None else Scene(subject, image, prior, atlas)

    def _path(self, name: str) -> Path:
        return self.folder / f"{self.number}-{name}.npz"


def build_atlas(copies: list[Copy]) -> Array:
    """The share of the livers that hold each voxel, with their centres at the middle slice.

    A slice that a scan lacks is left out of the mean. The result is all zero without any liver.
    """
    total, scanned = np.zeros(SHAPE, np.float32), np.zeros(SHAPE[0], np.float32)
    for copy in copies:
        tissue = copy.subject().tissue
        liver = Volume(copy.liver(tissue.grid), tissue.affine)
        grid = body_grid(tissue, liver)
        seen = resample(liver, grid).array
        if seen.any():
            at = np.arange(len(seen))
            at += SHAPE[0] // 2 - round(np.average(at, weights=seen.sum(axis=(1, 2))))
            kept = (at >= 0) & (at < SHAPE[0])
            total[at[kept]] += seen[kept]
            scanned[at[kept]] += 1
    atlas = blurred(total / scanned.clip(1)[:, None, None], 1)
    return np.rint(255 * atlas) / 255
