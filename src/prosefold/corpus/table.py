"""What every reader gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from prosefold.corpus.columns import Role, known_names, plain_name

HEADER_ROWS = 50  # a header may stand this far down, under titles and notes


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]  # each as long as the header

    @classmethod
    def of_records(cls, records: Iterable[Mapping[str, object]]) -> "Table":
        """Records may differ in their fields, and in the letter case of a field's name."""
        plain = [{plain_name(name): value for name, value in r.items()} for r in records]
        header = list(dict.fromkeys(name for record in plain for name in record))
        return cls(header, [[record.get(name) for name in header] for record in plain])


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def header_rank(cells: Sequence[object], roles: Sequence[Role]) -> tuple[int, int]:
    """Among a file's first rows, the header is the first of those that rank highest."""
    known = known_names(cells, roles)
    return known, known and sum(not is_blank(cell) for cell in cells)
