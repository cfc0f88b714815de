"""A study's TOML file, as `docs/studies.md` describes it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hepar.errors import InputError
from hepar.io.toml import advice, among, between, read_toml
from hepar.methods import METHODS
from hepar.report.views import AXIAL, CORONAL, SAGITTAL
from hepar.study.metrics import ACCURACY, METRICS

READY_MADE = {path.stem: path for path in sorted(Path(__file__).parent.glob("papers/*.toml"))}
PLANES = {"axial": AXIAL, "coronal": CORONAL, "sagittal": SAGITTAL}
FIGURE_KEYS = {
    "dots": ("rows", "metrics"),
    "curve": ("rows", "metrics", "setting"),
    "variance": ("superpixels", "scans", "count"),
    "maps": ("rows", "planes", "scans", "count"),
    "contours": ("rows", "planes", "scans", "count"),
    "surfaces": ("rows", "scans", "count"),
}
"""The keys of each kind of figure, besides its title and note."""
SEEDS = (0, 2**32)
MINUTES = (1e-3, 1e6)


@dataclass(frozen=True, kw_only=True)
class Data:
    root: Path | None = None
    datasets: tuple[str, ...] = ()
    folds: int | None = between(2, 10_000, None)
    train: tuple[str, ...] = ()
    test: tuple[str, ...] | dict[str, tuple[str, ...]] = ()
    exclude: tuple[str, ...] = ()
    labels: tuple[int, ...] | None = None
    roi: str | None = None

    def __post_init__(self) -> None:
        crossed = self.datasets and self.folds and not (self.train or self.test)
        fixed = self.test and not (self.datasets or self.folds)
        if not (crossed or fixed):
            raise InputError(
                "[data] needs datasets and folds for cross-validation, or else train and test for "
                "fixed splits."
            )


@dataclass(frozen=True, kw_only=True)
class ArmEntry:
    method: str = among(tuple(METHODS))
    name: str | None = None
    set: dict[str, Any] = field(default_factory=dict)
    sweep: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    minutes: float | None = between(*MINUTES, None)
    seed: int | None = between(*SEEDS, None)
    model: Path | None = None
    packaged: bool = False
    maps: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Table:
    title: str
    note: str = ""
    rows: tuple[str, ...]
    reference: str | None = None
    metrics: tuple[str, ...] = among(tuple(METRICS), ACCURACY)


@dataclass(frozen=True, kw_only=True)
class Figure:
    kind: str = among(tuple(FIGURE_KEYS))
    title: str
    note: str = ""
    rows: tuple[str, ...] = ()
    metrics: tuple[str, ...] = among(tuple(METRICS), ("dice",))
    setting: str = ""
    superpixels: tuple[int, ...] = between(1, 100_000, (100, 250, 500, 1000, 2000, 3000, 5000))
    planes: tuple[str, ...] = among(tuple(PLANES), ("axial",))
    scans: tuple[str, ...] = ()
    count: int | None = between(1, 10_000, None)

    def __post_init__(self) -> None:
        keys = FIGURE_KEYS[self.kind]
        for key in sorted(set().union(*FIGURE_KEYS.values())):
            if key not in keys and getattr(self, key) != getattr(Figure, key):
                raise InputError(f"A figure of the kind {self.kind} takes no {key}. Remove it.")
            if key in keys and key in ("rows", "setting") and not getattr(self, key):
                raise InputError(f"The figure {self.title!r} lacks {key}. Add it.")


@dataclass(frozen=True, kw_only=True)
class Config:
    title: str = "Study"
    note: str = ""
    include: tuple[str, ...] = ()
    seed: int = between(*SEEDS, 0)
    minutes: float | None = between(*MINUTES, None)
    neighbours: int = 18
    tolerance_mm: float = between(0, 1000, 3.0)
    data: Data
    arm: tuple[ArmEntry, ...] = ()
    table: tuple[Table, ...] = ()
    figure: tuple[Figure, ...] = ()
    published: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.neighbours not in (6, 18, 26):
            raise InputError(f"Expected 6, 18 or 26 neighbours, got {self.neighbours}.")


def read_study(
    name: Path, root: Path | None, folds: int | None, minutes: float | None
) -> list[Config]:
    """The files that the study `name` includes, and last the study, with the given changes."""
    path = _located(name, Path())
    config = read_toml(path, Config)
    included = [read_toml(_located(Path(other), path.parent), Config) for other in config.include]
    if any(other.include for other in included):
        raise InputError(f"{path} includes a file that includes others. Name those in {path.name}.")
    if root is None and path in READY_MADE.values():
        raise InputError(f"{name} comes without scans. Name their folder with --data.")
    if folds and not config.data.folds:
        raise InputError(f"{path} has fixed splits. Leave out --folds.")
    root = (root or config.data.root or path.parent).expanduser().resolve()
    data = replace(config.data, root=root, folds=folds or config.data.folds)
    return [*included, replace(config, data=data, minutes=minutes or config.minutes)]


def _located(name: Path, folder: Path) -> Path:
    path = folder / name.expanduser()
    if path.is_file():
        return path
    if name.parent == Path() and name.stem.lower() in READY_MADE:
        return READY_MADE[name.stem.lower()]
    raise InputError(
        f"{path} is neither a file nor a ready-made study. {advice(name.stem, READY_MADE)}"
    )
