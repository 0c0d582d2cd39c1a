"""How often a corpus's essays hold a graph's nodes, alone and in linked pairs."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from prosefold.graph.store import Graph
from prosefold.support.arrays import Array
from prosefold.support.files import write_whole

_PRIOR = 5  # essays without the neighbour, so that a rare node's few are trusted less


@dataclass(frozen=True)
class Usage:
    essays: Array  # [1]
    alone: Array  # [node] the essays that hold it
    together: Array  # [edge] those that hold both its ends

    @classmethod
    def count(cls, graph: Graph, essays: Iterable[Array]) -> Usage:
        """Each essay is given as its distinct nodes."""
        codes = graph.heads.astype(np.int64) * len(graph) + graph.tails
        pairs, pair_of_edge = np.unique(codes, return_inverse=True)
        alone, together = np.zeros(len(graph), np.int32), np.zeros(len(pairs), np.int32)
        count, bounded = 0, np.r_[pairs, -1]
        for nodes in essays:
            held = (nodes[:, None] * len(graph) + nodes).ravel()
            places = np.searchsorted(pairs, held)
            together[places[bounded[places] == held]] += 1
            alone[nodes] += 1
            count += 1
        return cls(np.array([count]), alone, together[pair_of_edge])

    def gains(self, starts: Array, edges: Array, ends: Array, own: Array) -> Array:
        """P(end | start) − P(end) for some links, with the essay that holds `own` left out.

        Otherwise a training row's subgraph would give its essay away, as no new row's can.
        """
        held = np.zeros(len(self.alone), np.int32)
        held[own] = 1
        has_start, has_end = held[starts], held[ends]
        both = self.together[edges] - has_start * has_end
        given = both / (self.alone[starts] - has_start + _PRIOR)
        return given - (self.alone[ends] - has_end) / max(self.essays[0] - bool(len(own)), 1)

    def save(self, path: Path) -> None:
        write_whole(path, safetensors.numpy.save(asdict(self)))

    @classmethod
    def load(cls, path: Path) -> Usage:
        return cls(**safetensors.numpy.load_file(path))
