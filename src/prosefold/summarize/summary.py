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
    page: int | None = None  # where `source` starts in a PDF, counted from 1
    file: str | None = None  # whose text `source` is in, for a summary of several together
    sentence: tuple[int, int] | None = None  # the whole one that it was quoted from, as `source`


@dataclass(frozen=True)
class Summary:
    text: str  # one sentence a line
    phrases: tuple[Phrase, ...] = ()
    notes: tuple[str, ...] = ()  # what the reader should know about this result

    def __str__(self) -> str:
        return self.text

    def cited(self) -> str:
        """The text, with each sentence's file and page after it in brackets."""
        lines = self.text.split("\n")
        origins: list[dict[str, None]] = [{} for _ in lines]
        for phrase in self.phrases:
            page = f"p. {phrase.page}" if phrase.page else None
            origin = ", ".join(filter(None, [phrase.file, page]))
            origins[self.text.count("\n", 0, phrase.span[0])][origin] = None
        cites = ("; ".join(filter(None, origin)) for origin in origins)
        return "\n".join(
            line + f" [{cite}]" * bool(cite) for line, cite in zip(lines, cites, strict=True)
        )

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
            last_line, last_sentence = line, int(last)
        phrases.append(phrase)
    return replace(summary, phrases=tuple(phrases))
