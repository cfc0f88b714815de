"""Evolving the seed by ITK's sparse-field level set."""

from dataclasses import dataclass

import numpy as np
import SimpleITK

from hepar.changes import Changes, apply_changes, check_ranges
from hepar.methods.seeded.frame import Seeded
from hepar.methods.seeded.scene import Scene
from hepar.methods.seeded.settings import Settings
from hepar.volume import Array


@dataclass(frozen=True)
class LevelSet:
    curvature: float = 0.2
    """The weight of the curvature in voxels, against 1 for the speed."""
    iterations: int = 60

    def __post_init__(self) -> None:
        check_ranges(self, curvature=(0, 100), iterations=(1, 5000))

    def evolve(self, scene: Scene) -> Array:
        """Region competition: the front advances on liver-like voxels, and retreats on others."""
        solver = SimpleITK.ThresholdSegmentationLevelSetImageFilter()
        solver.SetNumberOfThreads(1)  # The sparse-field solver is serial in any case.
        # The speed is the distance to the nearer threshold, so here it is the likeness itself.
        solver.SetLowerThreshold(0)
        solver.SetUpperThreshold(4)
        solver.SetCurvatureScaling(self.curvature)
        solver.SetNumberOfIterations(self.iterations)
        solver.SetMaximumRMSError(0)
        start, speed = (
            SimpleITK.GetImageFromArray(array.astype(np.float32))
            for array in (0.5 - scene.seed, scene.likeness)
        )
        outside_voxels = SimpleITK.GetArrayFromImage(solver.Execute(start, speed))
        return np.clip(0.5 - outside_voxels, 0, 1)


DEFAULTS = Settings(), LevelSet()


def load(changes: Changes, threads: int) -> Seeded:
    settings, front = apply_changes(changes, *DEFAULTS)
    return Seeded(settings, front.evolve)
