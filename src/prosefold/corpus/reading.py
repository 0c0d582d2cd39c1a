"""A file of any known format to examples."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from prosefold.corpus import delimited, json_records, news_formats, parquet, plain_text, workbook
from prosefold.corpus.columns import (
    ARTICLE,
    ESSAY,
    TOPICS,
    Role,
    find_columns,
    has_strangers,
    listed,
    note_second_choices,
    plain_name,
)
from prosefold.corpus.example import Example
from prosefold.corpus.spool import Spool
from prosefold.corpus.table import Table, cell_of, is_blank
from prosefold.corpus.topics import SEPARATORS, checked_topics, read_topics, topics_of
from prosefold.support.errors import UserError
from prosefold.support.files import format_of as format_of
from prosefold.support.files import sound
from prosefold.support.limits import MOST_CHARACTERS
from prosefold.support.notes import note

READERS: dict[str, Callable[[Path, Sequence[Role]], Table]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], delimited.read_delimited),
    ".txt": plain_text.read_plain_text,
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], json_records.read_json),
    ".parquet": parquet.read_parquet,
    ".xlsx": workbook.read_workbook,
    ".story": news_formats.read_story,
    **dict.fromkeys([".source", ".target"], news_formats.read_parallel),
    ".bin": news_formats.read_bin,
}
PIPE = Path("-")  # JSON Lines on standard input
_LABEL_WORDS, _LABEL_BYTES, _SAMPLED_ROWS = 4, 48, 50


def read_table(path: Path, roles: Sequence[Role]) -> Table:
    if path == PIPE:
        table = json_records.read_piped(roles)
    elif format_of(path) in READERS:
        table = READERS[format_of(path)](path, roles)
    else:
        raise UserError(f"{path} is in no known format; use one of {' '.join(READERS)}")
    if not table.header:
        raise UserError(f"{_name(path)} is empty")
    return table


def _name(path: Path) -> str:
    return "standard input" if path == PIPE else str(path)


def read_examples(files: Sequence[Path], roles: Sequence[Role]) -> Spool[Example]:
    """`roles` are the id's, the source's, and perhaps the target's and the label's.

    Rows without ids are numbered from 1. There a row of empty cells keeps its place, so that
    outputs line up with inputs; in a table with ids it is no row.
    """
    examples = Spool((), Example._make)
    for path in files:
        before = len(examples)
        examples.extend(_examples(path, roles, before))
        if len(examples) == before:
            raise UserError(f"{_name(path)} has no rows")
    return examples


def _examples(path: Path, roles: Sequence[Role], before: int) -> Iterator[Example]:
    table = read_table(path, roles)
    id_column, *columns = found = find_columns(table.header, roles, _name(path))
    _check_second_choices(table, roles, found, _name(path))
    note_second_choices(table.header, roles, found, _name(path))
    noted = False
    has_topics, numbered, given = roles[1].what == TOPICS.what, id_column is None, 0
    by_spaces = has_topics and _separates_by_spaces(table, columns[0])
    for number, row in enumerate(table.rows, 1):
        if all(map(is_blank, row)):
            continue
        if numbered:
            yield from (Example(before + blank, "", "", True) for blank in range(given + 1, number))
        cells, given = [cell_of(row, column) for column in columns], number
        try:
            if has_topics and isinstance(cells[0], str):
                cells[0], doubt = read_topics(cells[0], by_spaces)
                if doubt and not noted:
                    note(f"{_name(path)}, row {number}: {doubt}")
                    noted = True
            source, target, label = [*map(_text, cells), "", ""][:3]
            name = before + number if numbered else _id(cell_of(row, id_column))
            if has_topics:
                checked_topics(topics_of(source))
        except UserError as error:
            raise UserError(f"{_name(path)}, row {number}: {error}") from error
        yield Example(name, source, target, numbered, label)


def _check_second_choices(
    table: Table, roles: Sequence[Role], columns: Sequence[int | None], file: str
) -> None:
    """A column `source` may hold "Reuters", while the article is under a name of its own."""
    for role, column in zip(roles, columns, strict=True):
        if column is None or role.what not in (ARTICLE.what, ESSAY.what):
            continue
        name = table.header[column]
        cells = (str(cell_of(row, column)) for row in table.rows[:_SAMPLED_ROWS])
        if (
            plain_name(name) not in role.names
            and has_strangers(table.header)
            and all(map(_is_label, cells))
        ):
            raise UserError(
                f"{file}: the column {name} is too short to be the {role.what}; its columns are:"
                f" {listed(table.header)}. Choose one with {role.option}"
            )


def _is_label(cell: str) -> bool:
    """A name or an address. Chinese has few spaces, but many bytes."""
    short = cell.isascii() or len(cell.encode(errors="replace")) <= _LABEL_BYTES
    few_words = len(cell.split(maxsplit=_LABEL_WORDS)) <= _LABEL_WORDS
    return short and few_words and not cell.endswith((".", "。", "!", "?"))


def _separates_by_spaces(table: Table, column: int | None) -> bool:
    """Spaces separate topics only in a column where nothing else does: "ice cream" may be one."""
    cells = (cell_of(row, column) for row in table.rows)
    return not any(isinstance(cell, str) and SEPARATORS.search(cell.strip()) for cell in cells)


def _id(cell: object) -> str | int:
    if isinstance(cell, list):
        raise UserError("a list where the id should be; give each row an object of its own")
    if isinstance(cell, float):  # with one id missing, pandas stores them all so
        return "" if cell != cell else int(cell) if cell.is_integer() else str(cell)
    return cell if isinstance(cell, int) else "" if cell is None else str(cell).strip()


def _text(cell: object) -> str:
    """A list, of sentences or of topics, becomes one a line."""
    if isinstance(cell, list):
        return "\n".join(map(_text, cell)).strip()
    if isinstance(cell, dict | bytes):
        raise UserError(f"a {type(cell).__name__} where text should be")
    if cell is None or cell != cell:  # pandas writes a missing value as NaN
        return ""
    text = str(cell).rstrip()  # spans count from the cell's first character, even a space
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"a text is over {MOST_CHARACTERS:,} characters; split it up")
    return sound(text)
