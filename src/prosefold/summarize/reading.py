"""A document as words and sentences."""

import zlib
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import regex
from rouge_score_rs.tokenizers import DefaultTokenizer

from prosefold.documents.document import PROSE, Block, Document
from prosefold.support.arrays import Array
from prosefold.text.lines import SPEAKER
from prosefold.text.quotations import quotations
from prosefold.text.sentences import STOPS, split_sentences
from prosefold.text.words import Words, is_word, split_words, word_set

_CACHED_WORDS = 1 << 17
_STEMMER = DefaultTokenizer(use_stemmer=True)
_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_UNSPACED_WORD = 5  # letters, on average
_LONGEST_UNFINISHED, _LONGEST = 70, 400  # tokens of a sentence without a stop, and with one
_STRETCH = 15, 35  # the least and the most tokens
_STRETCH_OPENERS = word_set("the so and but i we they you there now okay")


class _Codes(dict[str, int]):
    """For each key: a hash of its stem, its length, and how many words a reader would count."""

    def __missing__(self, key: str) -> int:
        if len(self) >= _CACHED_WORDS:
            self.clear()
        stem = " ".join(_STEMMER.tokenize(key)) if key.isascii() else key
        count = -(-len(key) // _UNSPACED_WORD) if _UNSPACED.match(key) else int(is_word(key))
        code = zlib.crc32(stem.encode(errors="replace")) << 16 | min(len(key), 255) << 8
        code = self[key] = code | min(count, 255)
        return code


_code_of = _Codes().__getitem__


@dataclass(frozen=True)
class Reading:
    document: Document
    words: Words
    sentences: list[range]
    blocks: list[Block | None]  # [sentence]; None for a bullet or other text between blocks
    stretches: frozenset[int]  # the sentences that are only pieces of text without stops
    is_english: bool
    stems: Array  # [word] equal for words that ROUGE takes as the same
    letters: Array  # [word]
    counted: Array  # [word] as how many words it counts: 0 for punctuation

    @classmethod
    def of(cls, document: Document) -> Reading:
        words = split_words(document.text)
        edges = [edge for block in document.blocks for edge in block[:2]]
        sentences: list[range] = []
        stretches: set[int] = set()
        for sentence in split_sentences(words, edges):
            parts = _stretches(words.keys, sentence) if len(sentence) > _LONGEST_UNFINISHED else []
            stretches.update(range(len(sentences), len(sentences) + len(parts)))
            sentences += parts or [sentence]
        places = np.searchsorted(edges, words.ends[[s.start for s in sentences]]).tolist()
        blocks = [document.blocks[place // 2] if place % 2 else None for place in places]
        codes = np.fromiter(map(_code_of, words.keys), np.int64, len(words))
        return cls(
            document, words, sentences, blocks, frozenset(stretches), words.language == "en",
            codes >> 16, codes >> 8 & 255, codes & 255,
        )  # fmt: skip

    @cached_property
    def prose(self) -> list[int]:
        """The sentences of paragraphs and list items or, if there are none, all with words."""
        filled = np.add.reduceat(self.counted, self.starts).nonzero()[0].tolist()
        kinds = [block and block.kind for block in self.blocks]
        return (
            [n for n in filled if kinds[n] in PROSE]
            or [n for n in filled if kinds[n]]
            or list(range(len(kinds)))
        )

    @cached_property
    def starts(self) -> Array:
        return np.array([sentence.start for sentence in self.sentences])

    @cached_property
    def capitals(self) -> Array:
        """[word] whether it starts with an ASCII capital."""
        text = np.frombuffer(self.words.text.encode("ascii", "replace"), np.uint8)
        first = text.take(self.words.ends - self.letters, mode="clip")
        return (first >= ord("A")) & (first <= ord("Z"))

    @cached_property
    def quoted(self) -> Array:
        """[word] the number of the quotation that it is in, marks included, or 0."""
        openings = [self.sentences[n].start for n in self._block_openings]
        numbers = np.zeros(len(self.words) + 1, np.int32)
        for number, quotation in enumerate(quotations(self.words, openings), 1):
            numbers[quotation.start : quotation.stop] = number
        return numbers[:-1]

    def speaker(self, sentence: int) -> range:
        """In a transcript, the words of the name before a sentence's turn, with their colon."""
        starts = self._block_openings
        return self._speakers.get(starts[bisect_right(starts, sentence) - 1], range(0))

    def opens_block(self, sentence: int) -> bool:
        return sentence == 0 or self.blocks[sentence] != self.blocks[sentence - 1]

    @cached_property
    def is_transcript(self) -> bool:
        return bool(self._speakers)

    @cached_property
    def _block_openings(self) -> list[int]:
        return list(filter(self.opens_block, range(len(self.sentences))))

    @cached_property
    def _speakers(self) -> dict[int, range]:
        """Most blocks must start with a name, and names must come again."""
        text, labels = self.words.text, {}
        for number in self._block_openings:
            if (block := self.blocks[number]) and (label := SPEAKER.match(text, block.start)):
                labels[number] = label
        names = {label[0].lstrip("[(0123456789:)] ") for label in labels.values()}
        if 2 * len(labels) < len(self._block_openings) or len(names) == len(labels):
            return {}
        stops = self.words.ends.searchsorted([label.end() for label in labels.values()], "right")
        return {
            number: range(self.sentences[number].start, stop)
            for number, stop in zip(labels, stops.tolist(), strict=True)
        }


def _stretches(keys: list[str], sentence: range) -> list[range]:
    """Pieces of what is too long to be a sentence, or nothing if it may be one."""
    if len(sentence) <= _LONGEST and not STOPS.isdisjoint(keys[sentence.stop - 4 : sentence.stop]):
        return []
    if len(sentence) <= _LONGEST and keys[sentence.start : sentence.stop].count(",") > 2:
        return []
    least, most = _STRETCH
    starts = [sentence.start]
    while sentence.stop - starts[-1] > most:
        places = range(starts[-1] + least, starts[-1] + most)
        starts.append(next((at for at in places if keys[at] in _STRETCH_OPENERS), places.stop))
    return [range(first, stop) for first, stop in pairwise([*starts, sentence.stop])]
