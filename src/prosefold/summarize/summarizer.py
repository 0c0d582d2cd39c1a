"""Articles in, summaries out, whatever makes them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, overload

from prosefold.documents.document import Document
from prosefold.documents.plain import read_plain
from prosefold.recipes.schema import SearchSettings
from prosefold.runtime.model import Engine, Model
from prosefold.summarize.summary import Summary
from prosefold.support.errors import UserError
from prosefold.support.files import sound
from prosefold.support.limits import MOST_CHARACTERS, check_options


@dataclass(frozen=True)
class Request:
    search: SearchSettings
    words: int | None
    seed: int
    sentences: int | None = None


class SummaryEngine(Engine, Protocol):
    batch_size: int
    counts_sentences: bool  # it can meet `Request.sentences`
    suits_workers: bool  # it computes on one core, and is quick to send to another process

    def summarize(self, documents: list[Document], request: Request) -> list[Summary]:
        """None of `documents` is blank."""


class Summarizer(Model[SummaryEngine]):
    task = "summary"

    @overload
    def summarize(  # type: ignore[overload-overlap]
        self, text: str, *, words: int | None = None, sentences: int | None = None,
        beam: int | None = None, temperature: float | None = None, seed: int = 0,
    ) -> Summary: ...  # fmt: skip

    @overload
    def summarize(
        self, text: Iterable[str], *, words: int | None = None, sentences: int | None = None,
        beam: int | None = None, temperature: float | None = None, seed: int = 0,
    ) -> list[Summary]: ...  # fmt: skip

    def summarize(
        self,
        text: str | Iterable[str],
        *,
        words: int | None = None,
        sentences: int | None = None,
        beam: int | None = None,
        temperature: float | None = None,
        seed: int = 0,
    ) -> Summary | list[Summary]:
        """Summarizes an article, or each of several. A blank article gives an empty summary.

        `words` is the most words to write; the model aims a little below it. `sentences` is
        how many to give. `beam` overrides
        the model's own width. A `temperature` above 0 samples instead, repeatably by `seed`.
        """
        texts = [text] if isinstance(text, str) else text
        results = self.stream(
            texts, words=words, sentences=sentences, beam=beam, temperature=temperature, seed=seed
        )
        return next(results) if isinstance(text, str) else list(results)

    def stream(  # type: ignore[override]
        self,
        texts: Iterable[str],
        /,
        *,
        words: int | None = None,
        sentences: int | None = None,
        beam: int | None = None,
        temperature: float | None = None,
        seed: int = 0,
    ) -> Iterator[Summary]:
        """As `summarize`, but yields the summaries in order as they are made."""
        check_options(words=words, sentences=sentences)
        if sentences and not self.engine.counts_sentences:
            raise UserError("this model writes word by word; give its length in words")
        request = Request(self._search(beam, temperature), words, seed, sentences)
        remaining = iter(texts)
        while chunk := list(map(check_article, islice(remaining, self.engine.batch_size))):
            filled = [read_plain(text) for text in chunk if text.strip()]
            summaries = iter(self.engine.summarize(filled, request) if filled else ())
            yield from (next(summaries) if text.strip() else Summary("") for text in chunk)


def check_article(text: object) -> str:
    if not isinstance(text, str):
        raise UserError(f"an article must be a string, not {type(text).__name__}")
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"an article is over {MOST_CHARACTERS:,} characters; split it up")
    return sound(text)
