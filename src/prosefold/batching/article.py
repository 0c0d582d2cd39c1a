"""What can be counted about a whole article before any network reads it."""

from dataclasses import dataclass

import numpy as np

from prosefold.arrays import Array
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
    def of(cls, words: Words, vocabulary: Vocabulary, longest_sentence: int) -> "Article":
        """Sentences longer than `longest_sentence` count as several."""
        numbers = {key: number for number, key in enumerate(dict.fromkeys(words.keys))}
        word = np.fromiter(map(numbers.__getitem__, words.keys), np.int64, len(words))
        ids = np.array([vocabulary.ids.get(key, UNKNOWN) for key in numbers])[word]
        base = len(numbers) + 1
        pair = word * base + np.append(word[1:], base - 1)
        triple = pair * base + np.append(base - 1, word[:-1])
        word_total, word_so_far = _occurrences(word)
        pair_total, _ = _occurrences(pair)
        columns = word_total, word_so_far, np.append(1, pair_total[:-1]), pair_total
        repeats = np.stack([*columns, *_occurrences(triple)], 1) - 1
        counts = (1 + repeats * min(len(words), LONG) // len(words)).clip(max=255).astype(np.uint8)
        starts = np.array([i for s in split_sentences(words) for i in s[::longest_sentence]])
        return cls(words, ids, starts, np.diff(starts, append=len(words)), counts)

    def by_sentence(self, values: Array) -> Array:
        """[word, feature] to each sentence's means, [sentence, feature]."""
        return np.add.reduceat(values, self.starts) / self.lengths[:, None]


def _occurrences(codes: Array) -> tuple[Array, Array]:
    """For each code, how often it stands in the whole array, and how often up to there."""
    order = codes.argsort(kind="stable")
    firsts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    sizes = np.diff(firsts, append=len(codes))
    total, so_far = np.empty_like(codes), np.empty_like(codes)
    total[order] = sizes.repeat(sizes)
    so_far[order] = np.arange(1, len(codes) + 1) - firsts.repeat(sizes)
    return total, so_far
