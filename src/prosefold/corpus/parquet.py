"""Parquet. Only the columns that are asked for are read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prosefold.corpus.columns import Role, known_names
from prosefold.corpus.spool import Spool
from prosefold.corpus.table import Table
from prosefold.support.errors import UserError, needs_train_extra
from prosefold.support.files import DECOMPRESSORS, check_expansion, read_bytes

_ROWS = 64  # at a time


def read_parquet(path: Path, roles: Sequence[Role]) -> Table:
    with needs_train_extra("reading Parquet"):
        import pyarrow
        import pyarrow.parquet

    wrapped = path.suffix.lower() in DECOMPRESSORS
    try:
        source = pyarrow.BufferReader(read_bytes(path)) if wrapped else path
        with pyarrow.parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False) as file:
            header = file.schema_arrow.names
            wanted = [name for name in header if known_names([name], roles)]
            return Table(header, Spool(_rows(file, wanted, path) if wanted else ()))
    except pyarrow.ArrowException as error:
        raise UserError(f"{path} is not a whole Parquet file; save it again") from error


def _rows(file: Any, wanted: list[str], path: Path) -> Iterator[list[object]]:
    header, stored = file.schema_arrow.names, path.stat().st_size
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = (group.column(n) for group in groups for n in range(group.num_columns))
    read = (chunk for chunk in chunks if chunk.path_in_schema.partition(".")[0] in wanted)
    check_expansion(path, sum(chunk.total_uncompressed_size for chunk in read), stored)
    size = 0  # a value that repeats is stored once, so it is counted here
    for batch in file.iter_batches(_ROWS, columns=wanted):
        columns = list(map(_decoded, batch.columns))
        check_expansion(path, size := size + sum(column.nbytes for column in columns), stored)
        for cells in zip(*(column.to_pylist() for column in columns), strict=True):
            named = dict(zip(batch.schema.names, map(_plain, cells), strict=True))
            yield [named.get(name) for name in header]


def _decoded(column: Any) -> Any:
    """Categories become their values. Times become text, since Python's lack nanoseconds."""
    from pyarrow import types

    if types.is_dictionary(column.type):
        column = column.dictionary_decode()
    return column.cast("string") if getattr(column.type, "unit", "") == "ns" else column


def _plain(value: object) -> object:
    """Dates and decimals become their text. What is nested is never text, so it is let go."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict | tuple):
        return {}
    return value if isinstance(value, str | bytes | int | float | None) else str(value)
