"""Which of the structures in an RTSTRUCT or a SEG is the liver."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset

from hepar.errors import InputError
from hepar.io.dicom.items import LIVER

_LIVER_CODES = {LIVER[:2], ("T-62000", "SRT"), ("7197", "FMA")}
_LIVER_NAME = re.compile(
    r"(oar|whole|total)?"
    r"(liver|hepar|leber|lever|foie|fegato|h[ií]gado|f[ií]gado|печень|肝[臓脏臟]?)"
    r"(oar|whole|total)?"
)
# Parts and margins of the liver often carry its code.
_NOT_THE_ORGAN = re.compile(r"[gcpi]tv|prv|tumou?r|lesion|minus|lobe|left|right|remnant|normal")
_MAX_LISTED = 40


@dataclass(frozen=True)
class Structure:
    number: int
    name: str
    coded_as_liver: bool
    drawn: bool


def is_liver_code(codes: Iterable[Dataset]) -> bool:
    found = {(code.get("CodeValue"), code.get("CodingSchemeDesignator")) for code in codes}
    return bool(found & _LIVER_CODES)


def choose(path: Path, structures: Sequence[Structure], roi: str | None) -> list[Structure]:
    """The structure named `roi`, those that it joins with "+", or by default the liver."""
    if roi is None:
        return [_only(path, _livers(structures), structures, "that is plainly the liver")]
    names = [roi] if _named(structures, roi) else roi.split("+")
    return [_only(path, _named(structures, n), structures, f"named {n!r}") for n in names]


def _named(structures: Sequence[Structure], name: str) -> list[Structure]:
    exact = [s for s in structures if s.name.strip() == name.strip()]
    return exact or [s for s in structures if s.name.strip().casefold() == name.strip().casefold()]


def _livers(structures: Sequence[Structure]) -> list[Structure]:
    named = [s for s in structures if _LIVER_NAME.fullmatch(re.sub(r"[\W_]", "", s.name.lower()))]
    if any(s.drawn for s in named):
        return named
    coded = [s for s in structures if s.coded_as_liver]
    return named + [s for s in coded if not _NOT_THE_ORGAN.search(s.name.lower())]


def _only(
    path: Path, matches: list[Structure], structures: Sequence[Structure], wanted: str
) -> Structure:
    drawn = [s for s in matches if s.drawn]
    if len(drawn) == 1:
        return drawn[0]
    if len(drawn) > 1:
        remedy = "Name one with --roi" if len({s.name for s in drawn}) > 1 else "Rename one"
        raise InputError(f"{path} has several structures {wanted}: {_listed(drawn)}. {remedy}.")
    if matches:
        cause = f"{matches[0].name!r} in {path} is empty."
    else:
        cause = f"{path} has no structure {wanted}."
    others = [s for s in structures if s.drawn]
    remedy = f"Name one with --roi: {_listed(others)}." if others else "Draw it and export again."
    raise InputError(f"{cause} {remedy}")


def _listed(structures: Sequence[Structure]) -> str:
    """Their names, with any that speak of the liver first."""
    names = sorted((s.name for s in structures), key=lambda n: not _LIVER_NAME.search(n.lower()))
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(map(repr, names[:_MAX_LISTED])) + more
