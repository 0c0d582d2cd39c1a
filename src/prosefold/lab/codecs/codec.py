"""A model's mapping between text and ids."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from prosefold.corpus.example import Example
from prosefold.lab.codecs.item import Item
from prosefold.support.arrays import Array
from prosefold.support.files import write_whole
from prosefold.text.sentences import FULL_STOPS
from prosefold.text.vocabulary import END, PAD, UNKNOWN, VOCABULARY_FILE, Vocabulary
from prosefold.text.words import is_word, split_words


class Codec(ABC):
    """Every codec's first ids are those of `SPECIALS`."""

    considers_all = True  # False if the end of a long source is cut off unseen
    suits_workers = False  # True if it encodes slowly, and is quick to send to another process
    size: int
    counts_as_word: Array  # [size] whether a reader would count one more word

    @abstractmethod
    def encode(self, example: Example) -> Item: ...

    @abstractmethod
    def words(self, item: Item, ids: Iterable[int]) -> list[str]:
        """The keys of the words that `ids` stand for, without padding or the end mark."""

    @abstractmethod
    def length(self, text: str) -> int:
        """In tokens."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    def word_counts(self, ids: Array) -> Array:
        """Ids past the vocabulary are copied words."""
        return self.counts_as_word.take(ids, mode="clip") | (ids >= self.size)


class WordCodec(Codec):
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.size = vocabulary, len(vocabulary)
        spellings = enumerate(vocabulary.spellings)
        self.counts_as_word = np.array(
            [i == UNKNOWN or (i > END and is_word(s)) for i, s in spellings]
        )
        self.stops = np.array([vocabulary.ids.get(stop, PAD) for stop in sorted(FULL_STOPS)])

    @cached_property
    def is_name_or_number(self) -> Array:
        return np.array([s != s.lower() or s[0].isdigit() for s in self.vocabulary.spellings])

    def length(self, text: str) -> int:
        return len(split_words(text))

    def words(self, item: Item, ids: Iterable[int]) -> list[str]:
        keys, size = self.vocabulary.keys, len(self.vocabulary)
        kept = (index for index in ids if index > END or index == UNKNOWN)
        return [keys[index] if index < size else item.extra_words[index - size] for index in kept]

    def save(self, folder: Path) -> None:
        words = self.vocabulary.spellings[END + 1 :]
        write_whole(folder / VOCABULARY_FILE, "".join(f"{word}\n" for word in words))

    def _number(
        self, source: Sequence[str], target: Sequence[str], limit: int
    ) -> tuple[Array, Array, list[str]]:
        """Ids of the source and of the target's first `limit` tokens, and the extra words."""
        source_ids, extra = self.vocabulary.number(source)
        target_ids = [self.vocabulary.ids.get(key) or extra.get(key, UNKNOWN) for key in target]
        if target_ids:
            target_ids.append(END)
        return source_ids, np.array(target_ids[:limit], np.int32), list(extra)
