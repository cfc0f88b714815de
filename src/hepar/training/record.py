"""What every model file says of the run that made it."""

from dataclasses import asdict
from typing import Any

from hepar import __version__
from hepar.training.dataset import Case


def run_record(cases: list[Case], seed: int, recipe: Any) -> dict[str, Any]:
    return {
        "hepar": __version__,
        "seed": seed,
        "scans": len(cases),
        "patients": len({case.patient for case in cases}),
        "recipe": asdict(recipe),
    }
