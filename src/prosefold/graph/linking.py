"""The concepts that link some topics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prosefold.graph.store import Edge, Graph
from prosefold.support.arrays import Array

_HUBS, _LEAST_HUB = 0.002, 30  # that share of nodes with most edges, if they have over that many
_MOST_WORDS = 2  # of a concept: longer ones are ConceptNet's sentences without their small words
_SHORTLIST = 50


class Link(NamedTuple):
    concept: str
    topics: tuple[str, ...]
    edges: tuple[Edge, ...]  # the strongest to each of those


class Linker:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._degrees = np.bincount(np.r_[graph.heads, graph.tails], minlength=len(graph))
        self.hubs = self._degrees > max(_LEAST_HUB, np.quantile(self._degrees, 1 - _HUBS))
        denies = np.array([name.startswith(("Not", "Antonym")) for name in graph.relation_names])
        self._affirms = ~denies[graph.relations] & (graph.weights > 0)

    def links(self, topics: Sequence[str], most: int) -> list[Link]:
        """Neighbours of two topics or more, or of the only topic. Hubs link nothing.

        A concept counts for the weight of its edges to the topics, less the more others it has.
        Each choice makes its topics count for less, so that the rest get their turn.
        """
        nodes = {topic: self.graph.find(topic, whole=True) for topic in topics}
        near = {topic: self._edges_of(node) for topic, node in nodes.items() if node is not None}
        ties: dict[int, dict[str, int]] = {}
        for topic, edges in near.items():
            for node, edge in edges.items():
                ties.setdefault(node, {})[topic] = edge
        used = dict.fromkeys(topics, 1)

        def merit(node: int) -> float:
            weights = self.graph.weights
            strength = sum(np.log1p(weights[edge]) / used[t] for t, edge in ties[node].items())
            return strength / np.log(20 + self._degrees[node])

        linking = [node for node, own in ties.items() if len(own) >= min(2, len(topics))]
        linking = [node for node in linking if self._is_new(node, topics)]
        shortlist, found = sorted(linking, key=merit, reverse=True)[:_SHORTLIST], list[Link]()
        while shortlist and len(found) < most:
            shortlist.remove(best := max(shortlist, key=merit))
            edges_of_best = self.graph.edges(np.array(list(ties[best].values())))
            found.append(Link(self.graph.name(best), tuple(ties[best]), tuple(edges_of_best)))
            used |= {topic: used[topic] + 1 for topic in ties[best]}
        return found

    def _edges_of(self, node: int) -> dict[int, int]:
        """Each neighbour that is no hub, with the strongest edge to it."""
        graph = self.graph
        edges: Array = np.flatnonzero(
            ((graph.heads == node) | (graph.tails == node)) & self._affirms
        )
        edges = edges[graph.weights[edges].argsort(kind="stable")]
        others = graph.heads[edges] + graph.tails[edges] - node
        kept = ~self.hubs[others]
        return dict(zip(others[kept].tolist(), edges[kept].tolist(), strict=True))

    def _is_new(self, node: int, topics: Sequence[str]) -> bool:
        """Short, and not a topic over again, as "friend" is of "friendship"."""
        name, said = self.graph.name(node), [topic.lower() for topic in topics]
        return len(name.split()) <= _MOST_WORDS and not any(name in t or t in name for t in said)
