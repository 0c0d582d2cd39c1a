"""Text to words that remember where they stand in it.

A word's *key* is the form that models see: lower case, with quotes and dashes written one way.
Raw text and text that is already tokenised ("did n't", "john 's") give the same keys.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import regex
from numpy.typing import NDArray

from prosefold.text.languages import language_of

ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|st|mt|ft|jr|sr|gen|sen|rep|gov|lt|col|sgt|capt|cpl|maj|adm|pvt|rev|det|supt"
    "|inc|corp|co|ltd|bros|dept|ave|blvd|vs|etc|al|approx|ph\\.d"
    "|jan|feb|aug|sept|oct|nov|dec|calif|fla"
)
_CACHED_WORDS = 1 << 17
_LETTER = r"[\w--\p{Han}]"
_CLITIC = r"['’](?i:s|re|ve|ll|d|m)\b"
# A piece is one word with the space before it, so the pieces of a text add up to that text.
_PIECE = regex.compile(
    rf"""[\s\x1c-\x1f]*+(?:                                  # what Python counts as space
        [A-Za-z]++(?=\ (?!n['’]t)|,)                        # most words: a short cut
      | [,"]
      | \p{{Han}}+                                          # cut into words afterwards
      | (?:https?://|www\.)[!-~]*[A-Za-z0-9/]
      | (?:[A-Za-z]\.){{2,12}}+(?!\w)                       # U.S.
      | (?i:{ABBREVIATIONS}|(?:no|fig)(?=\.\ ?\d))\.(?!\w)
      | [A-HJ-Za-hj-z]\.(?=\s\w)                            # an initial
      | [A-Za-z]+\ n['’]t\b                                 # one word, so "not" is never lost
      | {_CLITIC}
      | \d++(?:[.,:/]\d+)++{_LETTER}*                       # 3,000.50
      | {_LETTER}++(?:(?:(?!{_CLITIC})['’]|[&@]|\.(?=[a-z]{{2}})){_LETTER}++)*
      | <(?i:unk)> | `` | '' | --+ | \.\.+ | …+ | —+
      | \X
    )""",
    regex.VERBOSE | regex.V1,
)
_HAN = regex.compile(r"\p{Han}")
_JOINED_STOP = regex.compile(r"\p{Han}[，。！？]")
_WORD = regex.compile(rf"(?!{_CLITIC}$).*?[\p{{L}}\p{{N}}]")
_ONE_WAY = {
    **dict.fromkeys(["``", "''", "“", "”", "„", "«", "»"], '"'),
    **dict.fromkeys(["`", "‘"], "'"),
    **dict.fromkeys(["—", "–", "---"], "--"),
    "…": "...",
}


@dataclass(frozen=True)
class Words:
    """A text and its words. Word `i` ends at character `ends[i]`."""

    text: str
    keys: list[str]
    ends: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def language(self) -> str | None:
        return language_of(self.keys)

    def gap(self, index: int) -> str:
        """The white space before a word."""
        piece = self.text[self.ends[index - 1] if index else 0 : self.ends[index]]
        return piece[: len(piece) - len(piece.lstrip())]

    def span(self, first: int, stop: int) -> tuple[int, int]:
        """Where the words `first` to `stop - 1` start and end in the text."""
        start = int(self.ends[first - 1]) if first else 0
        return start + len(self.gap(first)), int(self.ends[stop - 1])

    def quote(self, words: range) -> str:
        """A stretch of the text, on one line and with single spaces."""
        return " ".join(self.text[slice(*self.span(words.start, words.stop))].split())

    def spelling(self, index: int) -> str:
        return self.text[slice(*self.span(index, index + 1))]


def split_words(text: str) -> Words:
    """Chinese that is already split into words keeps its splits."""
    if not has_chinese(text):
        pieces = _PIECE.findall(text.rstrip())
    elif is_split_chinese(text):
        pieces = re.findall(r"\s*\S+", text.rstrip())
    else:
        pieces = [part for piece in _PIECE.findall(text.rstrip()) for part in _cut_chinese(piece)]
    ends = np.fromiter(map(len, pieces), np.int64, len(pieces)).cumsum()
    return Words(text, list(map(key_of, pieces)), ends)


class _Keys(dict[str, str]):
    """A cache. It is read for every word of a corpus, where `lru_cache` takes twice as long."""

    def __missing__(self, word: str) -> str:
        if len(self) >= _CACHED_WORDS:
            self.clear()
        key = unicodedata.normalize("NFC", word.lower()).replace("’", "'").strip()
        key = self[word] = _ONE_WAY.get(key, key.replace(" n't", "n't"))
        return key


key_of = _Keys().__getitem__


@lru_cache(maxsize=_CACHED_WORDS)
def is_word(key: str) -> bool:
    """Whether a reader would count it: punctuation and endings such as 's don't count."""
    return _WORD.match(key) is not None


def has_chinese(text: str) -> bool:
    return not text.isascii() and _HAN.search(text) is not None


def is_split_chinese(text: str) -> bool:
    """Chinese words average under two characters, so split text is full of spaces."""
    characters = len(_HAN.findall(text))
    mostly_chinese = 4 * characters > len(text)
    return mostly_chinese and 6 * sum(map(text.count, " \xa0")) >= characters > 20 * len(
        _JOINED_STOP.findall(text)
    )


def _cut_chinese(piece: str) -> list[str]:
    run = piece.lstrip()
    if not _HAN.match(run):
        return [piece]
    import rjieba  # loads its dictionary, which English text never needs

    first, *rest = rjieba.cut(run)
    return [piece.removesuffix(run) + first, *rest]


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
