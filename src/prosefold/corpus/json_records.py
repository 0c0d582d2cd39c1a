"""JSON objects one after another, as in JSON Lines, or a list of them. Neither is read whole."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from prosefold.corpus.columns import Role
from prosefold.corpus.table import Table
from prosefold.support.errors import UserError
from prosefold.support.files import TextFile
from prosefold.support.limits import MOST_LINE_CHARACTERS

_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_CHUNK = 1 << 20  # characters
_DECODER = json.JSONDecoder(strict=False, parse_float=str)  # an id of 1.10 must not become 1.1


def read_json(path: Path, roles: Sequence[Role]) -> Table:
    with TextFile(path).reader() as text:
        return Table.of_records(_Scanner(text, path).objects())


class _Scanner:
    def __init__(self, file: TextIO, path: Path) -> None:
        self.file, self.path = file, path
        self.text, self.at, self.lines_before = "", 0, 0

    def objects(self) -> Iterator[dict[str, Any]]:
        while self._next():
            if not self._takes("["):
                yield self._object()
            elif not self._takes("]"):
                yield self._object()
                while self._takes(","):
                    yield self._object()
                if not self._takes("]"):
                    raise self._error("Expecting ',' or ']'", self.at)

    def _object(self) -> dict[str, Any]:
        if self._next() != "{":
            raise self._error("Expecting an object", self.at)
        while True:
            try:
                record, self.at = _DECODER.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # A mistake stays where it is when more is read; a cut moves on.
                cut = error.msg.startswith("Unterminated") or error.pos > len(self.text) - 16
                problem = self._error(error.msg, error.pos)
                if len(self.text) - self.at > MOST_LINE_CHARACTERS:
                    problem = self._error(f"over {MOST_LINE_CHARACTERS:,} characters", self.at)
                elif cut and self._read_more():
                    continue
                raise problem from error
            except (RecursionError, ValueError) as error:
                raise self._error("too deep, or a number too long", self.at) from error
            return record

    def _takes(self, mark: str) -> bool:
        found = self._next() == mark
        self.at += found
        return found

    def _next(self) -> str:
        """Moves to the next character that is not space, and gives it; "" at the end."""
        while not (found := _NOT_SPACE.search(self.text, self.at)):
            self.at = len(self.text)
            if not self._read_more():
                return ""
        self.at = found.start()
        return found[0]

    def _read_more(self) -> bool:
        self.lines_before += self.text.count("\n", 0, self.at)
        more = self.file.read(max(_CHUNK, len(self.text) - self.at))
        self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def _error(self, cause: str, place: int) -> UserError:
        line = self.lines_before + self.text.count("\n", 0, place) + 1
        return UserError(
            f"{self.path}, line {line}: not valid JSON ({cause}); write an object a line"
        )
