"""Probability maps, painted from their superpixels only when asked for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hepar.methods.sbbs.regions import BOUNDARY, INTERIOR
from hepar.methods.sbbs.settings import Settings
from hepar.methods.sbbs.slic import Superpixels
from hepar.volume import Array, Volume

_CLASSES = {
    "interior": slice(INTERIOR, BOUNDARY),
    "boundary": slice(BOUNDARY, None),
    "fused": slice(INTERIOR, None),
}


@dataclass(eq=False)
class Maps(Mapping[str, Volume]):
    settings: Settings
    image: Volume
    """The scan as it was preprocessed."""
    regions: Superpixels
    chances: Array
    """For each superpixel, the probability of each class."""
    thresholded: Volume | None = None
    """The liver before morphology, if there is one."""

    def __getitem__(self, name: str) -> Volume:
        if name == "thresholded" and self.thresholded is not None:
            return self.thresholded
        chance = self.chances[:, _CLASSES[name]].sum(axis=1)
        return Volume(chance[self.regions.labels], self.image.affine)

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        yield from _CLASSES
        if self.thresholded is not None:
            yield "thresholded"

    def __len__(self) -> int:
        return len(_CLASSES) + (self.thresholded is not None)
