"""`prosefold summarize`."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from prosefold.cli.job import Job
from prosefold.cli.options import batch_options, search_options, shared_options
from prosefold.corpus.columns import ARTICLE, ID
from prosefold.corpus.example import Example
from prosefold.corpus.reading import READERS, format_of
from prosefold.corpus.splits import read_split
from prosefold.support.errors import UserError
from prosefold.support.files import decode, read_at_most, read_text
from prosefold.support.limits import MOST_ARTICLE_BYTES, MOST_CHARACTERS


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="an article; default: standard input")
    add("--model", default="summarizer", help="a name or a folder (default: %(default)s)")
    add("--sentences", type=int, metavar="N", help="give N sentences")
    batch_options(parser)
    search_options(parser)
    shared_options(parser, "id", "source")


def summarize(files: list[Path], **options: Any) -> None:
    job = Job.of("summary", options)
    if job.data and files:
        raise UserError("give either files or --data, not both")
    job.protect(files)
    examples = job.rows(ARTICLE) if job.data else [_article(path) for path in files or [Path("-")]]
    job.run(examples, titled=len(files) > 1)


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
