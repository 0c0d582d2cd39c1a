"""Where sentences end. Each decision is local, so a stray quote cannot merge two sentences."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import regex
import sentencex

from prosefold.text import abbreviations
from prosefold.text.lines import paragraphs
from prosefold.text.words import Words, split_words

FULL_STOPS = frozenset(".。")
STOPS = FULL_STOPS | frozenset("!?！？।॥؟۔።։။")
CLOSERS = frozenset("\"')]）」』》")
_TRAILING = STOPS | CLOSERS
_MOST_CLOSERS = 8
_BRACKETS = {"(": ")", "「": "」", "『": "』"}
_BRACKETED = 40  # words: a bracket whose partner is further away is a stray
_NOTE_MARKS = regex.compile(r"(?:\ ?\[[\w\ ,–-]{1,20}\])+|[¹²³⁰⁴-⁹]+|\d{1,2}(?=\s+\p{Lu})")
_DOTTED_DATE = regex.compile(r"\d{4}\.\d\d?\.\d\d?")
_SAID = regex.compile(r"(?: \p{Lu}\p{L}+){1,2} (?:said|asked|cried|shouted|replied)[,.]")
_INITIAL = regex.compile(r"(?<!\S)\p{Lu}\.\s*$")
_THAI = regex.compile(r"[\p{Thai}\p{Lao}]")
_THAI_SENTENCE = regex.compile(r"\S.{18,400}?[\p{Thai}\p{Lao}](?= +[\p{Thai}\p{Lao}]{8})")


def split_sentences(words: Words, breaks: Iterable[int] | None = None) -> list[range]:
    """The word numbers of each sentence. Every word is in exactly one.

    No sentence runs across any of `breaks`, which are positions in the text: by default, the
    ends of its paragraphs.
    """
    text, language = words.text, words.language
    positions = [end for _, end in paragraphs(text)] if breaks is None else list(breaks)
    by_library = language not in (None, "en")
    if by_library:
        positions += _library_ends(text, positions, str(language))
    elif not text.isascii() and _THAI.search(text):
        positions += [sentence.end() for sentence in _THAI_SENTENCE.finditer(text)]
    ends = {0, len(words), *np.searchsorted(words.ends, positions, side="right").tolist()}
    if not by_library:
        ends.update(_ends_at_stops(words, frozenset(ends)))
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


def _library_ends(text: str, breaks: list[int], language: str) -> list[int]:
    """sentencex knows the abbreviations and ordinals of European languages.

    It does not serve for English, where it fails on citations and on lower-cased corpora.
    """
    ends = []
    for start, end in pairwise([0, *sorted(breaks), len(text)]):
        found = sentencex.get_sentence_boundaries(language, text[start:end].replace("\n", " "))
        ends += [start + s["end_index"] for s in found if not _INITIAL.search(s["text"][-6:])]
    return ends


def _ends_at_stops(words: Words, breaks: frozenset[int]) -> Iterator[int]:
    keys, cased = words.keys, not words.text.islower()
    stops = {key for key in set(keys) if key[-1] in STOPS}
    first = 0  # of the sentence under way, or of an earlier one that a break has ended
    quoted = False  # a straight quotation mark of tokenised text is open
    for stop in [index for index, key in enumerate(keys[:-1]) if key in stops]:
        if stop + 1 in breaks:
            first, quoted = stop + 1, False
        if stop < first or (keys[stop - 1].isdigit() and stop - 1 in breaks):
            continue
        sentence = keys[max(first, stop - 200) : stop]
        still_quoted = quoted ^ (sentence.count('"') + sentence.count("'")) % 2 == 1
        end = stop + 1
        if keys[end] in _TRAILING:
            end = _after_closers(words, end, still_quoted and bool(words.gap(stop)))
        if cased and (mark := _NOTE_MARKS.match(words.text, words.ends[end - 1])):
            end = int(words.ends.searchsorted(mark.end() - 1, side="right")) + 1
        if end >= len(keys) or _is_bracketed(keys, first, stop, end):
            continue
        if _starts_sentence(words, stop, end, cased):
            quoted = still_quoted ^ (keys[end - 1] in "\"'")
            yield (first := end)


def _after_closers(words: Words, index: int, quoted: bool) -> int:
    """Skips the further stops, quotes and brackets that belong to the sentence just ended."""
    last = min(len(words), index + _MOST_CLOSERS)
    while index < last and words.keys[index] in _TRAILING:
        spelling = words.spelling(index)
        opens = spelling in ('"', "'") and words.gap(index) and not quoted
        if opens or spelling in ("“", "‘", "`", "``"):
            break
        quoted = quoted and words.keys[index] not in "\"'"
        index += 1
    return index


def _is_bracketed(keys: list[str], first: int, stop: int, end: int) -> bool:
    before = keys[max(first, stop - _BRACKETED) : stop]
    if _BRACKETS.keys().isdisjoint(before):
        return False
    after = keys[stop:end], keys[end : end + _BRACKETED]
    return any(
        before.count(opener) > before.count(closer) + after[0].count(closer)
        and after[1].count(closer) > after[1].count(opener)
        for opener, closer in _BRACKETS.items()
    )


def _starts_sentence(words: Words, stop: int, following: int, cased: bool) -> bool:
    keys = words.keys
    key, before, after = keys[stop], keys[stop - 1] if stop else "", keys[following]
    if key not in STOPS:
        return cased and abbreviations.ends_sentence(words, stop, following)
    if key not in ".!?":
        return not (keys[following - 1] in "」』" and after.startswith(("と", "って")))
    if after in (",", ";", ":") or (after == "--" and key != "."):
        return False
    ends, text = words.ends, words.text
    spaced_before, spaced_after = (
        text[ends[stop] - 2].isspace(),
        text[ends[following - 1]].isspace(),
    )
    if spaced_before:  # tokenised text, or a number such as .75
        return spaced_after or not after[0].isdigit()
    if after in ("라고", "고", "며") or (_DOTTED_DATE.fullmatch(before) and not after.isascii()):
        return False  # Korean: the verb after a quotation, and a date
    if key != "." and following > stop + 1 and _SAID.match(words.text, ends[following - 1]):
        return False
    bare = key == "." and following == stop + 1
    if bare and abbreviations.goes_on(before, after):
        return False
    spelling = words.spelling(following)
    if bare and not spaced_after and after.isascii():  # a lost space, or a name such as ASP.NET
        return spelling in abbreviations.OPENING_WORDS
    return not (cased and spelling.islower()) or (bare and len(before) > 5)
