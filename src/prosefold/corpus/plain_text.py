"""A .txt file: a table after all, ZHIHU's `essay </d> topics`, or one input after another."""

from collections.abc import Sequence
from pathlib import Path

import regex

from prosefold.corpus.columns import ESSAY, TOPICS, Role, known_names
from prosefold.corpus.delimited import SEPARATORS, read_delimited
from prosefold.corpus.table import Table
from prosefold.errors import UserError
from prosefold.files import read_text

_ZHIHU_MARK = "</d>"


def read_plain_text(path: Path, roles: Sequence[Role]) -> Table:
    text, wanted = read_text(path).rstrip(), {role.what for role in roles}
    lines = text.split("\n") if text else []
    filled = [line for line in lines if line.strip()]
    if any(_ZHIHU_MARK in line for line in filled[:5]):
        for number, line in enumerate(lines, 1):
            if line.strip() and line.count(_ZHIHU_MARK) != 1:
                raise UserError(
                    f"{path}, line {number}: write the essay, one </d>, then its topics"
                )
        pairs = (line.split(_ZHIHU_MARK) for line in filled)
        return Table(["essay", "topics"], [[essay, topics.split()] for essay, topics in pairs])
    if (
        TOPICS.what not in wanted
        or not filled
        or any(_is_header(line, roles) for line in filled[:5])
    ):
        return read_delimited(path, roles)
    if ESSAY.what not in wanted:
        return Table(["topics"], [[line] for line in filled])
    paragraphs = regex.split(r"\n\s*\n", text.strip())
    unwrapped = [" ".join(paragraph.split()) for paragraph in paragraphs]
    return Table(["essay"], [[essay] for essay in (unwrapped if len(paragraphs) > 1 else filled)])


def _is_header(line: str, roles: Sequence[Role]) -> bool:
    """One known name among other words may well be a topic."""
    cells = regex.split(f"[{SEPARATORS}]", line)
    return known_names(cells, roles) >= min(2, len(cells))
