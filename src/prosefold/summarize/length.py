"""How long a summary should be."""

import math
from typing import NamedTuple

from prosefold.runtime.folder import Config

_LONGEST = 250  # words, by default, unless the model's references are longer
_GROWTH = 0.65  # three times the text gets twice the summary
_GROWS_FROM = 1.6  # times the usual document
_MARGIN = 1.1  # on the median reference, where ROUGE is highest
_SHARE = 0.5  # of a short document, at most
_PART = 1500  # words of a long document, at least, for each part that must be represented


class Length(NamedTuple):
    """In words."""

    least: float
    most: float
    usual: float  # of a reference
    sentences: int | None = None


def length_for(
    config: Config, document: int, words: int | None, sentences: int | None, members: int = 1
) -> Length:
    """For a document of that many words, joined from that many, and what the user asked for."""
    growth = max(members, document / (_GROWS_FROM * config.source_words)) ** _GROWTH
    usual = min(_MARGIN * config.summary_words * growth, max(0.85 * _LONGEST, config.summary_words))
    if words:
        return Length(0.85 * words, words, words, sentences)
    if sentences:
        return Length(0, math.inf, usual, sentences)
    most = min(usual + 0.65 * config.summary_words, max(_SHARE * document, config.summary_words))
    return Length(min(usual, 0.6 * most) if growth == 1 else usual, most, usual)


def part_count(document: int, length: Length) -> int:
    sentences = length.sentences or length.usual / 25
    return max(1, int(min(document / _PART, 0.7 * sentences)))
