"""The formats that summarization corpora are passed around in."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from prosefold.corpus.columns import Role
from prosefold.corpus.table import Table
from prosefold.errors import UserError
from prosefold.files import DECOMPRESSORS, read_bytes, read_text

_HIGHLIGHT = regex.compile(r"^[^\S\n]*@highlight\b", regex.MULTILINE | regex.IGNORECASE)
_SENTENCE_TAG = regex.compile(r"</?[st]>")
_BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}


def read_story(path: Path, roles: Sequence[Role]) -> Table:
    """One article, with each of its highlights under a line `@highlight`."""
    article, *highlights = _HIGHLIGHT.split(read_text(path))
    summary = "\n".join(" ".join(highlight.split()) for highlight in highlights)
    name = path.stem if path.suffix.lower() not in DECOMPRESSORS else Path(path.stem).stem
    return Table(["id", "article", "highlights"], [[name, article.strip(), summary]])


def read_parallel(path: Path, roles: Sequence[Role]) -> Table:
    """NAME.source, with NAME.target if there is one: an example a line."""
    start, _, end = path.name.replace(".target", ".source").rpartition(".source")
    source, target = (path.with_name(f"{start}{side}{end}") for side in (".source", ".target"))
    articles = read_lines(source)
    if not target.exists():
        return Table(["article"], [[article] for article in articles])
    summaries = read_lines(target)
    if len(articles) != len(summaries):
        raise UserError(
            f"{source} has {len(articles)} lines but {target} has {len(summaries)};"
            " they must pair up"
        )
    return Table(
        ["article", "highlights"], list(zip(articles, map(untagged, summaries), strict=True))
    )


def read_lines(path: Path) -> list[str]:
    text = read_text(path).rstrip()
    return text.split("\n") if text else []


def untagged(summary: str) -> str:
    """Sentences in <s> or <t> tags, to one a line."""
    return "\n".join(filter(None, map(str.strip, _SENTENCE_TAG.split(summary))))


def read_bin(path: Path, roles: Sequence[Role]) -> Table:
    """See's chunks: `tf.Example` records of an article and an abstract, each after its length."""
    data, rows = memoryview(read_bytes(path)), []
    try:
        while data:
            (length,) = struct.unpack("<q", data[:8])
            record, data = _take(data[8:], length)
            (features,) = _fields(record)
            texts = dict(map(_feature, _fields(features)))
            rows.append([texts["article"], untagged(texts["abstract"])])
    except (struct.error, ValueError, IndexError, KeyError) as error:
        raise UserError(
            f"{path}: record {len(rows) + 1} is not a whole tf.Example with an article and an"
            " abstract; copy the file again"
        ) from error
    return Table(["article", "highlights"], rows)


def _feature(entry: memoryview) -> tuple[str, str]:
    name, feature = _fields(entry)
    (values,) = _fields(feature)
    text = b"".join(_fields(values)).decode()
    for token, bracket in _BRACKETS.items():
        text = text.replace(token, bracket)
    return bytes(name).decode(), text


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
