"""`prosefold write`."""

from argparse import ArgumentParser
from array import array
from typing import Any

from prosefold.cli.job import Job
from prosefold.cli.options import batch_options, search_options, shared_options
from prosefold.corpus.columns import TOPICS
from prosefold.corpus.example import Example
from prosefold.corpus.spool import Picked
from prosefold.corpus.topics import checked_topics, parse_topics
from prosefold.support.errors import UserError
from prosefold.support.limits import check_options


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("topics", nargs="*", metavar="TOPIC", help="a word, or a phrase in quotes")
    add("--model", default="writer-lm", help="a name or a folder (default: %(default)s)")
    add("--samples", type=int, default=1, metavar="N", help="essays for each set of topics")
    add("--sentiment", metavar="LABEL", help="for sctkg: a label, or one a sentence with commas")
    batch_options(parser)
    search_options(parser)
    shared_options(parser, "id", "source")


def write(topics: list[str], samples: int, **options: Any) -> None:
    check_options(samples=samples)
    job, typed = Job.of("essay", options), parse_topics("\n".join(topics), spaces_separate=False)
    if bool(job.data) == bool(typed):
        raise UserError("give either topics, as in `prosefold write dog beach`, or --data")
    examples = job.rows(TOPICS) if job.data else [Example(1, "\n".join(checked_topics(typed)))]
    job.run(Picked(examples, array("q", (n // samples for n in range(len(examples) * samples)))))
