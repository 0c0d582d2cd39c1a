"""A summary's sentences as edits of the article, and false sentences made from true ones."""

import random
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise

import numpy as np

from prosefold.lab.codecs.codec import Codec
from prosefold.lab.codecs.item import Item
from prosefold.summarize.guards import NEGATIONS, SOURCES
from prosefold.text.fragments import FragmentFinder
from prosefold.text.sentences import split_at_stops
from prosefold.text.words import word_set

Sentence = list[str]
_AROUND = 6  # words that are shown at each end of a long gap
_LONGEST_SUBJECT = 8
_VERBS = SOURCES | word_set("is are was were has have had will would can could did does")


class Mark(IntEnum):
    COPIED = 0
    LEFT_OUT = 1  # of a sentence that is copied from
    MOVED = 2  # a lone word from elsewhere in the article
    NEW = 3
    SPLICED = 4  # the first word after a jump backward, or to another sentence


class Source:
    """The part of an article that a model read."""

    def __init__(self, codec: Codec, item: Item) -> None:
        self.codec, self.item = codec, item
        self.words = codec.words(item, item.source.tolist())
        self.starts = np.flatnonzero(np.diff(item.details["sentence"], prepend=-1)).tolist()
        spans = [range(*bounds) for bounds in pairwise([*self.starts, len(self.words)])]
        self.sentences = [self.words[span.start : span.stop] for span in spans]
        self._home = [span for span in spans for _ in span]
        self._finder = FragmentFinder(self.words)

    def sentences_of(self, ids: Sequence[int]) -> list[Sentence]:
        words = self.codec.words(self.item, ids)
        return [words[span.start : span.stop] for span in split_at_stops(words)]

    def edit(self, sentence: Sentence) -> list[tuple[str, Mark]]:
        """Its words, marked by their origin, with the words that it skips in their places."""
        marked: list[tuple[str, Mark]] = []
        rest = range(0)  # of the article's sentence that is being copied
        for start, length, place in self._finder.cover(sentence):
            words = sentence[start : start + length]
            if place is None or (length == 1 and place not in rest):
                if start < len(sentence) - 1 or words[0].isalnum():
                    marked.append((words[0], Mark.NEW if place is None else Mark.MOVED))
                continue
            first = Mark.COPIED
            if place not in rest:
                first = Mark.SPLICED if rest.stop else Mark.COPIED
                marked += self._left_out(rest)
                rest = self._home[place]
            marked += self._left_out(range(rest.start, place))
            marked += [(words[0], first), *((word, Mark.COPIED) for word in words[1:])]
            rest = range(place + length, self._home[place + length - 1].stop)
        return marked + self._left_out(rest)

    def corruptions(self, sentence: Sentence, chance: random.Random) -> Iterator[Sentence]:
        """Each kind of falsehood that can be made of it, with another of the article's."""
        other = chance.choice(self.sentences)
        made = (
            _with_subject_of(other, sentence),
            _spliced(sentence, other, chance),
            _without_negation(sentence),
            _without_attribution(sentence),
        )
        return (false for false in made if false and false not in (sentence, other))

    def _left_out(self, gap: range) -> list[tuple[str, Mark]]:
        shown = gap if len(gap) <= 2 * _AROUND else [*gap[:_AROUND], *gap[-_AROUND:]]
        return [(self.words[place], Mark.LEFT_OUT) for place in shown]


def _first(sentence: Sentence, wanted: frozenset[str]) -> int | None:
    return next((place for place, word in enumerate(sentence) if word in wanted), None)


def _with_subject_of(other: Sentence, sentence: Sentence) -> Sentence | None:
    """A subject is taken to be the few words before the first auxiliary or verb of saying."""
    theirs, own = (_first(words[: _LONGEST_SUBJECT + 1], _VERBS) for words in (other, sentence))
    return other[:theirs] + sentence[own:] if theirs and own else None


def _spliced(sentence: Sentence, other: Sentence, chance: random.Random) -> Sentence | None:
    """Its start and the other's end, joined at a word that both have if there is one."""
    joints = [(a, b) for a in range(3, len(sentence) - 2) for b in range(1, len(other) - 3)]
    if not joints:
        return None
    a, b = chance.choice([(a, b) for a, b in joints if sentence[a] == other[b]] or joints)
    return sentence[:a] + other[b:]


def _without_negation(sentence: Sentence) -> Sentence | None:
    place = _first(sentence, NEGATIONS | {"n't"})
    return None if place is None else sentence[:place] + sentence[place + 1 :]


def _without_attribution(sentence: Sentence) -> Sentence | None:
    """The claim alone, of "X said [that] claim" or "claim, X said"."""
    place = _first(sentence, SOURCES)
    if place is None:
        return None
    if len(sentence) - place > _LONGEST_SUBJECT:
        return sentence[place + 1 + (sentence[place + 1] in ("that", "to")) :]
    commas = [at for at in range(3, place) if sentence[at] == ","]
    return sentence[: commas[-1]] + sentence[-1:] if commas else None
