"""Comparing the SBBS-CNN's speed-ups with the plain way that its benchmark times."""

import runpy
from dataclasses import replace
from pathlib import Path

from hepar.result import on_scan_grid
from support.geometry import dice

PlainCNN = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/sbbs_plain.py"))["PlainCNN"]


def agreements(method, scan):
    """The Dice of the fast mask with the plain way's, and with one that skips no air."""
    masks = [method.predict(scan), PlainCNN(method.classifier, 1).predict(scan)]
    method.classifier.settings = replace(method.classifier.settings, skip_air=False)
    masks.append(method.predict(scan))
    fast, *others = (on_scan_grid(found.probability, scan, 0.5) for found in masks)
    return [dice(fast, other) for other in others]
