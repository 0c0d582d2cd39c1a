"""JSON Lines, JSON, Parquet and xlsx. The heavy libraries load only for a file that needs them."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import regex

from prosefold.corpus.columns import Role
from prosefold.corpus.table import HEADER_ROWS, Table, header_rank, is_blank
from prosefold.errors import UserError
from prosefold.files import read_bytes, read_text

_VALUE_START = regex.compile(r"[^\s\ufeff]")


def read_json(path: Path, roles: Sequence[Role]) -> Table:
    """Objects one after another, as in JSON Lines, or a list of them."""
    return Table.of_records(_json_objects(read_text(path), path))


def _json_objects(text: str, path: Path) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(strict=False), 0
    while start := _VALUE_START.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
            records = value if isinstance(value, list) else [value]
            if not all(isinstance(record, dict) for record in records):
                raise json.JSONDecodeError("Expecting an object", text, start.start())
        except json.JSONDecodeError as error:
            raise UserError(
                f"{path}, line {error.lineno}: not valid JSON ({error.msg}); write an object a line"
            ) from error
        yield from records


def read_parquet(path: Path, roles: Sequence[Role]) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(read_bytes(path))).read()
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{path} is not a whole Parquet file; save it again") from error
    columns = (column.to_pylist() for column in table.columns)
    return Table(table.column_names, list(zip(*columns, strict=True)))


def read_workbook(path: Path, roles: Sequence[Role]) -> Table:
    """The one sheet that has the columns."""
    import fastexcel

    try:
        workbook = fastexcel.read_excel(read_bytes(path))
        sheets = {
            name: workbook.load_sheet(name, header_row=None, dtypes="string").to_arrow()
            for name in workbook.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise UserError(f"{path} is not a whole Excel workbook; save it again") from error
    tables = {name: _sheet_table(sheet, roles) for name, sheet in sheets.items()}
    known = {name: header_rank(table.header, roles)[0] for name, table in tables.items()}
    best = [name for name in tables if known[name] == max(known.values())]
    if len(best) > 1 and known[best[0]]:
        raise UserError(f"{path} has such a table on the sheets {', '.join(best)}; keep only one")
    return tables[best[0]]


def _sheet_table(sheet: Any, roles: Sequence[Role]) -> Table:
    rows = list(zip(*(column.to_pylist() for column in sheet.columns), strict=True))
    filled = [n for n, row in enumerate(rows) if not all(map(is_blank, row))][:HEADER_ROWS]
    if not filled:
        return Table([], [])
    first = max(filled, key=lambda number: header_rank(rows[number], roles))
    return Table([cell or "" for cell in rows[first]], rows[first + 1 :])
