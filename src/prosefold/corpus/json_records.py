"""JSON objects one after another, as in JSON Lines, or a list of them. Neither is read whole."""

import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from prosefold.corpus.columns import Role, known_names
from prosefold.corpus.table import Table
from prosefold.support.errors import UserError
from prosefold.support.files import STATED_ENCODING, TextFile
from prosefold.support.limits import MOST_LINE_CHARACTERS
from prosefold.support.notes import note

_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_CHUNK = 1 << 20  # characters
_DECODER = json.JSONDecoder(strict=False, parse_float=str)  # an id of 1.10 must not become 1.1


def read_json(path: Path, roles: Sequence[Role]) -> Table:
    with TextFile(path).reader() as text:
        objects = _Scanner(text, path).objects()
        opening = list(islice(objects, 2))
        if len(opening) == 1 and (rows := _rows_of_columns(opening[0], roles, path)):
            return Table.of_records(rows)
        return Table.of_records(chain(opening, objects))


def read_piped(roles: Sequence[Role]) -> Table:
    """A pipe can be read only once, so its encoding is not detected."""
    if sys.stdin.isatty():
        raise UserError("--data - reads JSON Lines from a pipe; pipe some in, or name a file")
    text = io.TextIOWrapper(sys.stdin.buffer, STATED_ENCODING.get() or "utf-8")
    try:
        return Table.of_records(_Scanner(text, "standard input").objects())
    except UnicodeError as error:
        raise UserError(f"standard input is not {text.encoding}; state its --encoding") from error
    finally:
        text.detach()


def _rows_of_columns(
    record: dict[str, Any], roles: Sequence[Role], path: Path
) -> list[dict[str, Any]]:
    """A file's only object may hold a list for each column or, as pandas writes, an object."""
    columns = list(record.values())
    if all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        columns = [[column[row] for row in columns[0]] for column in columns]
    elif not all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return []
    elif not known_names(record, roles[:1]):  # with no list of ids, they may be one row's lines
        if ".json" not in map(str.lower, path.suffixes) or not known_names(record, roles):
            return []
        note(f"{path}: each list is read as a column; if they are one row's lines, name it .jsonl")
    return [dict(zip(record, row, strict=True)) for row in zip(*columns, strict=True)]


class _Scanner:
    def __init__(self, file: TextIO, path: Path | str) -> None:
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
