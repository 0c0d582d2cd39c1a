"""`prosefold summarize`."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prosefold.cli.job import Job
from prosefold.cli.options import batch_options, search_options, shared_options
from prosefold.cli.outcomes import File, Outcome, opened
from prosefold.cli.report import Report
from prosefold.corpus.columns import ARTICLE
from prosefold.corpus.example import Example
from prosefold.corpus.outputs import json_line, write_rows
from prosefold.corpus.reading import PIPE, READERS
from prosefold.documents.reading import ENDINGS, UNREAD, FileDocument, read_document
from prosefold.support.errors import UserError
from prosefold.support.files import format_of, in_natural_order, read_at_most
from prosefold.support.limits import MOST_FILE_BYTES
from prosefold.support.notes import note, some_of

_DOCUMENTS = {*ENDINGS, *UNREAD, ".story"}


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="files or folders; default: standard input",
    )
    add("--together", action="store_true", help="give one summary of them all")
    add("--model", default="summarizer", help="a name or a folder (default: %(default)s)")
    add("--sentences", type=int, metavar="N", help="give N sentences")
    batch_options(parser)
    search_options(parser)
    shared_options(parser, "id", "source")


def summarize(paths: list[Path], together: bool, **options: Any) -> None:
    job = Job.of("summary", options)
    if job.data and (paths or together):
        raise UserError(f"give either {'files' if paths else '--together'} or --data, not both")
    if job.data:
        job.run(_rows(job, job.data))
        return
    files = [file for path in paths or [PIPE] for file in _files(path, job.out)]
    job.protect([Path(file.id) for file in files])
    several = len(paths) > 1 or any(map(Path.is_dir, paths))
    if not several:  # so that a refusal is quick, and one line
        if isinstance(document := opened(files[0]), str):
            raise UserError(document)
        files = [File(files[0].id, document)]
    if together:
        _together(job, files, " + ".join(map(str, paths or [PIPE])))
    else:
        job.run(files, titled=several)


def _rows(job: Job, data: Path) -> Sequence[Example]:
    try:
        return job.rows(ARTICLE)
    except UserError as error:
        names = data.iterdir() if data.is_dir() else [data]
        endings = {format_of(name) for name in names if name.is_file()}
        if endings.isdisjoint(ENDINGS) or endings & READERS.keys() - {".txt"}:
            raise
        raise UserError(f"{error}. To summarize documents, leave out --data") from error


def _files(path: Path, out: Path | None) -> list[File]:
    if path == PIPE:
        if sys.stdin.isatty():
            raise UserError("give a document: a file's name, --data, or text on standard input")
        name = "standard input"
        return [
            File("-", read_document(read_at_most(sys.stdin.buffer, MOST_FILE_BYTES, name), name))
        ]
    if not path.is_dir():
        return [File(str(path), path)]
    found = in_natural_order(_walk(path))
    documents = [file for file in found if format_of(file) in _DOCUMENTS and not _is_special(file)]
    if not documents:
        tables = any(format_of(file) in READERS for file in found)
        cure = f"to summarize its tables' rows, use --data {path}" if tables else "check the path"
        raise UserError(f"{path} has no PDF, Word, HTML, Markdown, RTF, mail or text files; {cure}")
    ours = {*documents, out and path / os.path.relpath(out, path)}
    if others := [file.relative_to(path) for file in found if file not in ours]:
        note(f"{path}: left out, as no documents: {some_of(others)}")
    return [File(str(file), file) for file in documents]


def _walk(folder: Path) -> Iterator[Path]:
    """Hidden files and Word's lock files are passed over, and links to folders are not followed."""
    for entry in folder.iterdir():
        if entry.name.startswith((".", "~$")):
            continue
        if not entry.is_dir() or entry.is_symlink():
            yield entry
        elif os.access(entry, os.R_OK | os.X_OK):
            yield from _walk(entry)
        else:
            note(f"{entry}: left out, as you may not read it")


def _is_special(path: Path) -> bool:
    """To open a named pipe is to wait for ever."""
    return path.exists() and not path.is_file()


def _together(job: Job, files: list[File], name: str) -> None:
    model, texts = job.load(), {}
    with Report(len(files), shows_progress=True) as report:

        def documents() -> Iterator[FileDocument]:
            for file in files:
                document = opened(file)
                report.add(Outcome({}, problem=document if isinstance(document, str) else ""))
                if not isinstance(document, str):
                    texts[document.name] = document.text
                    yield document

        summary = model.together(documents(), **job.search)
        report.notes.update(summary.notes)
        content = (
            summary.to_dict() | {"texts": texts}
            if job.format == "json"
            else {"summary": summary.cited()}
        )
        if texts and job.out:
            write_rows(job.out, [{"id": name, **content}])
        elif texts:
            report.clear()
            print(
                json_line({"id": name, **content})
                if job.format == "json"
                else f"{content['summary']}\n",
                end="",
            )
        report.finish(counts_notes=False)
