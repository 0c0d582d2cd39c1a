"""Files of outputs: writing ours, and lining anyone's up with their references."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prosefold.corpus.columns import ID, Role, has_strangers, known_names, listed
from prosefold.corpus.example import Example
from prosefold.corpus.news_formats import untagged
from prosefold.corpus.reading import READERS, format_of, read_examples, read_table
from prosefold.support.errors import UserError
from prosefold.support.files import read_text, replacing

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Row = Mapping[str, object]


def json_line(row: Row) -> str:
    return json.dumps(row, ensure_ascii=False) + "\n"


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    """An existing file stays until the new one is whole."""
    check_writable(path)
    with replacing(path) as file:
        file.writelines(encoded_rows(path, rows))


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in (".jsonl", ".ndjson", *_SEPARATORS) or path.is_dir():
        raise UserError(f"cannot write {path}; give --out a name that ends in .jsonl, .csv or .tsv")


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _SEPARATORS


def encoded_rows(path: Path, rows: Iterable[Row]) -> Iterator[bytes]:
    """JSON Lines, CSV or TSV, by the suffix."""
    separator = _SEPARATORS.get(path.suffix.lower())
    lines = table_lines(rows, separator) if separator else map(json_line, rows)
    return (line.encode(errors="backslashreplace") for line in lines)


def table_lines(rows: Iterable[Row], separator: str) -> Iterator[str]:
    yield "\ufeff"  # without it, Excel reads UTF-8 as another encoding
    for number, row in enumerate(rows):
        buffer = io.StringIO()
        writer = csv.writer(buffer, delimiter=separator)
        if number == 0:
            writer.writerow(row)
        writer.writerow(map(_cell, row.values()))
        yield buffer.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def read_outputs(path: Path, examples: Sequence[Example], role: Role) -> list[str]:
    """One output for each example: by id where the file has ids, and otherwise by order."""
    if format_of(path) in READERS.keys() - {".txt", ".target"}:
        rows = read_examples([path], [ID, role])
        outputs = [r.source for r in rows] if rows[0].numbered else _by_id(rows, examples, path)
        if outputs == [example.target for example in examples]:
            _check_not_references(path, role)
    else:
        outputs = [untagged(line) for line in read_text(path).removesuffix("\n").split("\n")]
        while len(outputs) > len(examples) and not outputs[-1].strip():
            outputs.pop()
    if len(outputs) != len(examples):
        raise UserError(
            f"{path} has {len(outputs)} outputs for {len(examples)} examples; give one for each"
        )
    return outputs


def _check_not_references(path: Path, role: Role) -> None:
    """Another tool's file often repeats the references, beside a column of its own."""
    header = read_table(path, [ID, role]).header
    if has_strangers(header) and not known_names(header, [replace(role, fallbacks=())]):
        raise UserError(
            f"{path}: these outputs are the references themselves; its columns are:"
            f" {listed(header)}. Rename the outputs' to output, or use {role.option}"
        )


def _by_id(rows: Sequence[Example], examples: Sequence[Example], path: Path) -> list[str]:
    given, wanted = ([str(_cell(str(row.id))) for row in side] for side in (rows, examples))
    if given == wanted:
        return [row.source for row in rows]
    outputs = dict(zip(given, (row.source for row in rows), strict=True))
    if len(outputs) < len(given) or len(set(wanted)) < len(wanted):
        raise UserError(
            f"{path}: ids repeat, so rows cannot be matched; put them in the data's order"
        )
    if missing := set(wanted) - outputs.keys():
        raise UserError(
            f"{path} has no output for the id {min(missing)}; give one for each example"
        )
    if extra := outputs.keys() - set(wanted):
        raise UserError(f"{path} has an output for the id {min(extra)}, which the data lacks")
    return [outputs[name] for name in wanted]
