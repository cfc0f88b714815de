"""The choices of an auto-context training that `--set` can change."""

from dataclasses import dataclass

from hepar.changes import Changes, apply_changes
from hepar.errors import InputError
from hepar.methods.context.settings import Settings


@dataclass(frozen=True)
class Recipe:
    rounds: int = 5
    """Of context, after the appearance classifier."""
    tolerance: float = 0.002
    """The rounds have converged when one relabels less than this share of the liver."""
    slices: str = "all"
    """Or `largest`: of each scan, learn only from the slice with the most liver."""
    rays: int = 26
    """26 in space, or the 8 in the slice."""
    radii: tuple[int, ...] = (1, 2, 4, 7, 11, 16)
    """Along each ray, in voxels of the round."""
    distances: tuple[int, int] = (1, 2)
    """Between the voxels of a co-occurrence."""
    atlas: int = 1
    """0 leaves out the atlas and the body coordinates."""
    copies: int = 240
    """Scans to learn from: each case as it is, and then augmented ones up to this number."""
    samples: int = 600_000
    features: int = 160
    """How many of the candidates each round keeps."""
    folds: int = 3
    trees: tuple[int, ...] = (50, 80, 120, 150, 150, 150)
    """For each fold of the appearance classifier and of each round."""
    depth: int = 6
    rate: float = 0.2

    def __post_init__(self) -> None:
        counts = self.copies, self.samples, self.features, self.folds, *self.trees
        if min(*counts, *self.radii, *self.distances) < 1 or max(self.radii) > 1000:
            raise InputError("Counts and distances must be above 0, and radii from 1 to 1000.")
        if not (0 <= self.rounds <= 5 and 1 <= self.depth <= 10 and 0 < self.rate <= 1):
            raise InputError("Expected 0 to 5 rounds, a depth of 1 to 10 and a rate in (0, 1].")
        if self.slices not in ("all", "largest") or self.rays not in (8, 26):
            raise InputError("Expected slices to be all or largest, and rays to be 8 or 26.")


def configured(changes: Changes) -> tuple[Settings, Recipe]:
    settings, recipe = apply_changes(changes, Settings(), Recipe())
    if max(recipe.distances) >= settings.patch:
        raise InputError(f"Expected distances below the patch's side, {settings.patch}.")
    return settings, recipe
