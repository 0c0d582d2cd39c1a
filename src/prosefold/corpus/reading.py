"""A file of any known format to examples."""

from collections.abc import Callable, Sequence
from pathlib import Path

from prosefold.corpus import delimited, news_formats, plain_text, records
from prosefold.corpus.columns import TOPICS, Role, find_columns
from prosefold.corpus.example import Example
from prosefold.corpus.table import Table, is_blank
from prosefold.corpus.topics import SEPARATORS, parse_topics
from prosefold.errors import UserError
from prosefold.files import DECOMPRESSORS

READERS: dict[str, Callable[[Path, Sequence[Role]], Table]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], delimited.read_delimited),
    ".txt": plain_text.read_plain_text,
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], records.read_json),
    ".parquet": records.read_parquet,
    ".xlsx": records.read_workbook,
    ".story": news_formats.read_story,
    **dict.fromkeys([".source", ".target"], news_formats.read_parallel),
    ".bin": news_formats.read_bin,
}


def format_of(path: Path) -> str:
    """Its suffix, under any of compression."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in DECOMPRESSORS else suffix


def read_table(path: Path, roles: Sequence[Role]) -> Table:
    if format_of(path) not in READERS:
        raise UserError(f"{path} is in no known format; use one of {' '.join(READERS)}")
    table = READERS[format_of(path)](path, roles)
    if not table.header:
        raise UserError(f"{path} is empty")
    return table


def read_examples(files: Sequence[Path], roles: Sequence[Role]) -> list[Example]:
    """`roles` are the id's, the source's and perhaps the target's.

    Rows without ids are numbered from 1. There a row of empty cells keeps its place, so that
    outputs line up with inputs; in a table with ids it is no row.
    """
    examples: list[Example] = []
    for path in files:
        table = read_table(path, roles)
        id_column, *columns = find_columns(table.header, roles, path)
        filled = [n for n, row in enumerate(table.rows) if not all(map(is_blank, row))]
        if not filled:
            raise UserError(f"{path} has no rows")
        if roles[1].what == TOPICS.what and columns[0] is not None:
            table = _with_topic_lists(table, columns[0])
        for number in filled if id_column is not None else range(filled[-1] + 1):
            row = table.rows[number]
            name = len(examples) + 1 if id_column is None else _id(row[id_column])
            cells = [None if column is None else row[column] for column in columns]
            texts = [_text(cell, path, number) for cell in cells]
            examples.append(Example(name, texts[0], "".join(texts[1:]), id_column is None))
    return examples


def _with_topic_lists(table: Table, column: int) -> Table:
    """Spaces separate topics only in a column where nothing else does: "ice cream" may be one."""
    rows = [list(row) for row in table.rows]
    typed = [row for row in rows if isinstance(row[column], str)]
    by_spaces = not any(SEPARATORS.search(str(row[column]).strip()) for row in typed)
    for row in typed:
        row[column] = parse_topics(str(row[column]), by_spaces)
    return Table(table.header, rows)


def _id(cell: object) -> str | int:
    return cell if isinstance(cell, int) else "" if cell is None else str(cell).strip()


def _text(cell: object, path: Path, number: int) -> str:
    """A list, of sentences or of topics, becomes one a line."""
    if isinstance(cell, list):
        return "\n".join(_text(part, path, number) for part in cell).strip()
    if isinstance(cell, dict | bytes):
        raise UserError(f"{path}, row {number + 1}: a {type(cell).__name__} where text should be")
    if cell is None or cell != cell:  # pandas writes a missing value as NaN
        return ""
    text = str(cell).rstrip()  # spans count from the cell's first character, even a space
    return text.encode(errors="replace").decode()  # JSON allows half an emoji
