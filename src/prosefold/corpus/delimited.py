"""CSV and its kin, with any usual separator and with titles above the header."""

import csv
import io
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from prosefold.corpus.columns import Role
from prosefold.corpus.table import HEADER_ROWS, Table, header_rank, is_blank
from prosefold.errors import UserError
from prosefold.files import read_text

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # a table of one column: its commas and semicolons are text


def read_delimited(path: Path, roles: Sequence[Role]) -> Table:
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(read_text(path)).readlines()
    first, separator, header = _find_header(lines, roles)
    if not header_rank(header, roles)[0]:
        return Table(header, [])
    if len(header) == 1:
        separator = _NO_SEPARATOR
    body = lines[first + 1 :]
    # Tab-separated files are often written with no quoting, so a leading quote can be text.
    plain = [line.removesuffix("\n").split(separator) for line in body if line.strip()]
    unquoted = separator == "\t" and all(len(row) == len(header) for row in plain)
    try:
        rows = _parse(body, separator, len(header), first + 1, path)
    except UserError:
        if not unquoted:
            raise
        return Table(header, plain)
    merged = unquoted and sum(not all(map(is_blank, row)) for row in rows) < len(plain)
    return Table(header, plain if merged else rows)


def _find_header(lines: list[str], roles: Sequence[Role]) -> tuple[int, str, list[str]]:
    """The header's line number, separator and names. If no line has known names, the first's."""
    filled = islice(((n, line) for n, line in enumerate(lines) if line.strip()), HEADER_ROWS)
    splits = [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in filled
        for separator in _SEPARATORS
    ]
    if not splits:
        return 0, ",", []
    best = max(splits, key=lambda split: header_rank(split[2], roles))
    if header_rank(best[2], roles)[0]:
        return best
    return max(splits[: len(_SEPARATORS)], key=lambda split: len(split[2]))


def _parse(lines: list[str], separator: str, width: int, above: int, path: Path) -> list[list[str]]:
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    rows, line = [], above + 1
    try:
        for row in reader:
            if all(map(is_blank, row)):
                if len(row) > 1 or width == 1:  # an empty line is a row only in a single column
                    rows.append([""] * width)
            elif len(row) < width or not all(map(is_blank, row[width:])):
                raise csv.Error(f"{len(row)} cells, but the header has {width}")
            else:
                rows.append(row[:width])
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {line}: {error}; put quotes around a cell that holds a separator, a"
            " line break or a quote, and double its own quotes"
        ) from error
    return rows
