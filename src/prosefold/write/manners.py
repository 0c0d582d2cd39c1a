"""What an essay's text may look like, checked as each token joins it."""

from collections.abc import Sequence

import regex

from prosefold.text.sentences import STOPS
from prosefold.text.words import split_words
from prosefold.write.language import Language

_CHARACTERS = {
    "en": r"\p{Latin}0-9 ,.;'’\-–—?!%$&",
    "zh": r"\p{Han}0-9，。、；！？%·",
}
_SLIPS = {
    "en": [
        r"^\s*[^\p{Lu}\d\s]",  # an opening with no capital
        r"[ ]{2}|[ ][,.;?!'’%\-]|[,.;?!][,;?!\-–—]|[,;?!.\-–—]\.|--|''",
        r"(^|[.?!]\s+)\d+\.",  # a numbered list
        r"\b(an?|the|of|and|or|but|my|our|their|your|its|than|as|whose)[.?!]",
        r"^\s*(Here|Sure|Certainly|Title|Dear|Okay|Of course|I'm sorry|I apologize)\b",
        r"(?i:\b(essay|paragraph|topics|concepts|in conclusion|as an AI)\b)",  # talk of the task
        r"\b(realm|seemingly|tapestry|testament|multifaceted|intertwined|interconnected)",  # filler
        r"\b(?P<word>\w{4,}),? (and )?(?P=word)\b",  # a stutter
    ],
    "zh": [
        r"^[，。、；！？%·]|[，。、；！？][，。、；！？]",
        r"^(好的|当然|以下|标题|题目|抱歉|对不起)",
    ],
}
_MISUSES = [
    r"(^|[.?!]\s+)((and|the|an?) )?\L<topics>s?(,| (is|are) (an?|the)\b)",  # a definition
    r"\b\L<topics>-",  # as in "umbrella-shaped"
    r"\b\L<topics>s?, \L<topics>\b",  # the request's list over again
]
_REACH = 40  # characters before a token that can make a slip of it
_INITIAL = regex.compile(r"\b\p{Lu}\.$")


class Manners:
    """Plain prose: no markup, quotation, preamble, list or talk about the task."""

    def __init__(self, topics: Sequence[str], language: Language) -> None:
        self._topics = "\n".join(topics).lower()
        own = regex.escape("".join(sorted(set("".join(topics)))))
        self._characters = regex.compile(f"[{_CHARACTERS[language]}{own}]+")
        slips = [*_SLIPS[language], *(f"(?i:{misuse})" for misuse in _MISUSES)]
        self._slips = regex.compile("|".join(slips), topics=topics)
        self._listing = regex.compile(r"(?i)\L<topics>s?(,|,? and|、)?$", topics=topics)

    def allow(self, text: str, piece: str) -> bool:
        """Whether `piece` may follow `text`. What a topic itself holds is no slip."""
        if not self._characters.fullmatch(piece):
            return False
        slips = self._slips.finditer(text + piece, max(0, len(text) - _REACH), overlapped=True)
        return all(slip.end() <= len(text) or slip[0].lower() in self._topics for slip in slips)

    def have_place_for(self, text: str, topic: str) -> bool:
        """Whether `topic` may be urged after `text`: not as a verb, in a list, or as "a apple"."""
        last, first = text[-5:].lower().rpartition(" ")[2], topic[0]
        return not (
            text.endswith(" ")
            or last in ("i", "we", "he", "she", "they")
            or (last == "a" and first.lower() in "aeio")
            or (last == "an" and first.islower() and first not in "aeiouh")
            or self._listing.search(text, max(0, len(text) - _REACH))
        )


def ends_sentence(text: str) -> bool:
    """The dot of "Dr." or of an initial does not."""
    return (
        text[-1:] in STOPS and split_words(text[-_REACH:]).keys[-1] in STOPS
    ) and not _INITIAL.search(text[-3:])
