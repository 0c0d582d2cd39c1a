"""A .txt file: a table after all, ZHIHU's `essay </d> topics`, or one input after another."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path

import regex

from prosefold.corpus.columns import ESSAY, TOPICS, Role, known_names
from prosefold.corpus.delimited import SEPARATORS, read_delimited
from prosefold.corpus.spool import Spool
from prosefold.corpus.table import Table
from prosefold.support.errors import UserError
from prosefold.support.files import TextFile

_ZHIHU_MARK = "</d>"
_WRAPPED_CHINESE = regex.compile(r"(?<=[\p{Han}，。！？、]{5})\n(?=[\p{Han}，。！？、])")


def read_plain_text(path: Path, roles: Sequence[Role]) -> Table:
    lines, wanted = TextFile(path), {role.what for role in roles}
    opening = list(islice(filter(str.strip, lines), 5))
    if any(_ZHIHU_MARK in line for line in opening):
        return Table(["essay", "topics"], Spool(_zhihu_rows(lines)))
    if TOPICS.what not in wanted or not opening or any(_is_header(line, roles) for line in opening):
        return read_delimited(path, roles)
    each_line = ([line.strip()] for line in lines if line.strip())
    if ESSAY.what not in wanted:
        return Table(["topics"], Spool(each_line))
    if sum(1 for _ in islice(_paragraphs(lines), 2)) == 1:
        return Table(["essay"], Spool(each_line))
    return Table(["essay"], Spool([_unwrapped(paragraph)] for paragraph in _paragraphs(lines)))


def _zhihu_rows(lines: TextFile) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(lines, 1):
        if line.count(_ZHIHU_MARK) == 1:
            essay, topics = line.split(_ZHIHU_MARK)
            yield essay, topics.split()
        elif line.strip():
            raise UserError(
                f"{lines.path}, line {number}: write the essay, one </d>, then its topics"
            )


def _paragraphs(lines: TextFile) -> Iterator[Iterator[str]]:
    return (group for blank, group in groupby(lines, str.isspace) if not blank)


def _unwrapped(lines: Iterable[str]) -> str:
    """Chinese is wrapped anywhere, and has no space there."""
    return " ".join(_WRAPPED_CHINESE.sub("", "".join(lines)).split())


def _is_header(line: str, roles: Sequence[Role]) -> bool:
    """One known name among other words may well be a topic."""
    cells = regex.split(f"[{SEPARATORS}]", line)
    return known_names(cells, roles) >= min(2, len(cells))
