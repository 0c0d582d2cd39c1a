"""What `summarize` returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from prosefold.text.words import Words


@dataclass(frozen=True)
class Phrase:
    """A stretch of a summary. Spans are (start, end), in characters."""

    text: str
    span: tuple[int, int]  # in the summary
    source: tuple[int, int] | None  # in the article; None if the model wrote it itself


@dataclass(frozen=True)
class Summary:
    text: str  # one sentence a line
    phrases: tuple[Phrase, ...] = ()
    notes: tuple[str, ...] = ()  # what the reader should know about this result

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        phrases = [vars(phrase) for phrase in self.phrases]
        return {"summary": self.text, "phrases": phrases, "notes": list(self.notes)}


def quote_sentences(
    article: Words, sentences: Iterable[range], notes: Sequence[str] = ()
) -> Summary:
    """Whole sentences as the article has them, but for line breaks and runs of spaces."""
    phrases, start = [], 0
    for sentence in sentences:
        text, source = article.quote(sentence), article.span(sentence.start, sentence.stop)
        phrases.append(Phrase(text, (start, start + len(text)), source))
        start += len(text) + 1
    return Summary("\n".join(phrase.text for phrase in phrases), tuple(phrases), tuple(notes))
