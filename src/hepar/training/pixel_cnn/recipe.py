"""The choices of a `pixel-cnn` training that `--set` can change."""

from dataclasses import dataclass

from hepar.changes import Changes, apply_changes
from hepar.errors import InputError
from hepar.methods.sbbs.settings import Patches
from hepar.training.sbbs.recipe import Schedule


@dataclass(frozen=True)
class Recipe(Schedule):
    patches: int = 2000
    """From each scan."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.slices <= self.patches <= 1_000_000:
            raise InputError(f"Expected {self.slices} to a million patches, got {self.patches}.")


def configured(changes: Changes) -> tuple[Patches, Recipe]:
    settings, recipe = apply_changes(changes, Patches(), Recipe())
    return settings, recipe
