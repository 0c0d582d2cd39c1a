"""The part of a graph that lies around some topics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prosefold.graph.store import Graph
from prosefold.graph.usage import Usage
from prosefold.support.arrays import NOTHING, Array

_MOST_INCOMING = 5
_LEAST_GAIN = 1e-6  # so that among nodes that gain nothing, the most touched come first


@dataclass(frozen=True)
class Subgraph:
    """The topics come first among the nodes. Each link leads from one hop to the next."""

    nodes: Array  # [node] in the graph; -1 for a topic that it lacks
    hops: Array  # [node]
    links: Array  # [link, 3] from, relation, to; relations past the graph's own are reversed
    edges: Array  # [link] in the graph


class Neighbourhoods:
    """Each node's neighbours in either direction, with the strongest edge to each."""

    def __init__(
        self, graph: Graph, allowed: Array | None = None, usage: Usage | None = None
    ) -> None:
        """Only nodes that are `allowed` [node] can be reached."""
        self.graph, self.usage = graph, usage
        starts, ends = np.r_[graph.heads, graph.tails], np.r_[graph.tails, graph.heads]
        weights = np.tile(graph.weights, 2)
        links = np.arange(len(ends)) if allowed is None else np.flatnonzero(allowed[ends])
        links = links[np.argsort(-weights[links], kind="stable")]
        _, strongest = np.unique(starts[links].astype(np.int64) * len(graph) + ends[links], True)
        self._links = links[strongest]
        self._offsets = np.searchsorted(starts[self._links], np.arange(len(graph) + 1))
        self._weights = weights[self._links]
        # Reachable nodes are numbered among themselves, which keeps each hop's tallies small.
        self._reachable, self._ends = np.unique(ends[self._links], return_inverse=True)

    def around(
        self, topics: Sequence[int | None], hops: int, per_hop: int, own: Array = NOTHING
    ) -> Subgraph:
        """Each hop keeps the `per_hop` new nodes that most nodes of the last hop touch.

        With a `usage`, a touch counts by how much likelier it makes the new node in essays, but for
        the one that holds `own`. Ties go to the greater sum of weights, then to the earlier name.
        """
        nodes = np.array([-1 if topic is None else topic for topic in topics], np.int64)
        depth, frontier = [0] * len(nodes), np.flatnonzero(nodes >= 0)
        unseen = ~np.isin(self._reachable, nodes, kind="table" if len(self._reachable) else None)
        found = [np.empty((0, 3), np.int64)]
        for hop in range(1, hops + 1):
            first, stop = self._offsets[nodes[frontier]], self._offsets[nodes[frontier] + 1]
            sizes = stop - first
            links = np.arange(sizes.sum()) + (stop - sizes.cumsum()).repeat(sizes)
            ends, gains = self._ends[links], None
            if self.usage and len(links):
                starts, edges = nodes[frontier].repeat(sizes), self._links[links]
                edges = edges % len(self.graph.heads)
                gains = self.usage.gains(starts, edges, self._reachable[ends], own)
                gains = gains.clip(_LEAST_GAIN)
            touches = np.bincount(ends, gains, len(unseen)) * unseen
            candidates = np.flatnonzero(touches)
            if not len(candidates):
                break
            if len(candidates) > per_hop:  # only the leaders need sorting
                least = np.partition(touches[candidates], -per_hop)[-per_hop]
                candidates = candidates[touches[candidates] >= least]
            strength = np.bincount(ends, self._weights[links], len(unseen))[candidates]
            chosen = candidates[np.lexsort((-strength, -touches[candidates]))[:per_hop]]

            place = np.full(len(unseen), -1)
            place[chosen] = len(nodes) + np.arange(len(chosen))
            used = np.flatnonzero(place[ends] >= 0)
            used = used[np.lexsort((-self._weights[links[used]], place[ends[used]]))]
            to = place[ends[used]]
            few = np.arange(len(to)) - np.searchsorted(to, to) < _MOST_INCOMING
            rows = frontier.repeat(sizes)[used], self._links[links[used]], to
            found.append(np.stack(rows, 1)[few])
            unseen[chosen], frontier = False, place[chosen]
            nodes, depth = np.r_[nodes, self._reachable[chosen]], depth + [hop] * len(chosen)

        table = np.concatenate(found)
        reverse, edges = np.divmod(table[:, 1], max(len(self.graph.heads), 1))
        table[:, 1] = self.graph.relations[edges] + reverse * len(self.graph.relation_names)
        return Subgraph(nodes, np.array(depth), table, edges)
