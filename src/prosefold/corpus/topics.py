"""Topics as people type them. In an `Example` they stand one a line."""

from collections.abc import Iterable

import regex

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
    for topic in topics:
        by_key.setdefault(" ".join(topic.lower().split()), " ".join(topic.split()))
    return [topic for topic in by_key.values() if topic]


def topics_of(source: str) -> list[str]:
    return tidy_topics(source.split("\n"))
