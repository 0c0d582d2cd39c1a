"""The formats that summarization corpora are passed around in."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from prosefold.corpus.columns import Role
from prosefold.corpus.spool import Picked, Spool
from prosefold.corpus.table import Table
from prosefold.support.errors import UserError
from prosefold.support.files import DECOMPRESSORS, TextFile, opened, read_text
from prosefold.support.limits import MOST_ARTICLE_BYTES

_HIGHLIGHT = regex.compile(r"^[^\S\n]*@highlight\b", regex.MULTILINE | regex.IGNORECASE)
_SENTENCE_TAG = regex.compile(r"</?[st]>")
_BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}


def read_story(path: Path, roles: Sequence[Role]) -> Table:
    """One article, with each of its highlights under a line `@highlight`."""
    article, *highlights = _HIGHLIGHT.split(read_text(path, MOST_ARTICLE_BYTES))
    summary = "\n".join(" ".join(highlight.split()) for highlight in highlights)
    name = path.stem if path.suffix.lower() not in DECOMPRESSORS else Path(path.stem).stem
    return Table(["id", "article", "highlights"], [[name, article.strip(), summary]])


def read_parallel(path: Path, roles: Sequence[Role]) -> Table:
    """NAME.source, with NAME.target if there is one: an example a line."""
    source, target = parallel_files(path)
    articles = read_lines(source)
    if not target.exists():
        return Table(["article"], articles)
    summaries = read_lines(target)
    if len(articles) != len(summaries):
        raise UserError(
            f"{source} has {len(articles)} lines but {target} has {len(summaries)};"
            " they must pair up"
        )
    pairs = ((a, untagged(summary)) for (a,), (summary,) in zip(articles, summaries, strict=True))
    return Table(["article", "highlights"], Spool(pairs))


def parallel_files(path: Path) -> list[Path]:
    side = regex.search(r"(?r)\.(source|target)", path.name, regex.IGNORECASE)
    assert side is not None
    names = (name.upper() if side[1].isupper() else name for name in (".source", ".target"))
    return [
        path.with_name(path.name[: side.start()] + name + path.name[side.end() :]) for name in names
    ]


def read_lines(path: Path) -> Sequence[tuple[str]]:
    """Rows of one cell, without the blank ones at the end."""
    rows: Spool[tuple[str]] = Spool([line.removesuffix("\n")] for line in TextFile(path))
    count = next((n for n in range(len(rows), 0, -1) if rows[n - 1][0].strip()), 0)
    return Picked(rows, range(count))


def untagged(summary: str) -> str:
    """Sentences in <s> or <t> tags, to one a line."""
    return "\n".join(filter(None, map(str.strip, _SENTENCE_TAG.split(summary))))


def read_bin(path: Path, roles: Sequence[Role]) -> Table:
    """See's chunks: `tf.Example` records of an article and an abstract, each after its length."""
    rows: Spool[tuple[str, str]] = Spool()
    try:
        with opened(path) as file:
            while head := file.read(8):
                (length,) = struct.unpack("<Q", head)
                record, _ = _take(memoryview(file.read(min(length, MOST_ARTICLE_BYTES))), length)
                (features,) = _fields(record)
                named = {bytes(name): feature for name, feature in map(_fields, _fields(features))}
                rows.extend([[_text(named[b"article"]), untagged(_text(named[b"abstract"]))]])
    except UserError:
        raise
    except (struct.error, ValueError, IndexError, KeyError) as error:
        raise UserError(
            f"{path}: record {len(rows) + 1} is not a whole tf.Example with an article and an"
            " abstract; copy the file again"
        ) from error
    return Table(["article", "highlights"], rows)


def _text(feature: memoryview) -> str:
    (values,) = _fields(feature)
    text = b"".join(_fields(values)).decode()
    for token, bracket in _BRACKETS.items():
        text = text.replace(token, bracket)
    return text


def _fields(message: memoryview) -> Iterator[memoryview]:
    """A protobuf message's fields. Those read here are all a tag byte, a length, then content."""
    while message:
        length, index = 0, 0
        for index in range(1, 6):
            length |= (message[index] & 0x7F) << 7 * (index - 1)
            if message[index] < 0x80:
                break
        content, message = _take(message[index + 1 :], length)
        yield content


def _take(data: memoryview, length: int) -> tuple[memoryview, memoryview]:
    if not 0 <= length <= len(data):
        raise ValueError("cut short")
    return data[:length], data[length:]
