"""The two recipes, and the choices of a training that `--set` can change."""

from dataclasses import dataclass

from hepar.changes import Changes, apply_changes, check_ranges, setting_name
from hepar.errors import InputError
from hepar.methods.sbbs.settings import Settings


@dataclass(frozen=True)
class Schedule:
    """How a CifarNet learns. The defaults are the paper's, where it gives one that works."""

    steps: int = 100_000
    batch: int = 128
    widths: tuple[int, int, int] = (16, 32, 64)
    """Of the two convolutions and the dense layer."""
    centre: bool = True
    """The network stretches its input to −2 to 2. On 0 to 1, tanh easily saturates."""
    lrn: bool = True
    optimiser: str = "adam"
    rate: float = 0.001
    weight_decay: float = 0.004
    average_decay: float = 0.9
    brightness: float = 0.05
    """The largest random shift of a 2D patch, as a share of the window."""
    slices: int = 40
    """Of each scan, to draw 2D patches from."""

    def __post_init__(self) -> None:
        if min(self.steps, self.batch, *self.widths, self.rate, self.slices) <= 0:
            raise InputError("steps, batch, widths, rate and slices must be above 0.")
        check_ranges(self, weight_decay=(0, 1), average_decay=(0, 0.9999), brightness=(0, 1))
        if self.optimiser not in ("adam", "muon"):
            raise InputError(f"Expected the optimiser adam or muon, got {self.optimiser!r}.")


@dataclass(frozen=True)
class Recipe(Schedule):
    recipe: str = "published"
    label_by: str = "superpixel"
    """Whose share of liver equation 1 takes: the superpixel's, or its 2D patch's."""
    boundary_patches: int = 5
    """How often a boundary superpixel counts."""
    crop: tuple[int, int, int] = (72, 108, 108)
    """The voxels whose supervoxels train together."""
    relation_width: int = 0
    """Of the network that passes messages between supervoxels. 0 leaves it out."""
    tuning_scans: int = 4
    """How many training scans choose the settings that are learned."""
    tune_outline: bool = False
    """Learn the smoothing and both radii, and not only the threshold."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label_by not in ("superpixel", "patch"):
            raise InputError(f"Expected label_by superpixel or patch, got {self.label_by!r}.")
        check_ranges(self, boundary_patches=(1, 5), tuning_scans=(1, 100), relation_width=(0, 512))
        if not all(16 <= side <= 512 and side % 2 == 0 for side in self.crop):
            raise InputError("Expected even crop sides from 16 to 512.")


_RECIPES = {
    "published": (Settings(), Recipe()),
    "supervoxel": (
        Settings(
            window_hu=(-160.0, 240.0),
            spacing_mm=2.0,
            patch=14,
            kernel=3,
            volumetric=True,
            entropy_window=5,
            min_entropy=0.0,
        ),
        Recipe(
            recipe="supervoxel",
            steps=9800,
            batch=1,
            widths=(16, 32, 48),
            lrn=False,
            optimiser="muon",
            rate=0.003,
            boundary_patches=1,
            relation_width=32,
            tuning_scans=8,
            tune_outline=True,
        ),
    ),
}


def configured(changes: Changes) -> tuple[Settings, Recipe]:
    """The recipe that `changes` names, with the rest of them put in."""
    named = {setting_name(name): str(value).strip().lower() for name, value in changes.items()}
    name = named.get("recipe", "supervoxel")
    if name not in _RECIPES:
        raise InputError(f"There is no recipe {name!r}. Choose {' or '.join(_RECIPES)}.")
    settings, recipe = apply_changes(changes, *_RECIPES[name])
    if settings.volumetric:
        idle = ["superpixels", "label_by", "slices", "brightness"]
    else:
        idle = ["supervoxel", "crop"] + ["relation_width"] * (recipe.relation_width > 0)
    if recipe.optimiser == "muon":
        idle += ["weight_decay", "average_decay"]
    given = [key for key in idle if key in named or key == "relation_width"]
    if given:
        other = next(each for each in _RECIPES if each != name)
        raise InputError(f"{given[0]} has no effect here. Leave it out, or set recipe={other}.")
    return settings, recipe
