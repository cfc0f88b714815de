"""Labelled 2D patches, kept as places in slices on disk, and a CifarNet's task on them."""

import tempfile
from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from hepar.errors import InputError
from hepar.methods.sbbs.preprocess import axial_slice, with_margin
from hepar.resample import resample, respaced
from hepar.training.cache import Prepared
from hepar.training.run import Run
from hepar.training.sbbs.cifarnet import CifarNet
from hepar.volume import Array, Grid

type Chooser = Callable[[Array, Array, Generator], tuple[Array, Array]]
"""From a slice and its liver, the centres (y, x) of its patches and their classes."""

_LIVER_SLICES = 0.75
_BESIDE_LIVER_MM = 10


class PatchTask:
    """Patches at random, with random brightness and left-right flips."""

    def __init__(self, network: CifarNet, run: Run, scans: list[Prepared], choose: Chooser) -> None:
        self.network, self.run = network.to(run.device), run
        rows, start = [], 0
        with tempfile.TemporaryFile(dir=run.options.work) as file:
            for number, scan in enumerate(scans):
                rng = np.random.default_rng([run.options.seed, number])
                for image, liver in self._slices(scan, rng):
                    centres, classes = choose(image, liver, rng)
                    y, x = np.clip(np.rint(centres + 0.5), 0, image.shape).astype(int).T
                    wide = with_margin(image, run.settings, 2).astype(np.float16)
                    width = np.full(len(y), wide.shape[1])
                    rows.append(np.column_stack([start + y * width + x, width, classes]))
                    start += file.write(wide.tobytes()) // wide.itemsize
                run.report("Choosing patches", (number + 1) / len(scans), "")
            file.flush()
            self._pixels = np.memmap(file, np.float16, "r")
        self.table = np.concatenate(rows)
        """For each patch: its first pixel, the width of its slice, and its class."""
        if not self.table[:, 2].any():
            raise InputError("No patch shows liver. Lower min_entropy, or raise slices.")

    def batch(self, rng: Generator) -> tuple[Tensor, ...]:
        recipe, side = self.run.recipe, np.arange(self.run.settings.patch)
        start, width, classes = self.table[rng.integers(len(self.table), size=recipe.batch)].T
        columns = np.where(rng.random((recipe.batch, 1)) < 0.5, side, side[::-1])
        places = (start[:, None] + width[:, None] * side)[:, :, None] + columns[:, None]
        patches = torch.from_numpy(np.asarray(self._pixels[places])).float()
        shifts = rng.uniform(-recipe.brightness, recipe.brightness, (recipe.batch, 1, 1))
        patches += torch.from_numpy(shifts)
        return patches.to(self.run.device), torch.tensor(classes, device=self.run.device)

    def loss(self, *batch: Tensor) -> Tensor:
        patches, classes = batch
        return functional.cross_entropy(self.network.on_patches(patches).float(), classes)

    def _slices(self, scan: Prepared, rng: Generator) -> list[tuple[Array, Array]]:
        settings = self.run.settings
        hu, liver = scan.volumes()
        grid = respaced(hu.grid, settings.spacing_mm)
        slices = []
        for row in _rows(scan, grid, self.run.recipe.slices, rng):
            share = resample(liver, grid.lattice((row, 0, 0), 1, (1, *grid.shape[1:]))).array[0]
            slices.append((axial_slice(hu, grid, row, settings), share > 127.5))
        return slices


def _rows(scan: Prepared, grid: Grid, count: int, rng: Generator) -> list[int]:
    """Evenly spread slices: most through the liver, and the rest through the whole scan."""
    spans = [(0.0, float(grid.shape[0]), count - int(_LIVER_SLICES * count))]
    if len(scan.surface):
        heights_mm = (scan.surface[:, 0] + 0.5) * scan.spacing_mm[0]
        ends_mm = heights_mm.min() - _BESIDE_LIVER_MM, heights_mm.max() + _BESIDE_LIVER_MM
        low, high = np.clip(ends_mm / grid.spacing_mm[0], 0, grid.shape[0])
        spans.append((low, high, int(_LIVER_SLICES * count)))
    return [int(a + (b - a) * (k + rng.random()) / n) for a, b, n in spans for k in range(n)]
