"""A small tagger of English sentences: where one can be cut, and what its pronouns need.

It learned from a parser's trees, and ships with the package. Its card is in `bundled/grammar`.
"""

import zlib
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from itertools import chain

import numpy as np

from prosefold.runtime.folder import BUNDLED
from prosefold.runtime.onnx_network import OnnxNetwork
from prosefold.summarize.reading import Reading
from prosefold.support.arrays import Array
from prosefold.text.words import word_set

MARKS = word_set(", -- ;")  # what sets a phrase off
ENDINGS = 2048  # hashes of a word's last letters, which tell most of an unknown word's kind
LOWER, CAPITAL, CASELESS = range(3)
_CACHED_WORDS = 1 << 17


class Tag(IntEnum):
    TAIL = 0  # the sentence can end before this word
    TO_NEXT = 1  # at a mark or the first word: all from here to the next mark can go
    TO_SECOND = 2  # or to the mark after that
    COMMA = 3  # at a mark that closes a cut: it must stay
    CLAUSE = 4  # at the first word: the sentence has a subject and a finite verb
    SUBJECT = 5
    POINTER = 6  # a pronoun, or "this" and its like, that stands for something named elsewhere
    PERSON = 7  # the three kinds of noun that a pointer can stand for
    THING = 8
    MANY = 9


class Lexicon(dict[str, int]):
    """A key's number times ENDINGS, plus its ending's. Unknown words have the number 0."""

    def __init__(self, known: Sequence[str]) -> None:
        self.numbers = {key: number for number, key in enumerate(known, 1)}

    def __missing__(self, key: str) -> int:
        if len(self) >= _CACHED_WORDS:
            self.clear()
        ending = "0" * min(len(key), 5) if key[0].isdigit() else key[-3:]
        hashed = zlib.crc32(ending.encode(errors="replace")) % ENDINGS
        code = self[key] = self.numbers.get(key, 0) * ENDINGS + hashed
        return code


def tag(reading: Reading, sentences: Sequence[Sequence[int]]) -> list[Array]:
    """The probabilities [word, Tag] for each sentence, which is given as its words' numbers."""
    lexicon, network = _tagger()
    keys, places = reading.words.keys, list(chain.from_iterable(sentences))
    lengths = np.array(list(map(len, sentences)))
    filled = np.arange(lengths.max()) < lengths[:, None]
    codes, cases = np.zeros((2, *filled.shape), np.int64)
    codes[filled] = [lexicon[keys[place]] for place in places]
    cases[filled] = reading.capitals[places] if reading.capitals.any() else CASELESS
    tags = network(codes=codes, cases=cases, lengths=lengths)
    return [row[:length] for row, length in zip(tags, lengths.tolist(), strict=True)]


@cache
def _tagger() -> tuple[Lexicon, OnnxNetwork]:
    folder = BUNDLED / "grammar"
    return Lexicon((folder / "vocabulary.txt").read_text("utf-8").split()), OnnxNetwork(folder)
