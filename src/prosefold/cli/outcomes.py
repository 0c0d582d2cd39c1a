"""Inputs through a model: in this process, or on every core once there is enough to do."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from prosefold.corpus.columns import ARTICLE, ID
from prosefold.corpus.example import Example
from prosefold.corpus.reading import READERS
from prosefold.corpus.splits import read_split
from prosefold.documents.reading import FileDocument, read_document, read_file
from prosefold.support.errors import UserError
from prosefold.support.files import format_of, stated_encoding

if TYPE_CHECKING:
    from prosefold.summarize.summarizer import Summarizer

_BATCH_SIZE, _BATCH_INPUTS = 200_000, 64  # the most for a worker at a time; size is in bytes
_LARGE_JOB = 20_000_000  # bytes, which are sure to repay the start of workers
_TRIAL_SECONDS, _LONG_SECONDS = 0.3, 2  # a smaller job is timed, to see if the rest will be long


class File(NamedTuple):
    id: str
    source: Path | FileDocument


Input = Example | File


class Outcome(NamedTuple):
    """What one input came to."""

    content: dict[str, Any]  # its output row, but for the id
    notes: Sequence[str] = ()  # that many inputs may share
    remarks: Sequence[str] = ()  # about its file, which they name
    problem: str = ""  # why it has no result

    @classmethod
    def of(cls, result: Any, task: str, format: str) -> Outcome:
        return cls(result.to_dict() if format == "json" else {task: str(result)}, result.notes)

    def row(self, name: object) -> dict[str, Any]:
        return {"id": name, **self.content, **({"error": self.problem} if self.problem else {})}


def opened(file: File) -> FileDocument | str:
    """The document, or why there is none: one bad file must not stop the others."""
    if isinstance(file.source, FileDocument):
        return file.source
    try:
        if format_of(file.source) == ".story":
            article = read_split(file.source, "test", [ID, ARTICLE])[0].source
            return read_document(article.encode(), file.id)
        if format_of(file.source) in READERS.keys() - {".txt"}:
            return f"{file.id} is a table; to summarize its rows, use --data {file.id}"
        return read_file(file.source)
    except UserError as error:
        return str(error)
    except OSError as error:
        return f"{file.id} cannot be read ({error.strerror})"
    except Exception as error:  # what a format's library raises for a strange file is unlisted
        return f"{file.id} cannot be read ({type(error).__name__}); save it again"


@dataclass(frozen=True)
class Summarizing:
    """A batch's outcomes. It is all that a worker is sent."""

    model: Summarizer
    search: dict[str, Any]
    format: str
    encoding: str | None

    def __call__(self, batch: list[Input]) -> list[Outcome]:
        if isinstance(batch[0], Example):
            summaries = self.model.stream((row.source for row in batch), **self.search)
            return [Outcome.of(summary, "summary", self.format) for summary in summaries]
        with stated_encoding(self.encoding):
            read = [opened(file) for file in batch if isinstance(file, File)]
        summaries = self.model.stream((d for d in read if not isinstance(d, str)), **self.search)
        return [
            self._failed(document)
            if isinstance(document, str)
            else self._of(document, next(summaries))
            for document in read
        ]

    def crashed(self, item: Input) -> Outcome:
        name = item.id if isinstance(item, File) else f"the row {item.id}"
        return self._failed(
            f"{name} ended the process that read it; it may be damaged or too large"
        )

    def _of(self, document: FileDocument, summary: Any) -> Outcome:
        content = Outcome.of(summary, "summary", self.format).content
        return Outcome(
            content | {"text": document.text} if self.format == "json" else content,
            [note for note in summary.notes if note not in document.notes],
            [f"{document.name}: {note}" for note in document.notes],
        )

    def _failed(self, problem: str) -> Outcome:
        blank = self._of(FileDocument("", ()), self.model.summarize(""))
        return blank._replace(problem=problem)

    def alone(self, inputs: Iterable[Input]) -> Iterator[Outcome]:
        return chain.from_iterable(map(self, self._batches(inputs)))

    def on_all_cores(self, inputs: Sequence[Input]) -> Iterator[Outcome]:
        if len(inputs) == 1 or not self.model.engine.suits_workers:
            yield from self.alone(inputs)
            return
        batches, left = self._batches(inputs), len(inputs)
        if not any(total > _LARGE_JOB for total in accumulate(map(_size, inputs))):
            began = time.monotonic()
            for batch in batches:
                yield from self(batch)
                left, spent = left - len(batch), time.monotonic() - began
                if spent > _TRIAL_SECONDS and spent * left / (len(inputs) - left) > _LONG_SECONDS:
                    break
        if left > 1:
            from prosefold.support import workers

            if (count := min(workers.cores(), left)) > 1:
                yield from workers.streamed(self, batches, count, self.crashed)
        yield from chain.from_iterable(map(self, batches))

    def _batches(self, inputs: Iterable[Input]) -> Iterator[list[Input]]:
        engine = self.model.engine
        most = _BATCH_INPUTS if engine.suits_workers else engine.batch_size
        batch: list[Input] = []
        size = 0
        for item in inputs:
            batch.append(item)
            size += _size(item) if engine.suits_workers else 0
            if len(batch) == most or size > _BATCH_SIZE:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def state_of(item: Input) -> object:
    """What must be the same for an earlier outcome to serve."""
    if isinstance(item.source, Path):
        found = _stat(item.source)
        return item.id, found and (found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    return item.id, item.source if isinstance(item.source, str) else item.source.text


def _size(item: Input) -> int:
    if isinstance(item.source, Path):
        return found.st_size if (found := _stat(item.source)) else 0
    return len(item.source if isinstance(item.source, str) else item.source.text)


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None
