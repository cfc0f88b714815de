"""The settings that the model-based methods share."""

from dataclasses import dataclass

from hepar.changes import check_ranges


@dataclass(frozen=True)
class Settings:
    spacing_mm: float = 3.0
    darker: float = 2.5
    brighter: float = 2.2
    """Tissue is like the liver within so many standard deviations below and above its level."""
    core_mm: float = 9.0
    """The seed is where a ball of this radius fits into such tissue."""
    reach_mm: float = 40.0
    """How far from the seed the liver may go on."""
    barrier: float = 8.0
    """How much longer the way counts through tissue at the limit of likeness."""

    def __post_init__(self) -> None:
        check_ranges(
            self,
            spacing_mm=(1.5, 6),
            darker=(0.5, 20),
            brighter=(0.5, 20),
            core_mm=(3, 30),
            reach_mm=(1, 150),
            barrier=(0, 100),
        )
