"""A job's finished rows, kept beside its output file until that is whole.

A journal is JSON Lines: its format, then for each input in order a mark of it, its id and outcome.
"""

import glob
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any, BinaryIO

from prosefold.cli.outcomes import Input, Outcome, state_of
from prosefold.corpus.outputs import encoded_rows, is_table
from prosefold.support.errors import UserError, check_format
from prosefold.support.files import blamed_on, followed, successor
from prosefold.support.locks import take_lock

FORMAT = 1
_MARK_DIGITS = 16


class Journal:
    _file: BinaryIO

    def __init__(self, out: Path, job: object) -> None:
        """Each `job` has its own, so a slip in the command loses nothing."""
        self._out, self._target = out, followed(out)
        self._path = self._hidden(f"{_mark(job)}.unfinished")
        self._has_results = self._has_problems = self._spent = False

    @contextmanager
    def opened(self) -> Iterator[None]:
        self._target.parent.mkdir(parents=True, exist_ok=True)
        refusal = f"another prosefold is writing {self._out}; wait, or choose another --out"
        held = take_lock(self._hidden("lock"), refusal)
        with blamed_on(self._out), ExitStack() as stack:
            stack.callback(self._remove, "lock")
            stack.enter_context(held)
            stack.callback(self._tidy)
            private = partial(os.open, mode=0o600)
            self._file = stack.enter_context(open(self._path, "a+b", opener=private))
            yield

    def kept(self, inputs: Iterable[Input]) -> Iterator[Outcome]:
        """The outcomes of the first `inputs`, up to one that has changed or was never finished."""
        self._file.seek(0)
        end = 0
        with suppress(json.JSONDecodeError, UnicodeDecodeError):  # a kill cut the line short
            lines = (line for line in self._file if line.endswith(b"\n"))
            check_format(json.loads(first := next(lines, b""))["format"], FORMAT, self._path)
            end = len(first)
            for item, line in zip(inputs, lines, strict=False):
                mark, _, *fields = json.loads(line)
                if mark != _mark(state_of(item)):
                    break
                end += len(line)
                yield self._counted(Outcome(*fields))
        self._file.seek(end)
        self._file.truncate()
        if not end:
            self._write({"format": FORMAT})

    def add(self, item: Input, outcome: Outcome) -> None:
        self._write([_mark(state_of(item)), item.id, *self._counted(outcome)])

    def finish(self) -> None:
        """Writes the output file, unless every input failed. An older one stays until then."""
        if not self._has_results:
            self._file.truncate(0)
            return
        whole = self._hidden("partial")
        try:
            with successor(self._target, whole) as file:
                file.writelines(encoded_rows(self._out, self._rows()))
            self._put_in_place(whole)
        finally:
            whole.unlink(missing_ok=True)

    def _put_in_place(self, whole: Path) -> None:
        try:
            whole.replace(self._target)
            self._spent = True
        except OSError as error:  # on Windows, a file that is open in Excel
            names = (self._target.with_stem(f"{self._target.stem}-{n}") for n in count(2))
            whole.rename(other := next(name for name in names if not os.path.lexists(name)))
            self._spent = True
            raise UserError(
                f"{self._out} cannot be replaced ({error.strerror}), and may be open in another"
                f" program; the result is in {other}"
            ) from error

    def _rows(self) -> Iterator[dict[str, Any]]:
        """A table needs the column `error` in all of its rows or none."""
        blank = {"error": ""} if self._has_problems and is_table(self._out) else {}
        self._file.seek(0)
        for _, name, *fields in map(json.loads, islice(self._file, 1, None)):
            row = Outcome(*fields).row(name)
            yield row if "error" in row else row | blank

    def _counted(self, outcome: Outcome) -> Outcome:
        self._has_problems |= bool(outcome.problem)
        self._has_results |= not outcome.problem
        return outcome

    def _write(self, record: object) -> None:
        self._file.write(json.dumps(record).encode() + b"\n")
        self._file.flush()

    def _tidy(self) -> None:
        """Once the output is whole, the other jobs that were meant for it are given up too."""
        if self._spent:
            self._remove(f"{'?' * _MARK_DIGITS}.unfinished")
        elif self._path.exists():
            with self._path.open("rb") as file:
                has_rows = len(list(islice(file, 2))) == 2
            if not has_rows:
                self._path.unlink()

    def _hidden(self, ending: str) -> Path:
        return self._target.with_name(f".{self._target.name}.{ending}")

    def _remove(self, ending: str) -> None:
        for path in self._target.parent.glob(f".{glob.escape(self._target.name)}.{ending}"):
            path.unlink(missing_ok=True)


def _mark(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:_MARK_DIGITS]
