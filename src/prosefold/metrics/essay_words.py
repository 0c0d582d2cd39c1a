"""Splitting essays for scoring, in the way that their corpus is split."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import regex

from prosefold.text.words import is_split_chinese, split_words

_HAN_RUN = regex.compile(r"(\p{Han}+)")
_LONGEST_WORD = 8


class EssayWords:
    """Chinese prose is cut into the words of a corpus that came already split, since another
    segmenter would lose bigrams that the essay shares with its reference.
    """

    def __init__(self, corpus: Sequence[str]) -> None:
        self.corpus = corpus
        self.as_corpus = is_split_chinese(" ".join(corpus[:200]))

    def __call__(self, text: str) -> list[str]:
        if not self.as_corpus:
            keys = split_words(text).keys
            return [part for key in keys for part in key.replace("n't", " n't").split()]
        if is_split_chinese(text):
            return text.lower().split()
        parts = _HAN_RUN.split(text)  # the runs stand at the odd places
        cut = (self._cut(p) if n % 2 else self._other(p) for n, p in enumerate(parts))
        return [word for words in cut for word in words]

    @cached_property
    def _log_probs(self) -> dict[str, float]:
        counts = Counter(word for text in self.corpus for word in text.split())
        total = counts.total()
        return {word: math.log(count / total) for word, count in counts.items()}

    def _cut(self, run: str) -> list[str]:
        """The likeliest way to make it of the corpus's words."""
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for end in range(1, len(run) + 1):
            score, start = max(
                (
                    best[start][0] + self._log_probs.get(run[start:end], -20 - 5 * (end - start)),
                    start,
                )
                for start in range(max(0, end - _LONGEST_WORD), end)
            )
            best.append((score, [*best[start][1], run[start:end]]))
        return best[-1][1]

    @staticmethod
    def _other(text: str) -> list[str]:
        words = split_words(text)
        return [words.spelling(index).lower() for index in range(len(words))]
