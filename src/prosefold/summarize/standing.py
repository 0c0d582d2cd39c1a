"""Whether a sentence can be read, and stays true, without the text around it."""

import re
from functools import cached_property
from itertools import compress, pairwise
from typing import Literal

from prosefold.summarize.grammar import Tag
from prosefold.summarize.reading import Reading
from prosefold.summarize.trimming import SHORT_WORDS
from prosefold.support.arrays import Array
from prosefold.text.sentences import CLOSERS, STOPS
from prosefold.text.words import word_set

# What a sentence leans on: a person that the text has just named, or all of the sentence before.
Need = Literal["person", "sentence"]

_LEAST_WORDS, _LEAST_ITEM = 4, 8  # the second is for an item without a stop, among sentences
_LEAST_SPOKEN, _CHAT = 8, 600  # words of a line, in a transcript of more tokens than a chat
_RESTARTS = word_set("yeah yes no ok okay so and but the it we you they that this well oh if what")
_MALE, _FEMALE = word_set("he him his"), word_set("she her hers")
_KINDS = {
    **dict.fromkeys(_MALE | _FEMALE, Tag.PERSON),
    **dict.fromkeys(word_set("they them their theirs"), Tag.MANY),
    **dict.fromkeys(word_set("it its this that these those"), Tag.THING),
}
_TIMES = word_set("minutes hours days weeks months years decades centuries")
_DEMONSTRATIVES = word_set("this that these those")
_I, _WE = word_set("i my me"), word_set("we you our your")
_OPENING = 150  # tokens
_REPORTING = word_set("said says told")


def _any_of(phrases: str) -> re.Pattern[str]:
    """It is matched against keys that are joined by spaces."""
    return re.compile(rf"(?<!\S)(?:{phrases})(?!\S)")


_LEANING_OPENING = _any_of(
    r"instead|otherwise|then|thus|hence|therefore|consequently|so|nor|or|neither|such|another"
    r"|others?|both (?:are|were|have|had)|here|as a result|as such|by contrast|on the other hand"
    r"|in (?:turn|response|return|contrast|other words)|conversely|again|yes|no ,"
    r"|(?:second|third)(?:ly)? ,|(?:\S+ ){1,3}(?:later|earlier) ,|afterwards?"
    r"|(?:some|many|most|all|each|one|none|two|three) (?:are|were|have|had|is|was|will|also)"
    r"|the (?:pair|two|couple|duo|trio|others?|second|third|rest|same|move|result|answer|reason)"
    r"|the (?:purpose|goal|aim|idea) (?:is|was)|not so|that is to say"
    r"|the (?:next|following) \S+"
)
_LEANING = _any_of(
    r"the latter|the former (?:is|was|has|had|,)|do(?:ing)? so|did so|the opposite|no different"
)
_NOT_SENTENCES = _any_of(
    r"(?:fig\.?|figure|table|equation|eq|exhibit) (?:\. )?\(? ?\d\S*|as follows|click here"
    r"|(?:see|shown|listed|described) (?:above|below)|scroll down|\[ link \]|»|\] \("
    r"|^\(.*\)$|(?<!been )(?<!was )(?<!were )pictured"
    r"|contributed to this|all rights reserved|, (?:left|right|centre|above|below) [,.]"
    r"|^(?:watch|read|see|follow|sign up|subscribe|suppose|imagine|let|consider)"
    r"|^(?:here|above|below) (?:'s|is|are)|(?:in table|in figure|are here) \.$"
)
_LABEL = re.compile(r"(?:\S+ ){1,3}: ")
# Each of the phrases below has one of these, which are quicker to look for.
_OVERTURNING_WORDS = word_set(
    "opposite reverse true case so untrue myth hoax debunked disproved retracted reality truth"
    " happened such wrong false mistaken lie incorrect but however yet"
)
_OVERTURNING = _any_of(
    r"the (?:opposite|reverse) (?:is|was|proved)|(?:not|\S+n't) (?:true|the case|so \.)|untrue"
    r"|myth|hoax|debunked|disproved|retracted|in (?:reality|truth)|never happened|no such thing"
    r"|(?:was|were|is|are|proved|be) (?:\S+ )?(?:wrong|false|mistaken|a lie|incorrect)"
    r"|^or so|^(?:but|however|yet) .*"
    r"(?:turn(?:s|ed) out|no longer|overturned|reversed|withdrew|cancell?ed)"
)


class Standing:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.keys = reading, reading.words.keys

    def is_quotable(self, number: int, kept: list[int]) -> bool:
        """False for a piece of a quotation, a question, a teaser, a caption and their like."""
        reading, sentence = self.reading, self.reading.sentences[number]
        if number in reading.stretches:
            return True
        quoted, own = reading.quoted, [self.keys[index] for index in kept]
        edges = (sentence.start - 1, sentence.start), (sentence.stop - 1, sentence.stop)
        if any(a >= 0 and b < len(quoted) and quoted[a] == quoted[b] != 0 for a, b in edges):
            return False
        outside = quoted[kept] == 0
        counted = reading.counted[kept]
        if counted[outside].sum() < 2 or counted.sum() < _LEAST_WORDS:
            return False
        ending = next((key for key in reversed(own) if key not in CLOSERS), "")
        block = reading.blocks[number]
        unfinished = ending[-1:] not in STOPS and self._is_punctuated
        is_full_item = block and block.kind == "item" and counted.sum() >= _LEAST_ITEM
        if ending in "?？؟:" or (unfinished and not is_full_item):
            return False
        if not reading.is_english:
            return True
        opens_small = reading.words.spelling(sentence.start).islower() and own[0].isalpha()
        if opens_small and self._opens_in_capitals and not reading.is_transcript:
            return False  # the end of a sentence whose start is lost
        if reading.is_transcript and not self._is_fluent(kept, own):
            return False
        if quoted[kept[0]] and own.count('"') % 2:
            return False
        if not self._foreign_voices.isdisjoint(compress(own, outside.tolist())):
            return False
        text = " ".join(own)
        labelled = _LABEL.match(text) and block and block.kind != "item" and self._is_reported
        return not labelled and not _NOT_SENTENCES.search(text)

    def is_overturned(self, number: int) -> bool:
        """Whether the next sentence takes back what this one says."""
        if not self.reading.is_english or number + 1 == len(self.reading.sentences):
            return False
        following = self.reading.sentences[number + 1]
        keys = self.keys[following.start : following.stop]
        return not _OVERTURNING_WORDS.isdisjoint(keys) and bool(_OVERTURNING.search(" ".join(keys)))

    def leans(self, number: int, kept: list[int]) -> bool:
        """Whether it needs the sentence before, as after one that turns to "years ago"."""
        before = self.reading.sentences[number - 1]
        if number and "ago" in self.keys[before.start : min(before.stop, before.start + 4)]:
            return True
        text = " ".join(self.keys[index] for index in kept)
        return bool(_LEANING_OPENING.match(text) or _LEANING.search(text))

    def anchor(self, number: int, need: Need) -> int:
        """The sentence that must come with it, passing over others about the same "he" or "she"."""
        sentences = self.reading.sentences
        own = self.keys[sentences[number].start : sentences[number].stop]
        pronoun = "she" if _MALE.isdisjoint(own) else "he"
        anchor = number - 1
        while need == "person" and anchor > 0 and self.keys[sentences[anchor].start] == pronoun:
            anchor -= 1
        return anchor

    def _is_fluent(self, kept: list[int], own: list[str]) -> bool:
        """False for speech that breaks off and starts again, or says too little."""
        words = [key for key in own if key.isalpha()]
        pairs = list(pairwise(words))
        capitals = self.reading.capitals[kept].tolist()
        small = (key for key, capital in zip(own, capitals, strict=True) if not capital)
        restarts = (c and k in _RESTARTS for c, k in zip(capitals[1:], own[1:], strict=True))
        return (
            len(words) >= (_LEAST_SPOKEN if len(self.keys) > _CHAT else _LEAST_WORDS)
            and not any(restarts)
            and not any(pair in pairs[n + 1 : n + 6] for n, pair in enumerate(pairs))
            and not any(len(a) > 2 and b.startswith(a) for a, b in pairs)
            and not any(len(key) < 3 and key.isalpha() and key not in SHORT_WORDS for key in small)
        )

    @cached_property
    def _is_punctuated(self) -> bool:
        """Notes and chats may have few stops, and Thai has none."""
        prose = [self.reading.sentences[number] for number in self.reading.prose[:40]]
        stopped = sum(not STOPS.isdisjoint(self.keys[s.start : s.stop][-3:]) for s in prose)
        return 2 * stopped > len(prose)

    @cached_property
    def _opens_in_capitals(self) -> bool:
        return self.reading.capitals[self.reading.starts].mean() > 0.6

    @cached_property
    def _foreign_voices(self) -> frozenset[str]:
        """Outside quotation marks, these are of a speaker whom the summary would not name.

        In a news story the marks were lost; after an opening with no "I", it is an interview.
        """
        if self._is_reported:
            return _I | _WE
        is_own = self.reading.is_transcript or not _I.isdisjoint(self.keys[:_OPENING])
        return frozenset() if is_own else _I

    @cached_property
    def _is_reported(self) -> bool:
        opening = self.keys[:1000]
        often = 250 * sum(map(opening.count, _REPORTING)) >= len(opening) > 150
        return often and not self.reading.is_transcript


def need_of(keys: list[str], tags: Array, quoted: Array, form: list[int]) -> Need | None:
    """What the pronouns among the places `form` need from before their sentence.

    `tags` is [word, Tag], and `quoted` [word].
    """
    if _KINDS.keys().isdisjoint(keys):
        return None
    rows, quotations = (tags > 0.5).tolist(), quoted.tolist()
    words = [(keys[place], rows[place], quotations[place]) for place in form]
    need: Need | None = None
    for place, (key, own, quotation) in enumerate(words):
        kind = _KINDS.get(key)
        if kind is None or not (own[Tag.POINTER] or kind != Tag.THING):
            continue
        before = [row for k, row, q in words[:place] if q == quotation and k not in _TIMES]
        subjects = sum(row[Tag.SUBJECT] for row in before)
        if key in _DEMONSTRATIVES:
            bound = subjects > 1 and key in ("that", "those")
        elif subjects:
            people = sum(row[Tag.PERSON] for row in before)
            bound = any(row[kind] for row in before) or (key == "their" and people > 1)
        else:  # "In his speech, Obama said"
            later = words[place + 1 :]
            subject = next((row for _, row, _ in later if row[Tag.SUBJECT]), None)
            owned = key in ("his", "her", "its", "their") and any(k == "," for k, _, _ in later)
            bound = bool(owned and place and subject and subject[kind] and not quotation)
        if not bound:
            need = "person" if kind == Tag.PERSON and need != "sentence" else "sentence"
    return need
