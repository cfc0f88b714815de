"""From a list of cases to an SBBS-CNN model file."""

from pathlib import Path

import torch

from hepar.changes import setting_name
from hepar.methods.sbbs.classifier import Classifier
from hepar.methods.sbbs.method import SuperpixelCNN
from hepar.reporting import Report
from hepar.training.dataset import Case
from hepar.training.export import to_onnx
from hepar.training.options import Options
from hepar.training.run import Run
from hepar.training.sbbs.bank import PatchTask
from hepar.training.sbbs.cifarnet import CifarNet
from hepar.training.sbbs.fit import fit
from hepar.training.sbbs.recipe import configured
from hepar.training.sbbs.superpixels import choose_patches
from hepar.training.sbbs.supervoxels import SupervoxelTask
from hepar.training.sbbs.tuning import tuning_scans, with_outline, with_size
from hepar.volume import Array

_OUTLINE = ("skip_air", "smoothing_mm", "threshold", "morphology", "opening_mm", "closing_mm")
_AFTER_THE_NETWORK = (*_OUTLINE, "tune_outline")


def train(cases: list[Case], model: Path, options: Options, report: Report) -> bool:
    """Train, or resume, and write `model`."""
    settings, recipe = configured(options.changes)
    run = Run("sbbs", cases, options, report, settings, recipe, free=_AFTER_THE_NETWORK)
    scans = run.prepare((settings.spacing_mm,) * 3, None)
    few = tuning_scans(scans, recipe.tuning_scans)
    settings = with_size(settings, few)

    dims = settings.dims
    cifarnet, parts = CifarNet(dims, settings, recipe, settings.classes), {}
    if settings.volumetric:
        task = SupervoxelTask(cifarnet, run, settings, scans)
        fit(run, task)
        if task.relations is not None:
            nodes = torch.zeros(1, 5, 6, 7, task.relations.embed.in_features)
            parts["relations.onnx"] = to_onnx(
                task.relations, [{"nodes": nodes}], ["chances"], False
            )
    else:

        def choose(image: Array, liver: Array, _: object) -> tuple[Array, Array]:
            return choose_patches(image, liver, settings, recipe)

        fit(run, PatchTask(cifarnet, run, scans, choose))
    example = {
        "images": torch.zeros(2, *[settings.patch + 2] * dims),
        "cells": torch.ones(3, 1 + dims, dtype=torch.int64),
    }
    parts["patches.onnx"] = to_onnx(cifarnet, [example], ["features", "chances"], quantised=False)

    learned = {"threshold"} if settings.threshold == 0 else set()
    if recipe.tune_outline:
        radii = ("opening_mm", "closing_mm") if settings.morphology else ()
        learned |= {"smoothing_mm", *radii} - set(map(setting_name, options.changes))
    threads = torch.get_num_threads()
    method = SuperpixelCNN(Classifier(settings, parts, threads, "cpu"), threads)
    settings, dice = with_outline(method, few, learned, report)
    run.write(model, parts, settings, tuning_dice=round(dice, 4))
    return True
