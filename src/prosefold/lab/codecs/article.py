"""What can be counted about a whole article before any network reads it."""

from dataclasses import dataclass

import numpy as np

from prosefold.support.arrays import Array
from prosefold.text.sentences import split_sentences
from prosefold.text.vocabulary import UNKNOWN, Vocabulary
from prosefold.text.words import Words

COUNTS, TRIPLE_SO_FAR = 6, 5  # how many columns `Article.counts` has, and one of them
LONG = 2400  # tokens: news is shorter, and a longer text repeats words by its size alone


@dataclass(frozen=True)
class Article:
    words: Words
    ids: Array  # [word] in the vocabulary
    starts: Array  # [sentence] its first word
    lengths: Array  # [sentence]
    # [word, COUNTS]: how often the article has this word; has had it so far; has the pair that
    # it ends, the pair that it starts and the triple around it; and has had that triple so far.
    counts: Array

    @classmethod
    def of(cls, words: Words, vocabulary: Vocabulary, longest_sentence: int) -> Article:
        """Sentences longer than `longest_sentence` count as several."""
        word = vocabulary.number(words.keys)[0].astype(np.int64)
        ids, base = np.where(word < len(vocabulary), word, UNKNOWN), word.max() + 2
        pair = word * base + np.append(word[1:], base - 1)
        triple = pair * base + np.append(base - 1, word[:-1])
        total, so_far = _occurrences(np.stack([word, pair, triple]))
        pair_before = np.append(1, total[1, :-1])
        repeats = np.stack([total[0], so_far[0], pair_before, total[1], total[2], so_far[2]], 1) - 1
        counts = (1 + repeats * min(len(words), LONG) // len(words)).clip(max=255).astype(np.uint8)
        starts = np.array([i for s in split_sentences(words) for i in s[::longest_sentence]])
        return cls(words, ids, starts, np.diff(starts, append=len(words)), counts)

    def by_sentence(self, values: Array) -> Array:
        """[word, feature] to each sentence's means, [sentence, feature]."""
        return np.add.reduceat(values, self.starts) / self.lengths[:, None]


def _occurrences(codes: Array) -> tuple[Array, Array]:
    """For each code, how often it stands in its whole row, and how often up to there."""
    order = (_stable_order(codes) + codes.shape[1] * np.arange(len(codes))[:, None]).ravel()
    ordered, is_first = codes.ravel()[order], np.ones(codes.size, bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    is_first[:: codes.shape[1]] = True
    group = is_first.cumsum() - 1
    total, so_far = np.empty_like(order), np.empty_like(order)
    total[order] = np.bincount(group)[group]
    so_far[order] = np.arange(1, codes.size + 1) - is_first.nonzero()[0][group]
    return total.reshape(codes.shape), so_far.reshape(codes.shape)


def _stable_order(codes: Array) -> Array:
    """Of each row. If the places fit beside the codes, a plain sort is many times faster."""
    bits = codes.shape[1].bit_length()
    if codes.max() >> (63 - bits):
        return codes.argsort(1, "stable")
    return np.sort(codes << bits | np.arange(codes.shape[1])) & (1 << bits) - 1
