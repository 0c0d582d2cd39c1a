"""What `summarize` returns."""

from dataclasses import dataclass, replace
from typing import Any

from prosefold.text.sentences import split_sentences
from prosefold.text.words import Words, is_word, split_words


@dataclass(frozen=True)
class Phrase:
    """A stretch of a summary. Spans are (start, end), in characters."""

    text: str
    span: tuple[int, int]  # in the summary
    source: tuple[int, int] | None  # in the article; None if the model wrote it itself
    splice: bool = False  # its sentence jumps here to another sentence of the article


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


def with_splices(summary: Summary, article: Words) -> Summary:
    """A lone word could have come from anywhere, so only longer phrases count."""
    ends = article.ends[[sentence.stop - 1 for sentence in split_sentences(article)]]
    phrases, last_line, last_sentence = [], -1, -1
    for phrase in summary.phrases:
        if phrase.source and sum(map(is_word, split_words(phrase.text).keys)) > 1:
            line = summary.text.count("\n", 0, phrase.span[0])
            first, last = ends.searchsorted([phrase.source[0] + 1, phrase.source[1]])
            phrase = replace(phrase, splice=bool(line == last_line and first != last_sentence))
            last_line, last_sentence = line, last
        phrases.append(phrase)
    return replace(summary, phrases=tuple(phrases))
