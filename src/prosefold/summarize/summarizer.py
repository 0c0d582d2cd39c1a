"""Documents in, summaries out, whatever makes them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, overload

from prosefold.documents.document import PROSE, Document
from prosefold.documents.plain import read_plain
from prosefold.documents.reading import FileDocument, read_file
from prosefold.recipes.schema import SearchSettings
from prosefold.runtime.model import Engine, Model
from prosefold.summarize.summary import Summary
from prosefold.summarize.together import joined, traced
from prosefold.support.errors import UserError
from prosefold.support.files import sound, stated_encoding
from prosefold.support.limits import MOST_CHARACTERS, check_options

Article = str | PathLike[str] | Document  # a string is always text, and a path always a file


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
        self, text: Article, *, words: int | None = None, sentences: int | None = None,
        beam: int | None = None, temperature: float | None = None, seed: int = 0,
        encoding: str | None = None,
    ) -> Summary: ...  # fmt: skip

    @overload
    def summarize(
        self, text: Iterable[Article], *, words: int | None = None, sentences: int | None = None,
        beam: int | None = None, temperature: float | None = None, seed: int = 0,
        encoding: str | None = None,
    ) -> list[Summary]: ...  # fmt: skip

    def summarize(
        self, text: Article | Iterable[Article], **options: Any
    ) -> Summary | list[Summary]:
        """Summarizes a text or a file, or each of several. A blank text gives an empty summary.

        `words` is the most words to write, and `sentences` how many to give. `encoding` is for
        files that are not Unicode. For a model that writes word by word, `beam` overrides its own
        width, and a `temperature` above 0 samples instead, repeatably by `seed`.
        """
        if isinstance(text, str | PathLike | Document):
            return next(self.stream([text], **options))
        return list(self.stream(text, **options))

    def stream(
        self, texts: Iterable[Article], /, *, encoding: str | None = None, **options: Any
    ) -> Iterator[Summary]:
        """As `summarize`, but yields the summaries in order as they are made."""
        request, remaining = self._request(**options), iter(texts)
        while batch := _documents(islice(remaining, self.engine.batch_size), encoding):
            summaries = self._summaries(list(map(self._legible, batch)), request)
            for document, summary in zip(batch, summaries, strict=True):
                if document.pages:
                    summary = traced(summary, [document], [None])
                if isinstance(document, FileDocument) and document.notes:
                    summary = replace(summary, notes=document.notes + summary.notes)
                yield summary

    def together(
        self, texts: Iterable[Article], *, encoding: str | None = None, **options: Any
    ) -> Summary:
        """One summary of them all, with the options of `summarize`. Each phrase names its `file`.

        A text that is no file is named by its number, as "text 2".
        """
        if isinstance(texts, str | PathLike | Document):
            raise UserError("together takes a list of texts or files")
        request, documents, size = self._request(**options), [], 0
        for text in texts:
            documents += _documents([text], encoding)
            if (size := size + len(documents[-1].text)) > MOST_CHARACTERS:
                raise UserError(
                    f"these are over {MOST_CHARACTERS:,} characters together; give fewer"
                )
        names = [getattr(document, "name", f"text {n}") for n, document in enumerate(documents, 1)]
        notes = [
            f"{d.name}: {n}" for d in documents if isinstance(d, FileDocument) for n in d.notes
        ]
        (summary,) = self._summaries([joined(list(map(self._legible, documents)))], request)
        return replace(traced(summary, documents, names), notes=(*notes, *summary.notes))

    def _request(
        self,
        words: int | None = None,
        sentences: int | None = None,
        beam: int | None = None,
        temperature: float | None = None,
        seed: int = 0,
    ) -> Request:
        check_options(words=words, sentences=sentences)
        if sentences and not self.engine.counts_sentences:
            raise UserError("this model writes word by word; give its length in words")
        return Request(self._search(beam, temperature), words, seed, sentences)

    def _summaries(self, documents: list[Document], request: Request) -> list[Summary]:
        filled = [document for document in documents if document.text.strip()]
        summaries = iter(self.engine.summarize(filled, request) if filled else ())
        return [next(summaries) if d.text.strip() else Summary("") for d in documents]

    def _legible(self, document: Document) -> Document:
        """A model that writes word by word knows no blocks, so all but prose is blanked."""
        if self.engine.counts_sentences or getattr(document, "format", "plain") == "plain":
            return document
        parts, at = [], 0
        for start, end, kind in document.blocks:
            if kind not in PROSE and not (kind == "heading" and start == 0):
                parts += [document.text[at:start], " " * (end - start)]
                at = end
        return replace(document, text="".join(parts) + document.text[at:])


def _documents(articles: Iterable[object], encoding: str | None) -> list[Document]:
    with stated_encoding(encoding):
        return list(map(_document, articles))


def _document(article: object) -> Document:
    if isinstance(article, PathLike):
        return read_file(Path(article).expanduser())
    if not isinstance(article, str | Document):
        raise UserError(f"an article must be a string or a Path, not {type(article).__name__}")
    if len(article if isinstance(article, str) else article.text) > MOST_CHARACTERS:
        raise UserError(f"an article is over {MOST_CHARACTERS:,} characters; split it up")
    return read_plain(sound(article)) if isinstance(article, str) else article
