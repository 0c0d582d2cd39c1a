"""What a job says on standard error: its progress, its bad files, and its results' notes."""

import sys
import time
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from typing import Self

from prosefold.cli.outcomes import Outcome
from prosefold.support.errors import UserError

_SECONDS_ON_TERMINAL, _SECONDS_IN_LOG = 0.5, 10  # between two showings of the progress


class Report:
    def __init__(self, total: int, shows_progress: bool) -> None:
        self.total, self.done, self.failed = total, 0, 0
        self.notes: Counter[str] = Counter()
        self._shows_progress, self._on_terminal = shows_progress and total > 1, sys.stderr.isatty()
        self._began = self._shown = time.monotonic()
        self._resumed = self._width = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def resume(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self._count(outcome)
        self._began, self._resumed = time.monotonic(), self.done
        if self.done:
            self._say(f"carrying on after {self.done:,} of {self.total:,}")

    def add(self, outcome: Outcome) -> None:
        self._count(outcome)
        now, pause = (
            time.monotonic(),
            _SECONDS_ON_TERMINAL if self._on_terminal else _SECONDS_IN_LOG,
        )
        if self._shows_progress and now - self._shown > pause:
            left = (now - self._began) * (self.total - self.done) / (self.done - self._resumed)
            line = (
                f"prosefold: {self.done:,} of {self.total:,}, {timedelta(seconds=round(left))} left"
            )
            self.clear()
            print(line, end="" if self._on_terminal else "\n", file=sys.stderr, flush=True)
            self._shown, self._width = now, len(line) * self._on_terminal

    def finish(self, counts_notes: bool = True) -> None:
        """Each note is said once. It fails if any input did."""
        for note, count in self.notes.items():
            share = f" ({count:,} of {self.total:,} inputs)"
            self._say(note + share * (counts_notes and self.total > 1))
        if self.failed:
            raise UserError(f"{self.failed:,} of {self.total:,} inputs have no summary")

    def clear(self) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)
            self._width = 0

    def _count(self, outcome: Outcome) -> None:
        self.done, self.failed = self.done + 1, self.failed + bool(outcome.problem)
        self.notes.update(outcome.notes)
        for message in filter(None, [*outcome.remarks, outcome.problem]):
            self._say(message)

    def _say(self, message: str) -> None:
        self.clear()
        print("prosefold:", *message.split("\n"), file=sys.stderr)
