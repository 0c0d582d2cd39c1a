"""The essay papers' measures, on lists of words. Each is a share, from 0 to 1."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise

from prosefold.metrics.copying import ngrams

Text = Sequence[str]


class References:
    """All the test essays that have one set of topics."""

    def __init__(self, essays: Sequence[Text]) -> None:
        self.words = {word for essay in essays for word in essay}
        self.lengths = sorted({len(essay) for essay in essays})
        self.pairs: Counter[tuple[str, str]] = Counter()
        for essay in essays:
            self.pairs |= Counter(pairwise(essay))

    def bleu(self, output: Text) -> float:
        """The papers' BLEU: clipped bigram precision alone, times the brevity penalty.

        It is NLTK's `sentence_bleu` with the weights 0, 1, 0, 0 and smoothing method 1.
        """
        if self.words.isdisjoint(output):
            return 0.0
        matches = (Counter(pairwise(output)) & self.pairs).total()
        nearest = min(self.lengths, key=lambda length: abs(length - len(output)))
        return brevity(len(output), nearest) * (matches or 0.1) / max(len(output) - 1, 1)


def brevity(length: float, wanted: float) -> float:
    return math.exp(min(0.0, 1 - wanted / length)) if length else 0.0


def distinct(outputs: Sequence[Text], n: int) -> float:
    grams = [gram for output in outputs for gram in ngrams(output, n)]
    return len(set(grams)) / max(len(grams), 1)


class Novelty:
    def __init__(self, training: Sequence[tuple[Collection[str], Text]]) -> None:
        """`training` has each essay's topics and words."""
        self.essays: dict[frozenset[str], list[frozenset[str]]] = defaultdict(list)
        self.sets_with: dict[str, set[frozenset[str]]] = defaultdict(set)
        for topics, words in training:
            self.essays[frozenset(topics)].append(frozenset(words))
            for topic in topics:
                self.sets_with[topic].add(frozenset(topics))

    def __call__(self, topics: Collection[str], output: Text) -> float:
        """1 less its likeness to the nearest training essay on like topics, or else on any."""
        own, words = frozenset(topics), frozenset(output)
        likeness = {other: _jaccard(own, other) for t in own for other in self.sets_with.get(t, ())}
        threshold = 0.5
        while likeness and max(likeness.values()) <= threshold:
            threshold /= 2
        alike = [other for other, value in likeness.items() if value > threshold] or self.essays
        return 1 - max(_jaccard(words, essay) for other in alike for essay in self.essays[other])


def _jaccard(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / max(len(first) + len(second) - shared, 1)
