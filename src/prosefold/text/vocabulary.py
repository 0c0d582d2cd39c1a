"""The words that a model knows, each with its usual spelling."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from itertools import repeat
from pathlib import Path

import numpy as np

from prosefold.support.arrays import Array
from prosefold.text.sentences import split_sentences
from prosefold.text.words import Words, key_of

PAD, UNKNOWN, START, END = range(4)
SPECIALS = ("<pad>", "<unk>", "<s>", "</s>")
VOCABULARY_FILE = "vocabulary.txt"


class Vocabulary:
    """Ids for the special tokens, then for words from the commonest down."""

    def __init__(self, spellings: Sequence[str]) -> None:
        self.spellings = [*SPECIALS, *spellings]
        self.keys = [key_of(spelling) for spelling in self.spellings]
        # A text may say "<unk>", but to spell another special token does not make it one.
        self.ids = {key: n for n, key in enumerate(self.keys) if n > END or n == UNKNOWN}

    @classmethod
    def load(cls, folder: Path) -> Vocabulary:
        return cls((folder / VOCABULARY_FILE).read_text("utf-8").split("\n")[:-1])

    def __len__(self) -> int:
        return len(self.keys)

    def spelling(self, key: str) -> str:
        return self.spellings[self.ids[key]] if key in self.ids else key

    def number(self, keys: Sequence[str]) -> tuple[Array, dict[str, int]]:
        """Their ids. Unknown keys get further ones, in order, which are given too."""
        ids = np.fromiter(map(self.ids.get, keys, repeat(PAD)), np.int32, len(keys))
        places, size = (ids == PAD).nonzero()[0], len(self)
        extra: dict[str, int] = {}
        ids[places] = [extra.setdefault(keys[at], size + len(extra)) for at in places.tolist()]
        return ids, extra

    @classmethod
    def count(cls, rows: Iterable[tuple[Set[str], Set[str], Words]], size: int) -> Vocabulary:
        """The words of the most rows. A row has the keys that can be copied in it, the keys that
        must be written in it, and a text that shows how words are spelled.

        A word of a single row is left out if it can be copied there. So even a small corpus has
        unknown words, and teaches the model to copy them.
        """
        counts: Counter[str] = Counter()
        needed: set[str] = set()
        forms: Counter[str] = Counter()
        for copyable, written, text in rows:
            counts.update(copyable | written)
            needed |= written - copyable
            forms.update(_inner_spellings(text))
        usual = {key_of(form): form for form, _ in reversed(forms.most_common())}
        kept = [
            key for key, n in counts.items() if (n > 1 or key in needed) and key not in SPECIALS
        ]
        kept.sort(key=lambda key: (-counts[key], key))
        return cls([usual.get(key, key) for key in kept[: size - len(SPECIALS)]])


def _inner_spellings(words: Words, sentences: int = 8) -> list[str]:
    """How the first sentences spell their words, where no capital is owed to the position."""
    if words.text.islower():
        return []
    return [
        words.spelling(index)
        for sentence in split_sentences(words)[:sentences]
        for index in sentence[1:]
        if words.keys[index][0].isalpha() and words.keys[index - 1] not in "\"':"
    ]
