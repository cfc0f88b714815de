"""Evolving the seed by Chan–Vese."""

from dataclasses import dataclass

from skimage.segmentation import chan_vese

from hepar.changes import Changes, apply_changes, check_ranges
from hepar.methods.seeded.frame import Seeded
from hepar.methods.seeded.scene import Scene
from hepar.methods.seeded.settings import Settings
from hepar.volume import Array

_TIME_STEP = 2.0


@dataclass(frozen=True)
class ChanVese:
    mu: float = 0.1
    """The weight of the contour's length."""
    lambda_inside: float = 1.5
    """The weight of the variance inside, against 1 for that outside."""
    iterations: int = 20

    def __post_init__(self) -> None:
        check_ranges(self, mu=(0, 100), lambda_inside=(0.01, 100), iterations=(1, 1000))

    def evolve(self, scene: Scene) -> Array:
        # The solver is 2D. With the slices laid end to end, all share the two regions' means.
        strip = (-1, scene.seed.shape[2])
        inside = chan_vese(
            scene.likeness.clip(-1).reshape(strip),
            mu=self.mu,
            lambda1=self.lambda_inside,
            tol=0,
            max_num_iter=self.iterations,
            dt=_TIME_STEP,
            init_level_set=scene.seed.reshape(strip) - 0.5,
        )
        return inside.reshape(scene.seed.shape)


DEFAULTS = Settings(), ChanVese()


def load(changes: Changes, threads: int) -> Seeded:
    settings, contour = apply_changes(changes, *DEFAULTS)
    return Seeded(settings, contour.evolve)
