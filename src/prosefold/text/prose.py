"""Joining words back into prose: spacing, capitals, and quotes and brackets that close."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex

from prosefold.text.sentences import STOPS

_CLOSER_OF = {"(": ")", "[": "]", "“": "”", "（": "）", "《": "》", "「": "」", "``": "''"}
_JOINS_LEFT = regex.compile(r"[.,;:!?%)\]”’…/]|-$|''|['’](s|re|ve|ll|d|m)?\b", regex.IGNORECASE)
_JOINS_RIGHT = regex.compile(r"([(\[“‘$£€¥#/`]|(?<!-)-)$")
_UNSPACED = regex.compile(r"[\p{Han}\u3000-\u303f\uff00-\uffef]")


@dataclass(frozen=True)
class Piece:
    """A word as it will be written. `gap` is the space before it, where the source settles that."""

    text: str
    gap: str | None = None
    number: int | None = None  # the caller's own; None for a mark that is added here


def join_sentence(pieces: Sequence[Piece]) -> list[Piece]:
    """One sentence with every gap settled, a capital first, and its quotes and brackets paired."""
    pieces = _paired(pieces)
    while pieces and pieces[0].text in {*STOPS, *",;:-，、；：", "--", "—", "–"}:
        del pieces[0]
    joined: list[Piece] = []
    quoted = capitalised = False
    for piece in pieces:
        before = joined[-1].text if joined else ""
        if not joined:
            gap = ""
        elif piece.gap is not None:
            gap = piece.gap
        elif quoted and '"' in (before, piece.text):
            gap = ""
        else:
            gap = gap_between(before, piece.text)
        quoted ^= piece.text == '"'
        text = piece.text
        if not capitalised and text[0].isalnum():
            capitalised = True
            text = text[0].title() + text[1:] if text.islower() else text  # "iPhone" stays
        joined.append(Piece(text, gap, piece.number))
    return joined


def gap_between(before: str, after: str) -> str:
    unspaced = _UNSPACED.match(before[-1]) or _UNSPACED.match(after[0])
    return "" if unspaced or _JOINS_LEFT.match(after) or _JOINS_RIGHT.search(before) else " "


def text_of(pieces: Sequence[Piece]) -> str:
    return "".join(f"{piece.gap}{piece.text}" for piece in pieces)


def _paired(pieces: Sequence[Piece]) -> list[Piece]:
    """Drops closing marks that nothing opened, and closes whatever is still open at the end."""
    kept: list[Piece] = []
    awaited: list[str] = []
    after_drop = False
    for index, piece in enumerate(pieces):
        if after_drop:
            piece, after_drop = replace(piece, gap=None), False
        if piece.text in awaited:
            awaited.remove(piece.text)
        elif piece.text in _CLOSER_OF.values() or _is_closing_quote(pieces, index):
            after_drop = True
            continue
        elif piece.text in _CLOSER_OF or piece.text == '"':
            awaited.append(_CLOSER_OF.get(piece.text, '"'))
        kept.append(piece)
    for closer in reversed(awaited):
        inside_stop = closer in ")]）》" and kept[-1].text in STOPS
        kept.insert(len(kept) - inside_stop, Piece(closer, ""))
    return kept


def _is_closing_quote(pieces: Sequence[Piece], index: int) -> bool:
    if pieces[index].text != '"':
        return False
    rest = pieces[index + 1 :]
    return not rest or rest[0].text in STOPS or (pieces[index].gap == "" and rest[0].gap != "")
