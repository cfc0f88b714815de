"""From a list of cases to an auto-context model file."""

import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from hepar.cpus import available_cpus
from hepar.errors import InputError
from hepar.methods.context.model import Model, save_model
from hepar.methods.context.settings import Settings
from hepar.methods.kernels import on_threads
from hepar.reporting import Report
from hepar.training.cache import Preparation, Prepared, prepare_all
from hepar.training.context.augment import augmented, original
from hepar.training.context.copies import Copy, build_atlas
from hepar.training.context.recipe import Recipe, configured
from hepar.training.context.rounds import Trainer, checkpoint
from hepar.training.dataset import Case
from hepar.training.options import Options
from hepar.training.record import run_record
from hepar.training.workspace import open_workspace

_COPYING_SHARE = 0.1
"""Of a time limit. The rounds then need about five times as long to read those copies."""
_BOOSTING_SHARE = 0.3
_WALK = ("alpha", "beta", "seed_margin")
"""No round depends on these, so a finished run can be repeated with others at no cost."""


def train(cases: list[Case], model: Path, options: Options, report: Report) -> bool:
    """Train, or resume after the last finished round, and write `model`."""
    settings, recipe = configured(options.changes)
    if options.stage is not None or options.device == "cuda":
        raise InputError("context trains in one stage, on the CPU. Leave out --stage and --device.")
    choices = {name: getattr(options, name) for name in ("seed", "labels", "roi", "minutes")}
    choices |= {"method": "context", "scans": [case.name for case in cases]}
    choices |= {name: value for name, value in asdict(settings).items() if name not in _WALK}
    open_workspace(options.work, cases, choices | asdict(recipe))
    how = Preparation(settings.window_hu, (1.5, 1.5, 1.5), None, options.labels, options.roi)
    scans = prepare_all(cases, how, options, report)

    options = replace(options, threads=options.threads or available_cpus())
    seconds = 60 * (options.minutes or np.inf)
    with threadpool_limits(1, "blas"):
        copies, atlas = _copies(scans, settings, recipe, options, seconds * _COPYING_SHARE, report)
        trainer = Trainer(copies, len(scans), atlas, recipe, options, report)
        classifiers, dices = trainer.run(seconds * _BOOSTING_SHARE / (recipe.rounds + 1))
    record = {
        **run_record(cases, options.seed, recipe),
        "copies": len(copies),
        "out_of_fold_dice": dices,
    }
    settings = replace(settings, spacings_mm=settings.spacings_mm[: len(classifiers)])
    save_model(Model(settings, atlas, classifiers), model, record)
    return True


def _copies(
    scans: list[Prepared],
    settings: Settings,
    recipe: Recipe,
    options: Options,
    seconds: float,
    report: Report,
) -> tuple[list[Copy], np.ndarray]:
    """Each scan as it is and then augmented ones, for up to `seconds`; and the atlas."""
    folder = options.work / "copies"
    folder.mkdir(exist_ok=True)
    # Scans without a liver are easy, and get every fourth turn only.
    turns = [n for turn in range(4) for n, s in enumerate(scans) if turn == 0 or len(s.surface)]
    sources = [scans[turns[n % len(turns)]] for n in range(max(recipe.copies, len(scans)))]
    copies = [
        Copy(folder, n, s.patient, len(s.surface) > 0, settings) for n, s in enumerate(sources)
    ]
    deadline = time.monotonic() + seconds

    def make(copy: Copy) -> bool:
        scan = sources[copy.number]
        if copy.number < len(scans):
            image, liver = original(scan)
        elif time.monotonic() < deadline:
            rng = np.random.default_rng([options.seed, copy.number])
            image, liver = augmented(scan, min(settings.spacings_mm), settings.window_hu, rng)
        else:
            return False
        copy.keep("hu", image, np.int16)
        copy.keep("liver", liver, np.uint8)
        report("Augmenting", (copy.number + 1) / len(copies), "")
        return True

    def make_all() -> dict[str, np.ndarray]:
        made = on_threads(make, copies, options.threads or 1)
        return {"made": np.flatnonzero(made), "atlas": build_atlas(copies[: len(scans)])}

    saved = checkpoint(options.work / "copies.npz", make_all)
    return [copies[number] for number in saved["made"]], saved["atlas"]
