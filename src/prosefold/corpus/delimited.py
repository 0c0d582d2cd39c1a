"""CSV and its kin, with any usual separator and with titles above the header."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from prosefold.corpus.columns import Role
from prosefold.corpus.spool import Spool
from prosefold.corpus.table import HEADER_ROWS, Table, header_rank, is_blank
from prosefold.support.errors import UserError
from prosefold.support.files import TextFile
from prosefold.support.limits import MOST_LINE_CHARACTERS

SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # a table of one column: its commas and semicolons are text


def read_delimited(path: Path, roles: Sequence[Role]) -> Table:
    lines = _lines(path)
    first, separator, header = _find_header(lines, roles)
    if not header_rank(header, roles)[0]:
        return Table(header, [])
    return _read_body(
        lines, first + 1, separator if len(header) > 1 else _NO_SEPARATOR, header, path
    )


def read_by_position(path: Path, roles: Sequence[Role]) -> Table:
    """As `read_delimited`, but where the header may be missing: the columns are then in order."""
    lines = _lines(path)
    first, separator, header = _find_header(lines, roles)
    needed = sum(role.required for role in roles)
    if header_rank(header, roles)[0] >= needed:
        return _read_body(lines, first + 1, separator, header, path)
    splits = [(n, s, [cell for cell in cells if cell.strip()]) for n, s, cells in _splits(lines)]
    rows = [split for split in splits if needed <= len(split[2]) <= len(roles)]
    if not rows:
        return Table(header, [])
    separator = Counter(s for _, s, _ in rows).most_common(1)[0][0]
    rows = [row for row in rows if row[1] == separator]
    (first, _, cells), width = rows[0], max(len(cells) for _, _, cells in rows)
    if sum(header_rank(cells, [role])[0] > 0 for role in roles) > 1:  # a header, with a slip in it
        return Table(cells, [])
    above = list(islice(lines, first))
    if sum(line.count('"') for line in above) % 2:  # its first cell began on an earlier line
        first = max(number for number, line in enumerate(above) if line.count('"') % 2)
    return _read_body(lines, first, separator, [role.names[0] for role in roles[:width]], path)


def _lines(path: Path) -> TextFile:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_CHARACTERS))
    return TextFile(path)


def _read_body(lines: TextFile, first: int, separator: str, header: list[str], path: Path) -> Table:
    def plain() -> Iterator[list[str]]:
        body = islice(lines, first, None)
        return (line.removesuffix("\n").split(separator) for line in body if line.strip())

    # Tab-separated files are often written with no quoting, so a leading quote can be text.
    unquoted = separator == "\t" and all(len(row) == len(header) for row in plain())
    try:
        parsed = _parse(islice(lines, first, None), separator, len(header), first, path)
        rows: Spool[tuple[str, ...]] = Spool(parsed)
    except UserError:
        if not unquoted:
            raise
        return Table(header, Spool(plain()))
    merged = unquoted and _filled(rows) < _filled(plain())
    return Table(header, Spool(plain()) if merged else rows)


def _filled(rows: Iterable[Sequence[str]]) -> int:
    return sum(not all(map(is_blank, row)) for row in rows)


def _find_header(lines: TextFile, roles: Sequence[Role]) -> tuple[int, str, list[str]]:
    """The header's line number, separator and names. If no line has known names, the first's."""
    splits = _splits(lines)
    if not splits:
        return 0, ",", []
    best = max(splits, key=lambda split: header_rank(split[2], roles))
    if header_rank(best[2], roles)[0]:
        return best
    return max(splits[: len(SEPARATORS)], key=lambda split: len(split[2]))


def _splits(lines: TextFile) -> list[tuple[int, str, list[str]]]:
    """The first lines' numbers and cells, under each separator."""
    filled = islice(((n, line) for n, line in enumerate(lines) if line.strip()), HEADER_ROWS)
    return [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in filled
        for separator in SEPARATORS
    ]


def _parse(
    lines: Iterable[str], separator: str, width: int, above: int, path: Path
) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    line = above + 1
    try:
        for row in reader:
            if all(map(is_blank, row)):
                if len(row) > 1 or width == 1:  # an empty line is a row only in a single column
                    yield [""] * width
            elif len(row) < width or not all(map(is_blank, row[width:])):
                raise csv.Error(f"{len(row)} cells, but the header has {width}")
            else:
                yield row[:width]
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {line}: {error}; put quotes around a cell that holds a separator, a"
            " line break or a quote, and double its own quotes"
        ) from error
