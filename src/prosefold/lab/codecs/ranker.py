"""Choosing the sentences that a model reads when an article is longer than its window."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from prosefold.lab.codecs.article import LONG, Article
from prosefold.support.arrays import Array
from prosefold.text.vocabulary import UNKNOWN

_POSITION_STEPS = np.array([1, 2, 3, 4, 6, 8, 11, 15, 20, 28])
_LOG_COUNTS = np.log(np.arange(256, dtype=np.float32).clip(1, 12))


@dataclass(frozen=True)
class SentenceRanker:
    """A ridge regression for the share of a sentence's word pairs that the summary will use.

    It learns from the corpus how much the opening counts: a lot, in news.
    """

    word_rates: Array  # [vocabulary] how often each word, when in an article, is so used
    weights: Array

    @classmethod
    def fit(cls, pairs: Sequence[tuple[Article, list[str]]], vocabulary: int) -> SentenceRanker:
        used = [_in_shared_pair(article.words.keys, summary) for article, summary in pairs]
        ids, flags = np.concatenate([article.ids for article, _ in pairs]), np.concatenate(used)
        hits, seen = np.bincount(ids, flags, vocabulary), np.bincount(ids, None, vocabulary)
        rates = (hits + 50 * flags.mean()) / (seen + 50)  # rare words stay near the mean
        x = np.concatenate([_features(article, rates) for article, _ in pairs])
        shares = (a.by_sentence(u[:, None])[:, 0] for (a, _), u in zip(pairs, used, strict=True))
        y = np.concatenate(list(shares))
        weights = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ y)
        return cls(rates.astype(np.float32), weights.astype(np.float32))

    def best(self, article: Article, room: int) -> Array:
        """The numbers, in order, of the best sentences that together fit `room` tokens."""
        scores = _features(article, self.word_rates) @ self.weights
        # No corpus says how little the far end of a very long text counts; the opening always does.
        beyond = max(0, 1 - LONG / len(article.words))
        scores -= 0.02 * beyond * np.log1p(np.arange(len(scores)))
        scores[:2] += 10
        ranked = np.argsort(-scores, kind="stable")
        chosen = []
        for sentence, length in zip(ranked.tolist(), article.lengths[ranked].tolist(), strict=True):
            if length <= room:
                chosen.append(sentence)
                room -= length
        return np.sort(chosen or ranked[:1])


def _in_shared_pair(article: list[str], summary: list[str]) -> Array:
    wanted = set(pairwise(summary))
    shared = np.array([False, *map(wanted.__contains__, pairwise(article)), False])
    return (shared[:-1] | shared[1:]).astype(np.float64)


def _features(article: Article, word_rates: Array) -> Array:
    """[sentence, feature]. Counts saturate, so that very long articles stay in the fitted range."""
    counts = _LOG_COUNTS[article.counts]
    ranks = np.where(article.ids == UNKNOWN, len(word_rates), article.ids)
    rarity = np.log(ranks)[:, None] / np.log(len(word_rates))
    rates = 10 * word_rates[article.ids, None]
    by_word = np.hstack([counts, counts * rarity, rarity, rates])
    numbers = np.arange(len(article.starts))[:, None]
    lengths = article.lengths[:, None]
    shape = [numbers < _POSITION_STEPS, lengths < 8, np.log(lengths), np.ones_like(lengths)]
    return np.hstack([article.by_sentence(by_word), *shape])
