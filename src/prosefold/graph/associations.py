"""A graph for users who have none: the words that their own essays use together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from prosefold.graph.store import Edge, Graph

_MOST_ESSAYS, _MOST_WORDS = 40_000, 40  # distinct words of one essay
_NEIGHBOURS = 10


def associate(essays: Sequence[Sequence[str]]) -> Graph:
    """Links each word to those that share its essays most beyond chance. Pass content words only.

    A pair must recur, or a rare topic's neighbours would give its one essay away in training.
    """
    lists = [list(dict.fromkeys(essay))[:_MOST_WORDS] for essay in essays[:_MOST_ESSAYS]]
    frequency = Counter(word for words in lists for word in words)
    names = sorted(frequency)
    numbers, size = {name: number for number, name in enumerate(names)}, max(len(names), 1)
    codes = [np.empty(0, np.int64)]
    for words in lists:
        ids = np.array([numbers[word] for word in words], np.int64)
        a, b = (ids[side] for side in np.nonzero(~np.tri(len(ids), dtype=bool)))
        codes.append((np.minimum(a, b) * size + np.maximum(a, b)) * 2 + (a < b))
    ordered = np.concatenate(codes)
    pairs, places, together = np.unique(ordered // 2, return_inverse=True, return_counts=True)
    low_first = np.bincount(places, ordered % 2, len(pairs)) / together
    low, high = np.divmod(pairs, size)

    counts = np.array([frequency[name] for name in names])
    surprise = np.log(together * len(lists) / (counts[low] * counts[high]))
    strength = surprise * together / (together + 5)  # trust a rare pair less
    recurring = np.flatnonzero((together >= (3 if len(lists) > 2000 else 2)) & (strength > 0))

    edges, degree = [], np.zeros(size, int)
    for pair in recurring[np.argsort(-strength[recurring], kind="stable")].tolist():
        a, b = (low[pair], high[pair]) if low_first[pair] >= 0.5 else (high[pair], low[pair])
        if min(degree[a], degree[b]) < _NEIGHBOURS:
            degree[[a, b]] += 1
            relation = "ComesBefore" if abs(low_first[pair] - 0.5) > 0.25 else "OccursWith"
            edges.append(Edge(names[a], relation, names[b], strength[pair]))
    return Graph.of(edges, "en")
