"""Outlining the liver by a minimum cut."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from hepar.changes import Changes, apply_changes, check_ranges
from hepar.methods.seeded.frame import Seeded
from hepar.methods.seeded.scene import OUT_OF_REACH, Scene
from hepar.methods.seeded.settings import Settings
from hepar.volume import Array

_SOURCE, _SINK = 0, 1
_UNITS = 32
"""SciPy takes whole capacities. This many make 1."""


@dataclass(frozen=True)
class GraphCut:
    area: float = 0.15
    """The cost of any cut between two neighbours, against at most 1 for a voxel's wrong label."""
    contrast: float = 2.0
    """The further cost where both have the same HU."""
    edge_hu: float = 15.0
    """The standard deviation of the Gaussian by which that cost falls with their difference."""

    def __post_init__(self) -> None:
        check_ranges(self, area=(0, 10), contrast=(0, 10), edge_hu=(1, 1000))

    def evolve(self, scene: Scene) -> Array:
        """The labels of least cost, with the core as liver and all out of reach as background."""
        free = ~scene.core & (scene.likeness > OUT_OF_REACH)
        count = 2 + np.count_nonzero(free)
        nodes = np.where(scene.core, _SOURCE, _SINK).astype(np.int32)
        nodes[free] = np.arange(2, count)
        pull = scene.likeness[free]
        terminals = np.where(pull > 0, _SOURCE, _SINK).astype(np.int32)
        links = [(nodes[free], terminals, np.abs(pull))]
        for axis in range(3):
            node, hu = np.moveaxis(nodes, axis, 0), np.moveaxis(scene.hu, axis, 0)
            apart = node[1:] != node[:-1]
            step = (hu[1:][apart] - hu[:-1][apart]) / self.edge_hu
            cost = self.area + self.contrast * np.exp(-(step**2) / 2)
            links.append((node[1:][apart], node[:-1][apart], cost))
        first, second, cost = map(np.concatenate, zip(*links, strict=True))
        capacity = np.rint(cost * _UNITS).astype(np.int32)
        graph = sparse.csr_array((capacity, (first, second)), shape=(count, count))
        return _source_side(graph + graph.T)[nodes]


def _source_side(graph: sparse.csr_array) -> Array:
    """Which nodes a minimum cut leaves with the source."""
    spare = graph - maximum_flow(graph, _SOURCE, _SINK).flow
    spare.eliminate_zeros()
    reached = np.zeros(graph.shape[0], bool)
    reached[breadth_first_order(spare, _SOURCE, return_predecessors=False)] = True
    return reached


DEFAULTS = Settings(), GraphCut()


def load(changes: Changes, threads: int) -> Seeded:
    settings, cut = apply_changes(changes, *DEFAULTS)
    return Seeded(settings, cut.evolve)
