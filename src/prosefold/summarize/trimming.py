"""What every quoted sentence loses: datelines, note marks, asides in brackets, and fillers."""

import re

from prosefold.summarize.guards import GUARDED, has_any
from prosefold.summarize.reading import Reading
from prosefold.summarize.together import Joined
from prosefold.text.sentences import STOPS
from prosefold.text.words import word_set

_AGENCY = r"\( ?(?i:cnn[\w. ]{0,20}|ap|afp|reuters|upi|dpa|xinhua|bloomberg|[a-z]+\.com) ?\)"
_DATELINE = re.compile(
    rf"(?:[\w.,' -]{{0,40}}{_AGENCY} ?(?:--?|—|–|(?<=\))(?=[A-Z\"\d]))|{_AGENCY}"
    r"|[A-Z]{4,}(?: [A-Z]+)?(?:, [A-Z][\w.]+)? (?:--|—|–)(?= [A-Z]))(?=\s*\S{1,30}\s)"
)
_DATED_SENTENCES = 5  # a title and a byline may come first
_NOTE = re.compile(r"\[ ?(?:\d{1,4}(?: ?[,–-] ?\d{1,4})*|[a-z]|note \d+|citation needed) ?\]")
_RAISED = re.compile(r"[¹²³⁰⁴-⁹]+|\d{1,2}")
_CITING = word_set("in of by from see and to with on as ref refs cf")  # "shown in [3]" needs it
_NOT_ASIDE = GUARDED | word_set('( [ " = + * / < > ^ \\ per each or')
_FILLERS = word_set("uh um uhm er erm hmm mm ah eh")
_FILLER_PAIRS = frozenset({("you", "know"), ("i", "mean")})
SHORT_WORDS = word_set(
    "a i an am as at be by do go he if in is it me my no of on or so to up us we"
)
_LONGEST_STUTTER = 4


def trimmed(reading: Reading, number: int, asides: bool = True) -> list[int]:
    """The words of a sentence that stay, less its speaker's name. `asides` says if those go."""
    sentence, keys = reading.sentences[number], reading.words.keys
    first = max(sentence.start, reading.speaker(number).stop)
    joined = isinstance(reading.document, Joined)
    may_be_dated = number < _DATED_SENTENCES or (joined and reading.opens_block(number))
    if asides and may_be_dated and first < sentence.stop:
        first = _after_dateline(reading, first, sentence.stop)
    kept = list(range(first, sentence.stop))
    own = keys[first : sentence.stop]
    if "[" in own or ("(" in own and asides and reading.is_english):
        kept = _without_brackets(reading, kept, asides and reading.is_english)
    if len(own) > 2 and own[-2] in STOPS and _RAISED.fullmatch(own[-1]):
        kept.pop()
    if reading.is_transcript and asides and reading.is_english:
        kept = _without_fillers(reading, kept)
    return kept or list(sentence)


def _after_dateline(reading: Reading, first: int, stop: int) -> int:
    words = reading.words
    found = _DATELINE.match(words.text, *words.span(first, stop))
    after = int(words.ends.searchsorted(found.end(), "right")) if found else first
    return first if has_any(words.keys[first:after], GUARDED) else after


def _without_brackets(reading: Reading, kept: list[int], asides: bool) -> list[int]:
    keys, first, stop = reading.words.keys, kept[0], kept[-1] + 1
    cut: set[int] = set()
    for start in kept[1:]:
        closer = {"(": ")", "[": "]"}.get(keys[start])
        if closer and closer in keys[start:stop]:
            end = keys.index(closer, start) + 1
            goes = _is_note if closer == "]" else _is_aside
            if (asides or closer == "]") and goes(reading, start, end):
                cut.update(range(start, end))
    return [index for index in range(first, stop) if index not in cut]


def _is_note(reading: Reading, start: int, end: int) -> bool:
    words, before = reading.words, reading.words.keys[start - 1]
    indexed = before.isalpha() and len(before) < 3 and not words.gap(start)  # x[1]
    mark = _NOTE.fullmatch(words.text, *words.span(start, end))
    return bool(mark) and before not in _CITING and not indexed


def _is_aside(reading: Reading, start: int, end: int) -> bool:
    """Not an argument as in f(x), a number in a list, or a short name that later text may use."""
    words, inner = reading.words, reading.words.keys[start + 1 : end - 1]
    if not inner or reading.quoted[start] or not words.gap(start) or has_any(inner, _NOT_ASIDE):
        return False
    if words.keys[start - 1] in _CITING or inner[0] == "of":
        return False
    return len(inner) > 1 or (len(inner[0]) > 3 and not words.spelling(start + 1)[:2].isupper())


def _without_fillers(reading: Reading, kept: list[int]) -> list[int]:
    keys = reading.words.keys
    fluent: list[int] = []
    said: list[str] = []
    place = 0
    while place < len(kept):
        ahead = tuple(keys[index] for index in kept[place : place + 3])
        set_off = (not said or said[-1] == ",") and ahead[-1] == ","
        is_filler = ahead[0] in _FILLERS and not reading.words.spelling(kept[place]).isupper()
        size = 1 if is_filler else 2 if ahead[:2] in _FILLER_PAIRS and set_off else 0
        if size:
            place += size + (ahead[size : size + 1] == (",",))
            if said[-1:] == [","]:
                del fluent[-1], said[-1]
            continue
        fluent.append(kept[place])
        said.append(ahead[0])
        place += 1
        if stutter := _stutter(said):
            del fluent[stutter], said[stutter]
    return fluent


def _stutter(said: list[str]) -> slice | None:
    """Of the last words, those that were only a false start: "we we", or "th the"."""
    for size in range(1, _LONGEST_STUTTER + 1):
        again = said[-size:]
        if said[-2 * size : -size] == again and not has_any(again, GUARDED):
            meant = any(key[0].isdigit() or key == "had" for key in again) or len(said[-1]) == 1
            return None if meant and said[-1] not in "ia" else slice(-2 * size, -size)
    broken = len(said) > 1 and len(said[-2]) < 3 and said[-2].isalpha()
    if broken and said[-2] not in SHORT_WORDS and said[-1].startswith(said[-2]):
        return slice(-2, -1)
    return None
