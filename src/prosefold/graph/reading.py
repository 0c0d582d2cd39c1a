"""Graphs from ConceptNet's dump, or from any table of heads, relations and tails."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from prosefold.corpus.columns import Role, find_columns
from prosefold.corpus.delimited import read_by_position
from prosefold.corpus.reading import READERS, format_of
from prosefold.corpus.table import cell_of, is_blank
from prosefold.graph.store import Edge, Graph, is_store
from prosefold.support.errors import UserError
from prosefold.support.files import opened

_RENAME = "a plain table with no header: head, relation, tail"
_ROLES = (
    Role("head", _RENAME, ("head", "subject", "source", "start", "from")),
    Role("relation", _RENAME, ("relation", "predicate", "rel", "type")),
    Role("tail", _RENAME, ("tail", "object", "target", "end", "to")),
    Role("weight", _RENAME, ("weight", "score"), required=False),
)


def open_graph(path: Path, language: str = "en") -> Graph:
    """A stored graph as it is, or one built from an edge file.

    `language` picks the dump's edges, and the dictionary in which lemmas are looked up.
    """
    with opened(path) as file:
        is_dump = file.read(8).removeprefix(b"\xef\xbb\xbf").startswith(b"/a/[")
    if is_store(path):
        return Graph.load(path)
    graph = Graph.of(_dump_edges(path, language) if is_dump else _table_edges(path), language)
    if not len(graph):
        cure = f" in the language {language}; choose another" if is_dump else "; add some"
        raise UserError(f"{path} has no edges{cure}")
    return graph


def _dump_edges(path: Path, language: str) -> Iterator[Edge]:
    """Streams lines of: the assertion, /r/Relation, /c/en/head/n, /c/en/tail, facts as JSON."""
    marker = f"\t/c/{language}/".encode()
    with opened(path) as file:
        for number, line in enumerate(file, 1):
            if line.count(marker) != 2:
                continue
            try:
                _, relation, head, tail, facts = line.decode().split("\t")
                weight = float(json.loads(facts)["weight"])
            except (ValueError, KeyError) as error:
                raise UserError(
                    f"{path}, line {number}: not a ConceptNet assertion; download the dump again"
                ) from error
            yield Edge(head.split("/")[3], relation.removeprefix("/r/"), tail.split("/")[3], weight)


def _table_edges(path: Path) -> Iterator[Edge]:
    named_columns = format_of(path) in (".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")
    reader = READERS[format_of(path)] if named_columns else read_by_position
    table = reader(path, _ROLES)
    if not table.header:
        raise UserError(f"{path} is empty")
    head, relation, tail, weight = find_columns(table.header, _ROLES, path)
    for number, row in enumerate(table.rows, 1):
        if all(map(is_blank, row)):
            continue
        *cells, given = (cell_of(row, column) for column in (head, relation, tail, weight))
        given = 1 if is_blank(given) else given
        try:
            strength = float(str(given).replace(",", "."))
        except ValueError:
            strength = math.nan
        if any(map(is_blank, cells)) or not math.isfinite(strength):
            raise UserError(
                f"{path}, row {number}: an edge needs a head, a relation, a tail and, if it has a"
                " weight, a number there"
            )
        first, kind, last = (str(cell).strip() for cell in cells)
        yield Edge(first, kind, last, strength)
