"""Topics as people type them. In an `Example` they stand one a line."""

from collections.abc import Iterable

import regex

from prosefold.support.errors import UserError
from prosefold.support.files import sound
from prosefold.support.limits import MOST_TOPIC_CHARACTERS, MOST_TOPICS

SEPARATORS = regex.compile(r"(?<!\d),|,(?!\d{3})|[;，；、|\n\t]")
_PYTHON_LIST = regex.compile(r"""\[\s*(?:(['"])(?P<topic>(?:(?!\1).)*)\1\s*,?\s*)*\]""")


def parse_topics(text: str, spaces_separate: bool = True) -> list[str]:
    """Topics between commas, semicolons, bars or 、; with none of those, between spaces."""
    if written := _PYTHON_LIST.fullmatch(text.strip()):  # as pandas saves a list
        return tidy_topics(written.captures("topic"))
    parts = SEPARATORS.split(text.strip())
    return tidy_topics(text.split() if len(parts) == 1 and spaces_separate else parts)


def tidy_topics(topics: Iterable[str]) -> list[str]:
    """Without blanks, repeats or stray spaces."""
    by_key: dict[str, str] = {}
    for topic in map(sound, topics):
        by_key.setdefault(" ".join(topic.lower().split()), " ".join(topic.split()))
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
