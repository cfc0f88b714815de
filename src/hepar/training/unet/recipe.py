"""The choices of a `unet` training that `--set` can change."""

from hepar.changes import Changes, apply_changes
from hepar.methods.slicewise.settings import SliceSettings
from hepar.training.slicewise.recipe import Recipe


def configured(changes: Changes) -> tuple[SliceSettings, Recipe]:
    settings, recipe = apply_changes(changes, SliceSettings(), Recipe())
    return settings, recipe
