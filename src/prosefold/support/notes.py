"""What users should know about how their input was read, though it stops nothing."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

_LOG = logging.getLogger("prosefold")
_LISTED = 5


def note(message: str) -> None:
    """Python shows it on standard error, unless the program has set up its own logging."""
    _LOG.warning("%s", message)


def some_of(names: Sequence[object]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(str, names[:_LISTED])) + more


@contextmanager
def notes_printed() -> Iterator[None]:
    """For the command: each note once, though a file may be read twice."""
    _LOG.addHandler(printer := _Printer())
    try:
        yield
    finally:
        _LOG.removeHandler(printer)


class _Printer(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.seen:
            self.seen.add(message)
            print(f"prosefold: {message}", file=sys.stderr)
