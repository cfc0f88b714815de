"""Gentle AdaBoost with shallow trees, on features coded as bytes."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from hepar.methods.context.trees import Trees
from hepar.methods.kernels import kernel, on_threads
from hepar.volume import Array

_MAX_LOG_WEIGHT = 2.5
"""Labellers disagree at the vessels. Unbounded, such voxels would come to hold all the weight."""
_MIN_LEAF = 8


@dataclass(frozen=True)
class Booster:
    depth: int
    rate: float
    threads: int = 1
    draws: int = 24_000
    """Each tree takes its splits from so many samples, drawn by weight, and its votes from all."""
    feature_share: float = 0.3
    """Of the features, offered to each tree."""

    def fit(
        self, codes: Array, liver: Array, count: int, rng: Generator, deadline: float = np.inf
    ) -> tuple[Trees, Array]:
        """Up to `count` trees for `codes` (features × n), and what each feature gained.

        It stops, with at least one tree, when `time.monotonic()` passes `deadline`.
        """
        leaves = 1 << self.depth
        trees = Trees(*(np.zeros((count, leaves), t) for t in (np.uint16, np.uint8, np.float32)))
        signs = np.where(liver, np.float32(1), np.float32(-1))
        scores, gains = np.zeros_like(signs), np.zeros(len(codes))
        for number in range(count):
            weights = np.exp(np.minimum(-signs * scores, _MAX_LOG_WEIGHT))
            tree = Trees(*(array[number : number + 1] for array in trees))
            self._grow(tree, codes, liver, self._drawn(weights, rng), gains, rng)
            reached = tree.leaves(codes).astype(np.intp)
            sums = np.bincount(2 * reached + liver, weights, 2 * leaves).reshape(-1, 2)
            damping = 1e-4 * sums.sum()
            tree.votes[0] = self.rate * (sums[:, 1] - sums[:, 0]) / (sums.sum(axis=1) + damping)
            scores += tree.votes[0][reached]
            if time.monotonic() > deadline:
                break
        return Trees(*(array[: number + 1] for array in trees)), gains

    def _drawn(self, weights: Array, rng: Generator) -> Array:
        """Rising sample numbers, each as often as its weight deserves."""
        ends = np.cumsum(weights, dtype=float)
        marks = (np.arange(self.draws) + rng.random()) * (ends[-1] / self.draws)
        return np.searchsorted(ends[:-1], marks)

    def _grow(
        self, tree: Trees, codes: Array, liver: Array, drawn: Array, gains: Array, rng: Generator
    ) -> None:
        """Fill in the splits of `tree`, level by level."""
        offered = rng.permutation(len(codes))[: int(np.ceil(self.feature_share * len(codes)))]
        block = np.array([codes[feature].take(drawn) for feature in offered])
        parts, truth = np.array_split(block, self.threads), liver[drawn]
        nodes, columns = np.zeros(len(drawn), np.intp), np.arange(len(drawn))
        for width in (1 << level for level in range(self.depth)):
            starts = (256 * (2 * nodes + truth)).astype(np.uint32)
            found = on_threads(partial(_splits, starts, width), parts, self.threads)
            gain, threshold = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
            best = gain.argmax(axis=0)
            limits = threshold[best, np.arange(width)]
            tree.features[0, width : 2 * width] = offered[best]
            tree.thresholds[0, width : 2 * width] = limits
            np.add.at(gains, offered[best], gain.max(axis=0))
            nodes = 2 * nodes + (block[best[nodes], columns] > limits[nodes])


@kernel
def _splits(starts: Array, width: int, block: Array) -> tuple[Array, Array]:
    """For each feature and node, the largest fall in squared error, and its threshold.

    `starts` gives each sample's histogram: 256 × (2 × node + label).
    """
    gains = np.zeros((len(block), width))
    thresholds = np.full((len(block), width), 255, np.uint8)
    counts = np.zeros(512 * width, np.int32)
    for feature in range(len(block)):
        counts[:] = 0
        row = block[feature]
        for n in range(len(starts)):
            counts[starts[n] + row[n]] += 1
        for node in range(width):
            out, liver = counts[512 * node : 512 * node + 256], counts[512 * node + 256 :][:256]
            all_liver = liver.sum()
            total = all_liver + out.sum()
            left, left_liver, best = 0, 0, 0.0
            for code in range(255):
                left, left_liver = left + out[code] + liver[code], left_liver + liver[code]
                if left < _MIN_LEAF:
                    continue
                if total - left < _MIN_LEAF:
                    break
                excess, spread = float(left_liver * total - all_liver * left), left * (total - left)
                if excess * excess > best * spread * (1 + 1e-12):
                    best, thresholds[feature, node] = excess * excess / spread, code
            gains[feature, node] = best / max(int(total), 1)
    return gains, thresholds
