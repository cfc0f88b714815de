"""Training one classifier after another.

A round fits trees once for each fold of the patients, without that fold. Each scan's next map
comes from the trees that never saw it, so the next round learns from errors as large as those on
new scans. The model holds the mean of the folds' trees.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hepar.io.atomic import atomic_write
from hepar.methods.context.rounds import Classifier
from hepar.methods.context.trees import Trees
from hepar.methods.kernels import on_threads
from hepar.reporting import Report
from hepar.resample import resample
from hepar.training.context.adaboost import Booster
from hepar.training.context.candidates import candidates
from hepar.training.context.copies import Copy
from hepar.training.context.recipe import Recipe
from hepar.training.options import Options
from hepar.volume import Array, Volume

_PILOT_TREES = 50


def checkpoint(path: Path, work: Callable[[], dict[str, Any]]) -> dict[str, Array]:
    """The arrays that `work` gives, from `path` if it was done before."""
    if not path.exists():
        arrays = work()
        with atomic_write(path) as stream:
            np.savez(stream, **arrays)
    with np.load(path) as saved:
        return dict(saved)


@dataclass(frozen=True)
class Trainer:
    copies: list[Copy]
    originals: int
    """So many of the first copies are not augmented. The rounds are scored on them."""
    atlas: Array
    recipe: Recipe
    options: Options
    report: Report

    def run(self, seconds: float) -> tuple[list[Classifier], list[float]]:
        """The classifiers, each boosted for up to `seconds`, and their out-of-fold Dice."""
        classifiers, dices = [], []
        for number in range(self.recipe.rounds + 1):
            path = self.options.work / f"round{number}.npz"
            saved = checkpoint(path, partial(self._round, number, seconds))
            if not saved:
                break
            classifiers.append(
                Classifier(saved["table"], Trees(*(saved[name] for name in Trees._fields)))
            )
            dices.append(round(float(saved["dice"]), 4))
            self.report(_activity(number), 1, f"out-of-fold Dice {dices[-1]:.4f}")
            if saved["change"] < self.recipe.tolerance:
                break
        return classifiers, dices

    def _round(self, number: int, seconds: float) -> dict[str, Any]:
        """What there is to keep of a round; nothing if the last one left no voxel in doubt."""
        table = candidates(self.recipe, with_context=number > 0)
        samples = self._each(partial(self._samples, number, table), self.copies, number, 0)
        fold_of = self._folds(number)
        folds = np.repeat([fold_of[c.patient] for c in self.copies], [len(s[1]) for s in samples])
        codes, liver = (np.concatenate(arrays, axis=-1) for arrays in zip(*samples, strict=True))
        del samples
        if not len(liver):
            return {}
        kept, fitted = self._fit(number, codes, liver, folds, seconds)
        unseen = {name: Classifier(table[kept], fitted[fold]) for name, fold in fold_of.items()}
        copies = self.copies if number < self.recipe.rounds else self.copies[: self.originals]
        scores = self._each(partial(self._advance, number, unseen), copies, number, 2)
        dice, change = np.mean([score for score in scores if score], axis=0)
        features, thresholds, votes = map(np.concatenate, zip(*fitted, strict=True))
        trees = Trees(features, thresholds, votes / len(fitted))
        return {"table": table[kept], "dice": dice, "change": change, **trees._asdict()}

    def _folds(self, number: int) -> dict[str, int]:
        """The fold of each patient in a round. Every fold gets a liver, so there may be fewer.

        With the same folds in every round, each would learn to undo what the others learned.
        """
        livers = sorted({copy.patient for copy in self.copies if copy.has_liver})
        np.random.default_rng([self.options.seed, number]).shuffle(livers)
        patients = dict.fromkeys([*livers, *(copy.patient for copy in self.copies)])
        return {name: n % min(self.recipe.folds, len(livers)) for n, name in enumerate(patients)}

    def _each(
        self, job: Callable[[Copy], Any], copies: list[Copy], number: int, third: int
    ) -> list[Any]:
        def reported(copy: Copy) -> Any:
            self.report(_activity(number), (third + copy.number / len(self.copies)) / 3, "")
            return job(copy)

        return on_threads(reported, copies, self.options.threads or 1)

    def _samples(self, number: int, table: Array, copy: Copy) -> tuple[Array, Array]:
        """The features and labels of random voxels among those that the round classifies."""
        scene = copy.scene(number, self.atlas)
        if scene is None:
            return np.empty((len(table), 0), np.uint8), np.empty(0, bool)
        liver, points = copy.liver(scene.image.grid) > 0.5, scene.points
        if self.recipe.slices == "largest":
            largest = liver.sum(axis=(1, 2)).argmax() if liver.any() else len(liver) // 2
            points = points[:, points[0] == largest]
        rng = np.random.default_rng([self.options.seed, number, copy.number])
        count = -(-self.recipe.samples // len(self.copies))
        points = points[:, np.sort(rng.permutation(points.shape[1])[:count])]
        return scene.features(table, points), liver[*points]

    def _fit(
        self, number: int, codes: Array, liver: Array, folds: Array, seconds: float
    ) -> tuple[Array, list[Trees]]:
        """The features that a short run finds most useful, and each fold's trees on them."""
        recipe, rng = self.recipe, np.random.default_rng([self.options.seed, number])
        count = max(self._folds(number).values()) + 1
        share = seconds / (count + 1)
        pilot = Booster(recipe.depth, 0.5, self.options.threads or 1)
        trees = min(_PILOT_TREES, recipe.trees[number])
        _, gains = pilot.fit(codes[:, ::2].copy(), liver[::2], trees, rng, time.monotonic() + share)
        kept = np.sort(np.argsort(-gains, kind="stable")[: recipe.features])
        booster, codes = Booster(recipe.depth, recipe.rate, pilot.threads), codes[kept]
        fitted = []
        for fold in range(count):
            self.report(_activity(number), (1 + fold / count) / 3, "")
            others = (folds != fold) | (folds == fold).all()
            taught = codes.compress(others, axis=1), liver[others]
            fitted.append(
                booster.fit(*taught, recipe.trees[number], rng, time.monotonic() + share)[0]
            )
        return kept, fitted

    def _advance(
        self, number: int, unseen: dict[str, Classifier], copy: Copy
    ) -> tuple[float, float] | None:
        """Write a copy's next map. Of an original liver: its Dice, and the share relabelled."""
        scene, prior = copy.scene(number, self.atlas), copy.prior(number)
        found = prior if scene is None else scene.classified(unseen[copy.patient])
        assert found is not None
        copy.keep(f"map{number}", found, np.float16)
        if copy.number >= self.originals or not (mask := copy.read("liver")).array.any():
            return None
        liver = found.array > 0.5
        true_ml = mask.array.sum() / 255 * mask.grid.voxel_ml
        found_ml = liver.sum() * found.grid.voxel_ml
        shared_ml = copy.liver(found.grid)[liver].sum() * found.grid.voxel_ml
        return 2 * shared_ml / (true_ml + found_ml), _relabelled(found, prior)


def _relabelled(found: Volume, prior: Volume | None) -> float:
    """The voxels whose label changed, as a share of the liver; 1 if there is none to compare."""
    liver = found.array > 0.5
    if prior is None or not liver.any():
        return 1.0
    return np.count_nonzero(liver != (resample(prior, found.grid).array > 0.5)) / liver.sum()


def _activity(number: int) -> str:
    return f"Training round {number}" if number else "Training on appearance"
