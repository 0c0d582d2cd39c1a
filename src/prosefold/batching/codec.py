"""A model's mapping between text and ids."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from prosefold.arrays import Array
from prosefold.batching.batch import Item
from prosefold.corpus.example import Example
from prosefold.files import write_whole
from prosefold.text.vocabulary import END, UNKNOWN, Vocabulary

_VOCABULARY_FILE = "vocabulary.txt"


class Codec(ABC):
    considers_all = True  # False if the end of a long source is cut off unseen

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    @abstractmethod
    def encode(self, example: Example) -> Item: ...

    def words(self, item: Item, ids: Iterable[int]) -> list[str]:
        """The keys of the words that `ids` stand for, without padding or the end mark."""
        keys, size = self.vocabulary.keys, len(self.vocabulary)
        kept = (index for index in ids if index > END or index == UNKNOWN)
        return [keys[index] if index < size else item.extra_words[index - size] for index in kept]

    def save(self, folder: Path) -> None:
        words = self.vocabulary.spellings[END + 1 :]
        write_whole(folder / _VOCABULARY_FILE, "".join(f"{word}\n" for word in words))

    def _number(
        self, source: Sequence[str], target: Sequence[str], limit: int
    ) -> tuple[Array, Array, list[str]]:
        """Ids of the source and of the target's first `limit` tokens, and the extra words."""
        known = self.vocabulary.ids
        extra_words = [key for key in dict.fromkeys(source) if key not in known]
        extra = {key: index for index, key in enumerate(extra_words, len(self.vocabulary))}
        source_ids = [known.get(key) or extra[key] for key in source]
        target_ids = [known.get(key) or extra.get(key, UNKNOWN) for key in target]
        if target_ids:
            target_ids.append(END)
        return np.array(source_ids, np.int32), np.array(target_ids[:limit], np.int32), extra_words


def load_vocabulary(folder: Path) -> Vocabulary:
    return Vocabulary((folder / _VOCABULARY_FILE).read_text("utf-8").split("\n")[:-1])
