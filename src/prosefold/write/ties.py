"""Where a finished text names its topics and concepts."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex

from prosefold.text.words import has_chinese, is_word, split_words
from prosefold.write.essay import Span, Tie, Word

_LETTER = r"[\w--\p{Han}]"


@lru_cache(maxsize=4096)
def pattern_of(name: str) -> regex.Pattern[str]:
    """Whole words in any case, perhaps as a plural or a possessive: "dog's", but not "dogma"."""
    body = regex.sub(r"['’]", "['’]", regex.escape(name, literal_spaces=True))
    if has_chinese(name):
        return regex.compile(body, regex.IGNORECASE)
    if regex.search(r"[^aeiou]y$", name):
        body = f"{body[:-1]}(?:y|ies)"
    elif regex.search(r"[a-zA-Z]{2}$", name):
        body += "(?:es|s)?" if regex.search(r"([sxzo]|[cs]h)$", name) else "s?"
    return regex.compile(rf"(?<!{_LETTER}){body}(?!{_LETTER})", regex.IGNORECASE | regex.V1)


def spans_of(name: str, text: str) -> tuple[Span, ...]:
    return tuple(found.span() for found in pattern_of(name).finditer(text))


def mentions_of(topics: Iterable[str], text: str) -> tuple[Tie, ...]:
    return tuple(Tie(topic, spans_of(topic, text)) for topic in topics)


def name_at(span: Span, ties: Iterable[Tie]) -> str | None:
    """The first of `ties` that the word at `span` helps to spell."""
    names = (
        tie.name for tie in ties for start, end in tie.spans if start < span[1] > span[0] < end
    )
    return next(names, None)


def words_of(text: str, mentions: Sequence[Tie], concepts: Sequence[Tie] = ()) -> tuple[Word, ...]:
    """Without attention, a word belongs to the next topic that is named, or else to the last."""
    ends = sorted((end, tie.name) for tie in mentions for _, end in tie.spans)
    last = ends[-1][1] if ends else mentions[0].name
    own, words = split_words(text), []
    for index in filter(lambda index: is_word(own.keys[index]), range(len(own))):
        span = own.span(index, index + 1)
        topic = next((name for end, name in ends if end > span[0]), last)
        words.append(Word(own.spelling(index), span, topic, name_at(span, concepts)))
    return tuple(words)


def count_words(text: str) -> int:
    return sum(map(is_word, split_words(text).keys))
