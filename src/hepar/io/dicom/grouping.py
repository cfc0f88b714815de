"""From the images of an export to its numbered volumes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from hepar.io.dicom.geometry import Layout, lay_out
from hepar.io.dicom.headers import Contents, printable
from hepar.io.dicom.images import Damaged, Image, Traits
from hepar.io.dicom.phases import grouped, split_phases

_SAME_GEOMETRY = 1e-3
_MAP_TYPES = {
    *("RCBF", "RCBV", "MTT", "TTP", "EFF_ATOMIC_NUM", "ELECTRON_DENSITY", "MAT_SPECIFIC"),
    *("MAT_FRACTIONAL", "MAT_VALUE_BASED"),
}
# "US", unspecified, is not among these: converters put it on ordinary CT.
_OTHER_UNITS = {"MGML", "MG/ML", "MG/CM3", "Z_EFF", "ED", "EDW", "PCT", "OD"}


@dataclass(frozen=True, eq=False)
class Stack:
    """The images of one volume, in rising order along the normal."""

    series: int
    """The number that `--series` takes."""
    images: tuple[Image, ...]
    layout: Layout
    phase: int
    """From 1, in order of scanning, where a DICOM series holds several volumes; otherwise 0."""
    damage: str | None

    @property
    def traits(self) -> Traits:
        return self.images[len(self.images) // 2].traits

    @property
    def unreadable(self) -> str | None:
        """Why it cannot be read."""
        return self.damage or self.layout.problem

    @property
    def unfit(self) -> str | None:
        """Why it cannot be segmented, though it can be read."""
        words = set(self.traits.image_type)
        if words >= {"DERIVED", "PERFUSION"}:
            return "a perfusion map, not CT in Hounsfield units"
        if found := (words & _MAP_TYPES) or ({self.traits.rescale_type} & _OTHER_UNITS):
            return f"a map of {min(found)}, not CT in Hounsfield units"
        return "a single slice" if len(self.images) == 1 else None

    @property
    def description(self) -> str:
        """One line that does not say who the patient is."""
        count = len(self.images)
        step = "" if self.layout.problem else f" at {self.layout.grid.spacing_mm[2]:.3g} mm"
        parts = (
            self.traits.description or "CT",
            f"phase {self.phase}" if self.phase else "",
            f"{count} slices{step}" if count > 1 else "1 slice",
        )
        return ", ".join(filter(None, parts))


def find_stacks(contents: Contents) -> list[Stack]:
    """The volumes, numbered by patient, exam, DICOM series number and order of scanning."""
    distinct = _without_copies(contents.images)
    damage = _Damage(contents.damaged, distinct)
    stacks: list[Stack] = []
    exams = grouped(_with_one_study(distinct), lambda image: image.traits.visit.key)
    for exam in sorted(exams, key=lambda images: min(image.traits.visit for image in images)):
        found = [
            volume
            for series in grouped(exam, _series_key)
            for parallel in _same_geometry(series)
            for volume in _numbered_phases(parallel)
        ]
        # Beside a volume, lone slices are bolus tracking, reference pictures and the like.
        for phase, images in [volume for volume in found if len(volume[1]) > 1] or found:
            stack = Stack(len(stacks) + 1, tuple(images), lay_out(images), phase, damage.of(images))
            stacks.append(stack)
    return stacks


def _numbered_phases(images: list[Image]) -> Iterator[tuple[int, list[Image]]]:
    phases = split_phases(images)
    phases = [phase for phase in phases if len(phase) > 1] or phases[:1]
    for number, phase in enumerate(phases, 1):
        yield number if len(phases) > 1 else 0, phase


def _without_copies(images: list[Image]) -> list[Image]:
    """Of copies, the largest file stays, since another may have been cut short."""
    kept: dict[Any, Image] = {}
    for image in sorted(images, key=lambda image: -image.member.size_bytes):
        # The rest of the key is for anonymisers that give every image the same UID.
        identity = image.sop_instance_uid or image.member
        place = image.frame, image.position_lps, image.acquisition
        kept.setdefault((identity, place, image.traits.visit, image.traits.series_uid), image)
    return sorted(kept.values(), key=lambda image: (image.member, image.frame or 0))


def _with_one_study(images: list[Image]) -> Iterator[Image]:
    """Some converters give each slice of a series a new study UID. The first stands for all."""

    def owner(image: Image) -> tuple[Any, ...]:
        return image.traits.visit._replace(study_uid=""), image.traits.series_uid

    for series in grouped(images, owner):
        first = series[0].traits
        studies = {image.traits.visit.study_uid for image in series}
        if first.series_uid and len(studies) == len(series) > 1:
            series = [i._replace(traits=replace(i.traits, visit=first.visit)) for i in series]
        yield from series


def _series_key(image: Image) -> tuple[Any, ...]:
    traits = image.traits
    if traits.series_uid:
        return traits.series_number, traits.series_uid
    rest = image.member.folder, traits.description, traits.frame_of_reference_uid
    return traits.series_number, "", *rest


def _same_geometry(images: list[Image]) -> list[list[Image]]:
    """Group by size, pixel spacing and orientation, whose last digits vary from slice to slice."""
    seen: list[tuple[float, ...]] = []

    @cache
    def nearest(traits: Traits) -> tuple[float, ...]:
        own = (traits.rows, traits.columns, *traits.pixel_mm, *traits.orientation)
        for other in seen:
            if all(abs(a - b) <= _SAME_GEOMETRY for a, b in zip(own, other, strict=True)):
                return other
        seen.append(own)
        return own

    return grouped(images, lambda image: nearest(image.traits))


class _Damage:
    """Finds the damaged file that may belong to a volume, so that none is silently shorter.

    A file too short to name its series counts against the volumes in its folder. One that is not
    DICOM at all counts only if it is named as their slices are.
    """

    def __init__(self, damaged: list[Damaged], images: list[Image]) -> None:
        intact = Counter(image.sop_instance_uid for image in images if image.frame in (None, 1))
        self._files: dict[tuple[str, ...], list[Damaged]] = defaultdict(list)
        for file in damaged:
            if file.sop_instance_uid and intact[file.sop_instance_uid] == 1:
                continue  # A bad copy of a slice that is there.
            if file.series_uid:
                self._files["series", file.series_uid].append(file)
            elif file.is_dicom:
                self._files["folder", file.member.folder].append(file)
            else:
                self._files["name", file.member.folder, _pattern(file.member.name)].append(file)

    def of(self, images: list[Image]) -> str | None:
        for image in images if self._files else ():
            folder = image.member.folder
            for key in (
                ("series", image.traits.series_uid),
                ("folder", folder),
                ("name", folder, _pattern(image.member.name)),
            ):
                for file in self._files.get(key, ()):
                    return f"{printable(file.member.name)} {file.cause}"
        return None


def _pattern(name: str) -> str:
    return re.sub(r"\d[\d.]*", "0", name.rpartition("/")[2])
