"""An Excel workbook, with each cell as the sheet shows it."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from prosefold.corpus.columns import Role, plain_name
from prosefold.corpus.spool import Spool
from prosefold.corpus.table import HEADER_ROWS, Table, header_rank, is_blank
from prosefold.support.errors import UserError
from prosefold.support.files import check_unpacked, read_bytes
from prosefold.support.limits import MOST_EMPTY_ROWS, MOST_WHOLE_BYTES
from prosefold.support.notes import note

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell\s+ref="([A-Z]+\d+:[A-Z]+\d+)"')
_PADDED = re.compile(r'(?:0|[- /]|\\.|"[^"]*")+')  # number formats such as 00000 and "ID-"000
_PIECE = re.compile(r'\\(.)|"([^"]*)"|([^0])|0')


def read_workbook(path: Path, roles: Sequence[Role]) -> Table:
    """The one sheet that has the columns."""
    import openpyxl

    data = read_bytes(path)
    try:
        check_unpacked(data, path, MOST_WHOLE_BYTES, "save it as CSV")
        with warnings.catch_warnings(action="ignore"):  # of styles, which it could not save again
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheet, number, header = _find_table(book.worksheets, roles, path)
            return Table(header, Spool(_rows(sheet, number + 1, len(header), path)))
    except UserError, OSError:
        raise
    except Exception as error:  # openpyxl has no base for what a damaged file raises
        raise UserError(f"{path} is not a whole Excel workbook; save it again") from error


def _find_table(sheets: list[Any], roles: Sequence[Role], path: Path) -> tuple[Any, int, list[str]]:
    """Its sheet, and its header's row number and names. Hidden sheets are the last resort."""
    headers = [(sheet, *_header(sheet, roles)) for sheet in sheets]
    tables = [table for table in headers if header_rank(table[2], roles)[0]]
    tables = [table for table in tables if table[0].sheet_state == "visible"] or tables
    if not tables:
        return headers[0]
    best, *others = sorted(tables, key=lambda table: -header_rank(table[2], roles)[0])
    for sheet, _, header in others:
        alike = set(map(plain_name, header)) <= {"", *map(plain_name, best[2])}
        if alike or header_rank(header, roles)[0] == header_rank(best[2], roles)[0]:
            names = ", ".join(table[0].title for table in tables)
            raise UserError(f"{path} has such a table on the sheets {names}; keep only one")
        note(f"{path}: read the sheet {best[0].title}, and not {sheet.title}")
    return best


def _header(sheet: Any, roles: Sequence[Role]) -> tuple[int, list[str]]:
    sheet.reset_dimensions()  # some programs state a wrong size
    rows = enumerate(islice(sheet.iter_rows(), MOST_EMPTY_ROWS), 1)
    shown = ((number, [_shown(cell) or "" for cell in row]) for number, row in rows)
    filled = islice((row for row in shown if not all(map(is_blank, row[1]))), HEADER_ROWS)
    number, names = max(filled, key=lambda row: header_rank(row[1], roles), default=(0, []))
    while names and is_blank(names[-1]):
        names.pop()
    return number, names


def _rows(sheet: Any, first: int, width: int, path: Path) -> Iterator[list[str | None]]:
    """A cell that is merged down over several rows stands in each of them."""
    merges, last = _merges(sheet), first - 1
    spread: dict[int, tuple[int, str | None]] = {}  # by column: its last row, and its value
    for number, row in enumerate(sheet.iter_rows(first, max_col=max(width, 1)), first):
        if not spread and all(cell.value is None for cell in row):
            continue
        cells = list(map(_shown, row))
        spread |= {c: (end, cells[c]) for c, end in merges.get(number, ()) if c < width}
        for column, (_, value) in spread.items():
            cells[column] = value
        spread = {column: merge for column, merge in spread.items() if merge[0] > number}
        if number - last > MOST_EMPTY_ROWS:
            stray = next(cell.coordinate for cell in row if cell.value is not None)
            raise UserError(f"{path}: the cell {stray} lies far below the table; delete its row")
        yield from [[]] * (number - last - 1)
        yield cells
        last = number


def _merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By its first row, each merged range's first column (from 0) and last row."""
    from openpyxl.utils import range_boundaries

    merges = defaultdict(list)
    with sheet._get_source() as source:  # a sheet that is streamed does not list them
        for cells in _MERGED.findall(source.read()):
            column, first, _, last = range_boundaries(cells.decode())
            merges[first].append((column - 1, last))
    return merges


def _shown(cell: Any) -> str | None:
    value = cell.value
    if value is None or isinstance(value, str):
        return value and value.replace("_x000D_", "")  # how Excel escapes a carriage return
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).upper()
    if decimals := re.fullmatch(r"0\.(0+)", cell.number_format):
        return f"{value:.{len(decimals[1])}f}"
    if value >= 0 and value == int(value) and _PADDED.fullmatch(cell.number_format):
        return _padded(str(int(value)), cell.number_format)
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _padded(digits: str, number_format: str) -> str:
    """Each 0 of the format takes a digit, and the first takes any that are left over."""
    pieces = list(_PIECE.finditer(number_format))
    places = sum(piece[0] == "0" for piece in pieces)
    digits = digits.zfill(places)
    cut = len(digits) - places + 1
    filling = iter([digits[:cut], *digits[cut:]])
    return "".join(next(filling) if p[0] == "0" else "".join(p.groups("")) for p in pieces)
