"""What `summarize` returns."""

from dataclasses import dataclass
from typing import Any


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
