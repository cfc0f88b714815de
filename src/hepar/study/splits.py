"""The scans of a study, and which of them each fold trains and tests on."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hepar.errors import InputError, refusing_unreadable
from hepar.study.config import Data
from hepar.training.dataset import Case, files_of, find_cases

POOLED = "all"
"""The name of all held-out scans together."""


@dataclass(frozen=True)
class Scan:
    case: Case
    content: tuple[str, str]
    """The fingerprints of the image and of the mask."""
    test_set: str | None
    """None for a scan that only trains."""

    @property
    def patient(self) -> str:
        """As in `cases.csv`, or else the scan's own name."""
        case = self.case
        return case.name if case.patient == str(case.image) else case.patient


@dataclass(frozen=True)
class Fold:
    number: int
    train: tuple[Scan, ...]
    test: tuple[Scan, ...]


def folds_of(data: Data, seed: int, content_of: Callable[[list[Path]], str]) -> list[Fold]:
    """The folds, or the one fixed split. No person is on both sides of any."""
    scans = _scans(data, content_of)
    _refuse_copies(scans)
    if data.folds:
        return _crossed(scans, data.folds, seed)
    train = tuple(scan for scan in scans if scan.test_set is None)
    test = tuple(scan for scan in scans if scan.test_set is not None)
    people = {scan.case.patient: scan for scan in train}
    for scan in test:
        if other := people.get(scan.case.patient):
            raise InputError(
                f"{other.case.name} trains and {scan.case.name} tests, but both are of "
                f"{scan.patient}. Move or exclude one."
            )
    return [Fold(1, train, test)]


def _scans(data: Data, content_of: Callable[[list[Path]], str]) -> list[Scan]:
    root = data.root or Path()
    tests = data.test if isinstance(data.test, dict) else {name: (name,) for name in data.test}
    if POOLED in tests:
        raise InputError(f"{POOLED!r} stands for all test sets together. Use another name.")
    named = [(POOLED, data.datasets), (None, data.train), *tests.items()]
    folders = [(name, root / Path(f).expanduser()) for name, group in named for f in group]
    with refusing_unreadable(root):
        kept = set(find_cases([folder for _, folder in folders], data.exclude))
        scans = [
            Scan(case, (content_of(files_of(case.image)), content_of(files_of(case.label))), name)
            for name, folder in folders
            for case in find_cases([folder])
            if case in kept
        ]
    for name, _ in folders:
        if not any(scan.test_set == name for scan in scans):
            raise InputError(f"exclude leaves no scan in {name or 'train'}. Exclude fewer.")
    return scans


def _refuse_copies(scans: Iterable[Scan]) -> None:
    seen: dict[str, Scan] = {}
    for scan in scans:
        if (other := seen.setdefault(scan.content[0], scan)) is not scan:
            raise InputError(
                f"{other.case.image} and {scan.case.image} are the same scan. Use it only once."
            )


def _crossed(scans: list[Scan], count: int, seed: int) -> list[Fold]:
    """People are dealt out in a seeded order, which depends on no path."""
    names = defaultdict(list)
    for scan in scans:
        names[scan.case.patient].append(scan.case.name)
    if count > len(names):
        raise InputError(
            f"{count} folds need as many people, and the scans are of {len(names)}. Use fewer "
            "folds."
        )
    people = sorted(names, key=lambda person: min(names[person]))
    places = np.random.default_rng(seed).permutation(len(people)) % count
    fold_of = dict(zip(people, places, strict=True))
    return [
        Fold(
            n + 1,
            tuple(scan for scan in scans if fold_of[scan.case.patient] != n),
            tuple(scan for scan in scans if fold_of[scan.case.patient] == n),
        )
        for n in range(count)
    ]
