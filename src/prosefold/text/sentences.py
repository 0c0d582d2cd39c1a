"""Where sentences end. Each decision is local, so a stray quote cannot merge two sentences."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import regex

from prosefold.text.words import Words, split_words

FULL_STOPS = frozenset(".。")
STOPS = FULL_STOPS | frozenset("!?！？")
CLOSERS = frozenset("\"')]）」』》")
_TRAILING = STOPS | CLOSERS
# After an abbreviation, a capital starts a new sentence only on words like these.
_OPENING_WORDS = frozenset(
    ["The", "He", "She", "It", "They", "We", "But", "In", "This", "That", "There", "His", "Her"]
)
_MOST_CLOSERS = 8
_WIDEST_WRAP = 132  # text with longer lines was not wrapped by an editor
_LINE = regex.compile(
    r"^[^\S\n]*+\S[^\n]*+(\n(?:[^\S\n]*+\n)*+)(?=[^\S\n]*+(\S+))", regex.MULTILINE
)


def split_sentences(words: Words) -> list[range]:
    """The word numbers of each sentence. Every word is in exactly one."""
    ends = {0, len(words), *_paragraph_ends(words)}
    cased = not words.text.islower()
    keys = words.keys
    for index in [index for index, key in enumerate(keys[:-1]) if key[-1] in STOPS]:
        end = _after_closers(words, index + 1) if keys[index + 1] in _TRAILING else index + 1
        if end < len(keys) and _starts_sentence(words, index, end, cased):
            ends.add(end)
    return [range(first, stop) for first, stop in pairwise(sorted(ends))]


def split_at_stops(keys: Sequence[str]) -> list[range]:
    """The sentences of words that a model wrote, which have no spacing or case to go by."""
    ends, quoted, stopped = {0, len(keys)}, False, False
    for index, key in enumerate(keys):
        belongs = key in STOPS or (key in CLOSERS and (quoted or key not in "\"'"))
        if stopped and not belongs:
            ends.add(index)
        stopped = key in STOPS or (stopped and belongs)
        quoted ^= key == '"'
    return [range(first, stop) for first, stop in pairwise(sorted(ends))]


def whole_sentences(keys: list[str]) -> list[str]:
    """A text that was cut at a limit, less its unfinished last sentence if it has others."""
    sentences = split_at_stops(keys)
    if len(sentences) > 1 and STOPS.isdisjoint(keys[sentences[-1].start :]):
        return keys[: sentences[-1].start]
    return keys


def sentence_lines(text: str) -> list[str]:
    """A summary's sentences: its lines or, where it has only one, that line's sentences."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) != 1:
        return lines
    words = split_words(lines[0])
    return [words.quote(sentence) for sentence in split_sentences(words)]


def _after_closers(words: Words, index: int) -> int:
    """Skips the further stops, quotes and brackets that belong to the sentence just ended."""
    last = min(len(words), index + _MOST_CLOSERS)
    while index < last and words.keys[index] in _TRAILING:
        spelling = words.spelling(index)
        straight = spelling in ('"', "'")
        if spelling in ("“", "‘", "`", "``") or (straight and words.gap(index)):
            break
        index += 1
    return index


def _starts_sentence(words: Words, stop: int, following: int, cased: bool) -> bool:
    key = words.keys[stop]
    if key in "。！？" or (key == "." and not cased):
        return True
    spelling = words.spelling(following)
    if key not in STOPS:
        return spelling in _OPENING_WORDS
    runs_on = cased and spelling.islower() and not words.gap(stop)
    return not runs_on and spelling not in (",", ";", ":")


def _paragraph_ends(words: Words) -> list[int]:
    """The words that follow a line break, except where an editor only wrapped a long line."""
    text = words.text.rstrip()
    if "\n" not in text:
        return []
    widths = sorted(len(line) for line in text.split("\n") if line.strip())
    width = widths[len(widths) * 4 // 5]  # not the widest, which may be a title or an address
    breaks = []
    for line in _LINE.finditer(text):
        with_next_word = line.start(1) - line.start() + 1 + len(line[2])
        wrapped = width <= _WIDEST_WRAP and with_next_word > 0.85 * width
        goes_on = wrapped or line[2][0].islower()
        if line[1].count("\n") > 1 or not goes_on:
            breaks.append(line.start(1))
    return np.searchsorted(words.ends, breaks, side="right").tolist()
