"""Telling the user, on standard error, how a run is going."""

import sys
import time
from collections.abc import Mapping
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_LINE_SECONDS = 15  # between lines, where there is no terminal to redraw


class Display:
    def __init__(self, quiet: bool) -> None:
        self._console = Console(file=sys.stderr, quiet=quiet, markup=False, highlight=False)
        self._bar = Progress(
            BarColumn(20),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=1)
        self._next_line = 0.0

    def __enter__(self) -> Display:
        if self._console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    def advance(
        self, label: str, used: float, seconds: float, figures: Mapping[str, float]
    ) -> None:
        """`seconds` have gone into the part `used` of a stage."""
        left = timedelta(seconds=round(seconds * (1 - used) / max(used, 1e-9)))
        text = f"{label}, {left} left in this stage: {describe(figures)}"
        self._bar.update(self._task, completed=used, description=text)
        if not self._console.is_terminal and time.monotonic() > self._next_line:
            self._next_line = time.monotonic() + _LINE_SECONDS
            self.say(text)


def describe(figures: Mapping[str, float]) -> str:
    """The gradients' norms are left to the log."""
    return "  ".join(f"{name} {v:.4g}" for name, v in figures.items() if name[:5] != "grad_")
