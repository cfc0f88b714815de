"""A sum of decision trees on features coded as bytes."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hepar.methods.kernels import kernel
from hepar.volume import Array


class Trees(NamedTuple):
    """Complete binary trees, a row each. Node n has the children 2n and 2n + 1; the root is 1."""

    features: Array
    """uint16: the feature that each node tests. Column 0 is not used."""
    thresholds: Array
    """uint8: a code above this goes to the second child."""
    votes: Array
    """float32: each leaf's part of the score H."""

    def score(self, codes: Array) -> Array:
        """H for each column of `codes` (features × n, uint8)."""
        total = np.zeros(codes.shape[1], np.float32)
        _vote(*self, codes, np.empty(len(total), np.uint32), total)
        return total

    def probability(self, codes: Array) -> Array:
        """exp(H) / (exp(H) + exp(-H))."""
        return expit(2 * self.score(codes))

    def leaves(self, codes: Array) -> Array:
        """The leaf of the last tree that each column of `codes` reaches."""
        nodes = np.empty(codes.shape[1], np.uint32)
        _vote(*self, codes, nodes, np.zeros(len(nodes), np.float32))
        return nodes - self.votes.shape[1]


@kernel
def _vote(
    features: Array, thresholds: Array, votes: Array, codes: Array, nodes: Array, total: Array
) -> None:
    """One level at a time for all samples: there is no branch to mispredict."""
    leaves = votes.shape[1]
    for tree in range(len(votes)):
        feature, threshold, vote = features[tree], thresholds[tree], votes[tree]
        root, limit = codes[feature[1]], threshold[1]
        for n in range(len(nodes)):
            nodes[n] = 2 + (root[n] > limit)
        width = 2
        while width < leaves:
            for n in range(len(nodes)):
                node = nodes[n]
                nodes[n] = 2 * node + (codes[feature[node], n] > threshold[node])
            width *= 2
        for n in range(len(nodes)):
            total[n] += vote[np.uint32(nodes[n] - leaves)]
