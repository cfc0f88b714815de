"""The choices of an `fcn-crf` training that `--set` can change."""

from hepar.changes import Changes, apply_changes
from hepar.methods.fcn_crf.settings import Settings
from hepar.training.slicewise.recipe import Recipe


def configured(changes: Changes) -> tuple[Settings, Recipe]:
    settings, recipe = apply_changes(changes, Settings(), Recipe())
    return settings, recipe
