"""The words that a model wrote, to a paragraph."""

from collections.abc import Iterator, Mapping, Sequence

import regex

from prosefold.text.prose import Piece, join_sentence
from prosefold.text.sentences import STOPS, split_at_stops
from prosefold.text.vocabulary import Vocabulary
from prosefold.text.words import has_chinese, is_word

_PAUSES = frozenset([*",;:-，；：、", "--"])


def write_paragraph(
    keys: Sequence[str], topics: Mapping[str, str], vocabulary: Vocabulary
) -> Iterator[Piece]:
    """Its pieces, numbered by their place in `keys`. `topics` gives the user's own spellings."""
    chinese = 2 * sum(map(has_chinese, keys)) > sum(map(is_word, keys))
    gap = ""
    for sentence in split_at_stops(keys):
        pieces, quoted = list[Piece](), False
        for index in sentence:
            text = topics.get(keys[index]) or vocabulary.spelling(keys[index])
            if text in ("a", "an") and index + 1 < len(keys) and keys[index + 1] in topics:
                text = _article_for(topics[keys[index + 1]], text)
            if chinese and text == '"':
                text, quoted = "”" if quoted else "“", not quoted
            spaced = not chinese and pieces and is_word(text) and is_word(pieces[-1].text)
            text = "——" if chinese and text == "--" else text
            pieces.append(Piece(text, " " if spaced else None, index))
        if not any(is_word(piece.text) for piece in pieces):
            continue
        if STOPS.isdisjoint(piece.text for piece in pieces):
            while pieces[-1].text in _PAUSES:
                pieces.pop()
            pieces.append(Piece("。" if chinese else "."))
        first, *rest = join_sentence(pieces)
        yield Piece(first.text, gap, first.number)
        yield from rest
        gap = "" if chinese else " "


def _article_for(topic: str, guess: str) -> str:
    """A model cannot see how an unknown topic starts. If spelling does not tell, trust it."""
    if regex.match(r"[aeio](?!u|ne\b|nce\b)|au", topic, regex.IGNORECASE):
        return "an"
    return "a" if regex.match(r"[b-df-gj-np-tv-z](?-i:[a-z])", topic, regex.IGNORECASE) else guess
