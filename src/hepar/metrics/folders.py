"""Comparing two folders of masks, case by case."""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean, stdev

from hepar.errors import InputError
from hepar.io.formats import case_name
from hepar.metrics.scores import Scores
from hepar.pairing import list_cases, pair_cases

_SETTINGS = ("neighbours", "tolerance_mm")


def paired_masks(
    results: Path, references: Path, scans: Path | None
) -> list[tuple[str, Path, Path, Path | None]]:
    """The name, result, reference and scan of each case."""
    masks = ([p for p in list_cases(folder) if p.is_file()] for folder in (results, references))
    pairs = dict(pair_cases(*masks))
    if not pairs:
        raise InputError(f"{results} and {references} hold no masks. Check the paths.")
    if scans is not None and not scans.is_dir():
        raise InputError(f"{scans} is not a folder. With folders of masks, --scan takes a folder.")
    scan_of = dict(pair_cases(list(pairs), list_cases(scans))) if scans else {}
    return [(case_name(path), path, other, scan_of.get(path)) for path, other in pairs.items()]


def summarise(cases: Iterable[Scores]) -> dict[str, dict[str, float | None]]:
    """The `mean`, sample `sd` and count `n` of each metric, over the cases that define it."""
    rows = [scores.to_dict() for scores in cases]
    columns = {
        name: [row[name] for row in rows if row[name] is not None]
        for name in rows[0]
        if name not in _SETTINGS
    }
    return {
        "mean": {name: fmean(values) if values else None for name, values in columns.items()},
        "sd": {name: stdev(values) if values[1:] else None for name, values in columns.items()},
        "n": {name: len(values) for name, values in columns.items()},
    }
