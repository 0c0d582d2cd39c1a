"""What an essay's text may look like, checked as each token joins it."""

from collections.abc import Sequence

import regex

from prosefold.text.sentences import STOPS
from prosefold.text.words import split_words
from prosefold.write.language import Language

_CHARACTERS = {
    "en": r"\p{Latin}0-9 ,.;'’\-–—?!%$&",
    "zh": r"\p{Han}A-Za-z0-9，。、；！？%·",
}
_SLIPS = {
    "en": [
        r"^\s*[^\p{Lu}\d\s]",  # an opening with no capital
        r"[ ]{2}|[ ][,.;?!'’%\-]|[,.;?!][,;?!\-–—]|[,;?!.\-–—]\.|--|''",
        r"(^|[.?!]\s+)\d+\.",  # a numbered list
        r"\b(an?|the|of|and|or|but|my|our|their|your|its|than|as|whose)[.?!]",
        r"^\s*(Here|Sure|Certainly|Title|Dear|Okay|Of course|I'm sorry|I apologize)\b",
        r"(?i:\b(essay|paragraph|topics|concepts|in conclusion|as an AI)\b)",  # talk of the task
        r"\b(realm|seemingly|tapestry)\b",
    ],
    "zh": [
        r"^[，。、；！？%·]|[，。、；！？][，。、；！？]",
        r"^(好的|当然|以下|标题|题目|抱歉|对不起)",
        r"[A-Za-z]{12}",
    ],
}
_PATTERNS = {language: regex.compile("|".join(slips)) for language, slips in _SLIPS.items()}
_REACH = 24  # characters before a token that can make a slip of it
_INITIAL = regex.compile(r"\b\p{Lu}\.$")


class Manners:
    """Plain prose: no markup, quotation, preamble, list or talk about the task."""

    def __init__(self, topics: Sequence[str], language: Language) -> None:
        self._topics = "\n".join(topics).lower()
        own = regex.escape("".join(sorted(set("".join(topics)))))
        self._characters = regex.compile(f"[{_CHARACTERS[language]}{own}]+")
        self._slips = _PATTERNS[language]

    def allow(self, text: str, piece: str) -> bool:
        """Whether `piece` may follow `text`. What a topic itself holds is no slip."""
        if not self._characters.fullmatch(piece):
            return False
        slips = self._slips.finditer(text + piece, max(0, len(text) - _REACH), overlapped=True)
        return all(slip.end() <= len(text) or slip[0].lower() in self._topics for slip in slips)


def ends_sentence(text: str) -> bool:
    """The dot of "Dr." or of an initial does not."""
    return (
        text[-1:] in STOPS and split_words(text[-_REACH:]).keys[-1] in STOPS
    ) and not _INITIAL.search(text[-3:])
