"""What every reader gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from prosefold.corpus.columns import Role, known_names, plain_name
from prosefold.corpus.spool import Spool

HEADER_ROWS = 50  # a header may stand this far down, under titles and notes


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]  # a row that is shorter than the header ends in blanks

    @classmethod
    def of_records(cls, records: Iterable[Mapping[str, object]]) -> Table:
        """Records may differ in their fields, and in the letter case of a field's name."""
        header: dict[str, None] = {}

        def row(record: Mapping[str, object]) -> list[object]:
            plain = {plain_name(name): value for name, value in record.items()}
            header.update(dict.fromkeys(plain))
            return [plain.get(name) for name in header]

        rows: Spool[tuple[object, ...]] = Spool(map(row, records))
        return cls(list(header), rows)


def cell_of(row: Sequence[object], column: int | None) -> object:
    return None if column is None or column >= len(row) else row[column]


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def header_rank(cells: Sequence[object], roles: Sequence[Role]) -> tuple[int, int]:
    """The roles that a row names, and its width. The header is the first to rank highest."""
    named = min(known_names(cells, roles), sum(known_names(cells, [role]) > 0 for role in roles))
    return named, named and max(n for n, cell in enumerate(cells, 1) if not is_blank(cell))
