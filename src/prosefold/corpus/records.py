"""Parquet and xlsx. Their heavy libraries load only for a file that needs them."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prosefold.corpus.columns import Role
from prosefold.corpus.spool import Spool
from prosefold.corpus.table import HEADER_ROWS, Table, header_rank, is_blank
from prosefold.support.errors import UserError
from prosefold.support.files import DECOMPRESSORS, check_expansion, read_bytes
from prosefold.support.limits import MOST_WHOLE_BYTES

_PARQUET_ROWS = 64  # at a time


def read_parquet(path: Path, roles: Sequence[Role]) -> Table:
    import pyarrow
    import pyarrow.parquet

    wrapped, stored = path.suffix.lower() in DECOMPRESSORS, path.stat().st_size

    def rows(file: Any) -> Iterator[Sequence[object]]:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_expansion(path, sum(group.total_byte_size for group in groups), stored)
        size = 0  # a value that repeats is stored once, so it is counted here
        for batch in file.iter_batches(_PARQUET_ROWS):
            check_expansion(path, size := size + batch.nbytes, stored)
            columns = (map(_plain, column.to_pylist()) for column in batch.columns)
            yield from zip(*columns, strict=True)

    try:
        source = pyarrow.BufferReader(read_bytes(path)) if wrapped else path
        with pyarrow.parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False) as file:
            return Table(file.schema_arrow.names, Spool(rows(file)))
    except pyarrow.ArrowException as error:
        raise UserError(f"{path} is not a whole Parquet file; save it again") from error


def _plain(value: object) -> object:
    """Dates and decimals become their text. What is nested is never text, so it is let go."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict | tuple):
        return {}
    return value if isinstance(value, str | bytes | int | float | None) else str(value)


def read_workbook(path: Path, roles: Sequence[Role]) -> Table:
    """The one sheet that has the columns."""
    import fastexcel

    try:
        data = read_bytes(path)
        if (
            sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
            > MOST_WHOLE_BYTES
        ):
            raise UserError(f"{path} holds over {MOST_WHOLE_BYTES:,} bytes; save it as CSV")
        workbook = fastexcel.read_excel(data)
        sheets = {
            name: workbook.load_sheet(name, header_row=None, dtypes="string").to_arrow()
            for name in workbook.sheet_names
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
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
