"""What each command does with its options."""

import json
import sys
from array import array
from contextlib import suppress
from pathlib import Path
from typing import Any

from prosefold import api
from prosefold.cli.job import Job
from prosefold.corpus.columns import ARTICLE, ID, TOPICS
from prosefold.corpus.example import Example
from prosefold.corpus.reading import READERS, format_of
from prosefold.corpus.splits import read_split
from prosefold.corpus.spool import Picked
from prosefold.corpus.topics import checked_topics, parse_topics
from prosefold.errors import UserError
from prosefold.files import decode, read_at_most, read_text
from prosefold.limits import MOST_ARTICLE_BYTES, MOST_CHARACTERS, check_options


def summarize(files: list[Path], **options: Any) -> None:
    job = Job.of("summary", options)
    if job.data and files:
        raise UserError("give either files or --data, not both")
    job.protect(files)
    examples = job.rows(ARTICLE) if job.data else [_article(path) for path in files or [Path("-")]]
    job.run(examples, titled=len(files) > 1)


def write(topics: list[str], samples: int, **options: Any) -> None:
    check_options(samples=samples)
    job, typed = Job.of("essay", options), parse_topics("\n".join(topics), spaces_separate=False)
    if bool(job.data) == bool(typed):
        raise UserError("give either topics, as in `prosefold write dog beach`, or --data")
    examples = job.rows(TOPICS) if job.data else [Example(1, "\n".join(checked_topics(typed)))]
    job.run(Picked(examples, array("q", (n // samples for n in range(len(examples) * samples)))))


def train(settings: list[tuple[str, object]], **options: Any) -> None:
    api.train(settings=dict(settings), **options)


def compare(
    settings: list[tuple[str, object]], outputs: list[tuple[str, str]], **options: Any
) -> None:
    if len(dict(outputs)) < len(outputs):
        raise UserError("two --outputs have one name; rename one")
    print(api.compare(settings=dict(settings), outputs=dict(outputs), **options))


def evaluate(as_json: bool, **options: Any) -> None:
    evaluation = api.evaluate(**options)
    print(json.dumps(evaluation.to_dict()) if as_json else evaluation)


def serve(**options: Any) -> None:
    from prosefold.web import server

    with suppress(KeyboardInterrupt):  # the usual way to stop a server
        server.serve(**options)


def recipes(name: str | None) -> None:
    from prosefold.recipes import built_in, load_recipe, recipe_path

    if name:
        print(read_text(recipe_path(name)), end="")
        return
    for known in built_in():
        print(f"{known:<20}{load_recipe(known).description}")


def _article(path: Path) -> Example:
    name = "standard input" if str(path) == "-" else str(path)
    if format_of(path) == ".story":
        text = read_split(path, "test", [ID, ARTICLE])[0].source
    elif path.is_dir() or format_of(path) in READERS.keys() - {".txt"}:
        raise UserError(f"{path} is not a plain article; to summarize its rows, use --data {path}")
    elif str(path) != "-":
        text = read_text(path, MOST_ARTICLE_BYTES)
    elif sys.stdin.isatty():
        raise UserError("give an article: a file's name, --data, or text on standard input")
    else:
        text = decode(read_at_most(sys.stdin.buffer, MOST_ARTICLE_BYTES, name), name)
    if not text.strip():
        raise UserError(f"{name} is empty; give it an article")
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"{name} is over {MOST_CHARACTERS:,} characters; split it up")
    return Example(str(path), text)
