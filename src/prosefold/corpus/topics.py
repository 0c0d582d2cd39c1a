"""Topics as people type them. In an `Example` they stand one a line."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import regex

from prosefold.support.errors import UserError
from prosefold.support.files import sound
from prosefold.support.limits import MOST_TOPIC_CHARACTERS, MOST_TOPICS

# A comma separates unless it groups a number's thousands: "3,000" is one, "1984,2001" two.
SEPARATORS = regex.compile(r"(?<!(?<!\d)\d{1,3}),|,(?!\d{3}(?!\d))|[;，；、|\n\t]")
_PYTHON_LIST = regex.compile(r"""\[\s*(?:(['"])(?P<topic>(?:(?!\1).)*)\1\s*,?\s*)*\]""")
_QUOTED = regex.compile(
    r"""(?<![^\s,;，；、|])(?|"([^"\n]*)"|“([^“”\n]*)”|「([^「」\n]*)」|['‘]([^'‘’\n]{2,})['’])"""
    r"(?![^\s,;，；、|])"
)
_UNPRINTABLE = regex.compile(r"[\p{Cc}\u200b\ufeff]")
_CHINESE = regex.compile(r"[\p{Han}\s]+")


class Reading(NamedTuple):
    topics: list[str]
    note: str | None = None  # how they were read, if there was another way


def read_topics(text: str, spaces_separate: bool = True) -> Reading:
    """Topics in quotes or between commas, semicolons, bars or 、; with none of those marks,
    between spaces, where just two capitalised words in a row are a name.
    """
    text = text.strip()
    if written := _PYTHON_LIST.fullmatch(text):  # as pandas saves a list
        return Reading(tidy_topics(written.captures("topic")))
    parts = _QUOTED.split(text)  # every second one was in quotes
    by_spaces = spaces_separate and not any(map(SEPARATORS.search, parts[::2]))
    split = _between_spaces if by_spaces else SEPARATORS.split
    topics = tidy_topics(
        topic for n, part in enumerate(parts) for topic in ([part] if n % 2 else split(part))
    )
    unsure = by_spaces and any(len(p.split()) > 1 and not _CHINESE.fullmatch(p) for p in parts[::2])
    return Reading(topics, _how_read(topics) if unsure else None)


def read_arguments(arguments: Sequence[str]) -> Reading:
    """A command's: each is a topic, unless commas group them, as in `climate change, Paris`."""
    bare = [len(argument.split()) == 1 for argument in arguments]
    if not any(SEPARATORS.search(a) for a, alone in zip(arguments, bare, strict=True) if alone):
        return read_topics("\n".join(arguments), spaces_separate=False)
    line = " ".join(a if alone else f"\n{a}\n" for a, alone in zip(arguments, bare, strict=True))
    topics = parse_topics(line, spaces_separate=False)
    joined = topics != parse_topics("\n".join(arguments), spaces_separate=False)
    return Reading(topics, _how_read(topics) if joined else None)


def parse_topics(text: str, spaces_separate: bool = True) -> list[str]:
    return read_topics(text, spaces_separate).topics


def _between_spaces(text: str) -> list[str]:
    topics = []
    for capitalised, group in groupby(text.split(), lambda word: word[0].isupper()):
        run = list(group)
        topics += [" ".join(run)] if capitalised and len(run) == 2 else run
    return topics


def _how_read(topics: list[str]) -> str:
    count = "one topic" if len(topics) == 1 else f"{len(topics)} topics"
    return f"read as {count}: {' | '.join(topics)}; commas between topics say where each ends"


def tidy_topics(topics: Iterable[str]) -> list[str]:
    """Without blanks, repeats, control characters or stray spaces."""
    by_key: dict[str, str] = {}
    for topic in topics:
        topic = " ".join(_UNPRINTABLE.sub(" ", sound(topic)).split())
        by_key.setdefault(topic.lower(), topic)
    return [topic for topic in by_key.values() if topic]


def topics_of(source: str) -> list[str]:
    return tidy_topics(source.split("\n"))


def checked_topics(topics: list[str]) -> list[str]:
    if len(topics) > MOST_TOPICS:
        raise UserError(
            f"{len(topics)} topics are too many for one essay; give {MOST_TOPICS} at most"
        )
    if any(len(topic) > MOST_TOPIC_CHARACTERS for topic in topics):
        raise UserError(
            f"a topic is over {MOST_TOPIC_CHARACTERS} characters; give words or phrases"
        )
    return topics
