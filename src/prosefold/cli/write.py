"""`prosefold write`."""

import sys
from argparse import ArgumentParser
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prosefold.cli.job import Job
from prosefold.cli.options import batch_options, search_options, shared_options
from prosefold.corpus.columns import TOPICS
from prosefold.corpus.example import Example
from prosefold.corpus.spool import Picked
from prosefold.corpus.topics import checked_topics, read_arguments, topics_of
from prosefold.support.errors import UserError
from prosefold.support.limits import check_options

if TYPE_CHECKING:
    from prosefold.write.essay import Essay
    from prosefold.write.writer import Writer


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("topics", nargs="*", metavar="TOPIC", help="a word, or a phrase in quotes")
    add("--model", default="essayist", help="a name or a folder (default: %(default)s)")
    add("--backbone", metavar="NAME", help="for essayist: a Llama or Qwen instruction model")
    add("--graph", type=Path, metavar="FILE", help="for essayist: conceptnet, or your own")
    add("--samples", type=int, default=1, metavar="N", help="essays for each set of topics")
    add("--sentiment", metavar="LABEL", help="for sctkg: a label, or one a sentence with commas")
    batch_options(parser)
    search_options(parser)
    shared_options(parser, "id", "source")


def write(
    topics: list[str], samples: int, backbone: str | None, graph: Path | None, **options: Any
) -> None:
    check_options(samples=samples)
    options["opening"] = {"backbone": backbone, "graph": graph}
    job, (typed, note) = Job.of("essay", options), read_arguments(topics)
    if bool(job.data) == bool(typed):
        raise UserError("give either topics, as in `prosefold write dog beach`, or --data")
    job.protect([graph] if graph else [])
    examples = job.rows(TOPICS) if job.data else [Example(1, "\n".join(checked_topics(typed)))]
    if note:
        print(f"prosefold: {note}", file=sys.stderr)
    if job.model == "essayist":  # which opens at once
        writer = job.load()
        if job.data:
            _check_rows(writer, examples, job)
        elif not job.out and job.format == "text":
            _print_as_written(writer.unfold(typed, samples=samples, **job.search))
            return
    job.run(Picked(examples, array("q", (n // samples for n in range(len(examples) * samples)))))


def _check_rows(writer: Writer, examples: Sequence[Example], job: Job) -> None:
    """A row that cannot be written is refused before any work is spent on the others."""
    for example in examples:
        try:
            writer.check(topics_of(example.source), job.search["words"])
        except UserError as error:
            raise UserError(f"{job.data}, id {example.id}: {error}") from error


def _print_as_written(events: Iterable[str | Essay]) -> None:
    gap, notes = "", dict[str, None]()
    for event in filter(None, events):
        if isinstance(event, str):
            print(gap + event, end="", flush=True)
            gap = ""
        else:
            print(flush=True)
            gap, notes = "\n", notes | dict.fromkeys(event.notes)
    for note in notes:
        print(f"prosefold: {note}", file=sys.stderr)
