"""The choices of a cascade training that `--set` can change."""

from dataclasses import dataclass

from hepar.changes import Changes, apply_changes, check_ranges
from hepar.errors import InputError
from hepar.methods.cascade.settings import Settings


@dataclass(frozen=True)
class Recipe:
    coarse_steps: int = 7000
    """With 0, a run that starts from a model keeps its coarse network."""
    fine_steps: int = 11000
    coarse_batch: int = 6
    fine_batch: int = 3
    coarse_widths: tuple[int, int, int, int] = (16, 48, 64, 96)
    fine_widths: tuple[int, int, int, int] = (32, 64, 96, 128)
    rate: float = 0.003
    classes: int = 3
    """3 for background, interior and boundary; 2 for background and liver."""
    boundary_share: float = 0.8
    """The share of fine patches centred at informative points of the surface."""
    left_lobe_share: float = 0.0
    """The share of fine patches that are centred at the left lobe instead."""
    look_alike_share: float = 0.0
    """The share of fine patches that are centred in another organ as bright as the liver."""
    distortion_share: float = 0.0
    """The share of patches pulled out of shape, and the share with varied tissues."""
    thick_share: float = 0.0
    """The share of fine patches that are sure to get slices of 5 to 11 mm."""
    resection_share: float = 0.0
    """The share of patches that lose a lobe."""
    complication_share: float = 0.0
    """The share of patches with an effusion, gas or fat in a lesion, many lesions, or streaks."""
    collapse_share: float = 0.0
    """The share of patches in which the lung on the liver is solid, and about as bright."""
    beyond_share: float = 0.0
    """The share of coarse patches from a scan cut down to its chest or its lower abdomen."""
    mass_share: float = 0.0
    """The share of coarse patches without liver that get a mass which might pass for one."""
    swap_share: float = 0.0
    """The share of coarse patches whose head-to-foot axis changes places with another."""
    context_share: float = 0.0
    """The share of fine patches that come with a coarse probability. At 0, inference gives none."""
    retained_share: float = 0.0
    """The share of the fine network's weights that is averaged in from the model started from."""

    def __post_init__(self) -> None:
        counts = (self.coarse_steps + 1, self.fine_steps, self.coarse_batch, self.fine_batch)
        if min(*counts, *self.coarse_widths, *self.fine_widths, self.rate) <= 0:
            raise InputError("Steps, batches, widths and the rate must be above 0.")
        if self.classes not in (2, 3):
            raise InputError(f"Expected classes to be 2 or 3, got {self.classes}.")
        check_ranges(self, **{name: (0, 1) for name in vars(self) if name.endswith("_share")})


def configured(changes: Changes) -> tuple[Settings, Recipe]:
    settings, recipe = apply_changes(changes, Settings(), Recipe())
    return settings, recipe
