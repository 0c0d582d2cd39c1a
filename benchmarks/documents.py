"""Documents and long jobs: python benchmarks/documents.py SHARED [CHECK ...]"""

import argparse
import io
import json
import lzma
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import pypdfium2
from measuring import measure

import prosefold
from prosefold.documents.reading import read_document, read_file
from prosefold.support import limits
from prosefold.support.workers import cores

SUMMARIZE = "-m", "prosefold", "summarize"
# Every nth file of a folder, through the format's library and nothing else.
LIBRARY_ALONE = """
import sys, pathlib, warnings
warnings.simplefilter("ignore")
for path in sorted(pathlib.Path(sys.argv[1]).iterdir())[int(sys.argv[2]) :: int(sys.argv[3])]:
    if path.suffix == ".pdf":
        import pypdfium2
        [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
    else:
        import trafilatura
        trafilatura.extract(path.read_text("utf-8"), include_comments=False)
"""


def rows_of(path: Path) -> Iterator[dict]:
    with lzma.open(path) as lines:
        yield from map(json.loads, lines)


def web(data: Path, scratch: Path) -> Iterator[dict]:
    """A summary is right if each of its phrases is in the page's right text, by its letters."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]+", "", text.lower())

    model, wrong = prosefold.load("summarizer"), []
    pages = list(rows_of(data / "documents" / "web-pages.jsonl.xz"))
    for page in pages:
        summary = model.summarize(read_document(page["html"].encode(), "page.html"))
        right = letters(page["text"])
        if strays := [p.text for p in summary.phrases if letters(p.text) not in right]:
            wrong.append(strays)
    yield {"pages": len(pages), "right": len(pages) - len(wrong), "wrong": wrong}


def folders(data: Path, scratch: Path) -> Iterator[dict]:
    """Against the library on all cores, plus `--data` on the same texts."""
    pages = [page["html"].encode() for page in rows_of(data / "documents" / "web-pages.jsonl.xz")]
    pdfs = [path.read_bytes() for path in sorted((data / "documents").glob("*.pdf"))]
    for ending, contents, copies in ((".pdf", pdfs, 40), (".html", pages, 5)):
        (folder := scratch / ending[1:]).mkdir()
        for number, content in enumerate(contents * copies):
            (folder / f"{number}{ending}").write_bytes(content)
        texts = [read_file(folder / f"{number}{ending}").text for number in range(len(contents))]
        table = scratch / "texts.jsonl"
        table.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts * copies))
        began, command = time.perf_counter(), [sys.executable, "-c", LIBRARY_ALONE, folder]
        for job in [subprocess.Popen([*command, str(n), str(cores())]) for n in range(cores())]:
            assert job.wait() == 0
        library, quiet = time.perf_counter() - began, {"stderr": subprocess.DEVNULL}
        summaries = measure(*SUMMARIZE, "--data", table, **quiet)["seconds"]
        ours = measure(*SUMMARIZE, folder, "--out", scratch / "digest.csv", **quiet)["seconds"]
        times = {"seconds": ours, "library": library, "summaries": summaries}
        yield {ending: len(contents) * copies, **times, "ratio": ours / (library + summaries)}


def growth(data: Path, scratch: Path) -> Iterator[dict]:
    """The same five pages, over and over."""
    source = pypdfium2.PdfDocument(data / "documents" / "multi_page.pdf")
    for count in (100, 1000):
        book = pypdfium2.PdfDocument.new()
        book.import_pages(source, list(islice(cycle(range(len(source))), count)))
        book.save(path := scratch / "book.pdf")
        yield {"pages": count, **measure(*SUMMARIZE, path)}


def news(data: Path, scratch: Path, count: int) -> Path:
    articles = islice(cycle(rows_of(data / "cnn-raw" / "test.jsonl.xz")), count)
    with (path := scratch / "news.jsonl").open("w") as file:
        file.writelines(json.dumps({"article": row["article"]}) + "\n" for row in articles)
    return path


def rows(data: Path, scratch: Path) -> Iterator[dict]:
    """`megabytes` is of the largest process."""
    for count in (1000, 10_000):
        given = "--data", news(data, scratch, count), "--out", scratch / "rows.csv"
        yield {"rows": count, **measure(*SUMMARIZE, *given)}


def kills(data: Path, scratch: Path) -> Iterator[dict]:
    """Twenty kills of one job, each a random while after it has done a random number of rows."""
    draw, unbroken, out = random.Random(0), scratch / "unbroken.csv", scratch / "out" / "rows.csv"
    given = *SUMMARIZE, "--model", "lead-3", "--data", news(data, scratch, 10_000), "--out"
    measure(*given, unbroken)

    def done() -> int:
        return sum(path.read_bytes().count(b"\n") for path in out.parent.glob(".*.unfinished"))

    killed_at = []
    for goal in [*sorted(draw.sample(range(9500), 19)), 10_001]:  # the last as the file is written
        with subprocess.Popen([sys.executable, *given, out], stderr=subprocess.PIPE) as job:
            while job.poll() is None and done() < goal:
                time.sleep(0.02)
            time.sleep(draw.uniform(0, 0.05))
            job.kill()
            job.communicate(timeout=60)  # a worker that lived on would hold the pipe open
        if job.returncode == -9:
            killed_at.append(done())
    measure(*given, out)
    strays = [path.name for path in out.parent.iterdir() if path != out]
    yield {
        "killed_at": killed_at,
        "same": out.read_bytes() == unbroken.read_bytes(),
        "strays": strays,
    }


def past_limits(scratch: Path) -> Iterator[Path]:
    def written(name: str, content: bytes, size: int | None = None) -> Path:
        with (scratch / name).open("wb") as file:
            file.write(content)
            file.truncate(size)
        return scratch / name

    def zipped(part: str, size: int) -> bytes:
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(part, bytes(size))
        return file.getvalue()

    yield written("bytes.pdf", b"%PDF-1.4", limits.MOST_FILE_BYTES + 1)
    yield written("bytes.eml", b"Subject: x\n\n", limits.MOST_MAIL_BYTES + 1)
    yield written("bytes.html", b"<html>", limits.MOST_ARTICLE_BYTES + 1)
    stream = zlib.compress(bytes(limits.MOST_PDF_STREAM_BYTES + 1))
    yield written("stream.pdf", b"%PDF-1.4\n1 0 obj<<>>stream\n" + stream + b"endstream")
    yield written("markup.docx", zipped("word/document.xml", limits.MOST_WORD_XML_BYTES + 1))
    book = pypdfium2.PdfDocument.new()
    for _ in range(limits.MOST_PAGES + 1):
        book.new_page(612, 792).close()
    book.save(scratch / "pages.pdf")
    yield scratch / "pages.pdf"
    paragraph = b"The tide came in over the sands, and then it went out again. " * 8
    paragraphs = [paragraph] * (limits.MOST_CHARACTERS // len(paragraph) + 99)
    yield written("text.txt", b"\n\n".join(paragraphs))
    yield written("text.md", b"\n\n".join(paragraphs))
    yield written("text.eml", b"\n\n".join([b"Subject: x", *paragraphs]))
    yield written("text.html", b"<p>".join([b"<html>", *paragraphs]))
    yield written("text.rtf", b"\\par ".join([b"{\\rtf1", *paragraphs, b"}"]))


def refusals(data: Path, scratch: Path) -> Iterator[dict]:
    """Each under a cap of 1 GiB of data and ten seconds of the processor."""

    def capped() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    for path in past_limits(scratch):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, *SUMMARIZE, path.name]
        job = subprocess.run(
            command, cwd=scratch, capture_output=True, text=True, preexec_fn=capped
        )
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        yield {"processor_seconds": spent, "status": job.returncode, "said": job.stderr}


def main() -> None:
    checks = {check.__name__: check for check in (web, folders, growth, rows, kills, refusals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds data/")
    parser.add_argument("checks", nargs="*", default=checks, help=", ".join(checks))
    options = parser.parse_args()
    for name in options.checks:
        with tempfile.TemporaryDirectory() as scratch:
            for found in checks[name](options.shared / "data", Path(scratch)):
                print(name, json.dumps(found, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
