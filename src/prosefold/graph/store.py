"""A graph as a few flat arrays, so that a stored one opens at once."""

import json
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from prosefold.graph.names import forms_of, node_name
from prosefold.support.arrays import Array
from prosefold.support.errors import UserError, check_format
from prosefold.support.files import write_whole

FORMAT = 1
_ARRAYS = ("letters", "name_ends", "heads", "relations", "tails", "weights")


class Edge(NamedTuple):
    head: str
    relation: str
    tail: str
    weight: float = 1.0


@dataclass(frozen=True)
class Graph:
    letters: Array  # the nodes' names, sorted, as UTF-8 one after another
    name_ends: Array  # [node]
    heads: Array  # [edge]
    relations: Array  # [edge]
    tails: Array  # [edge]
    weights: Array  # [edge]
    relation_names: list[str]
    language: str

    @classmethod
    def of(cls, edges: Iterable[Edge], language: str) -> Graph:
        """Loops are dropped, and the weights of repeated edges add up. Order does not matter."""
        nodes: dict[str, int] = {}
        kinds: dict[str, int] = {}
        numbers, weights = array("i"), array("f")
        for edge in edges:
            head, tail = node_name(edge.head, language), node_name(edge.tail, language)
            if head != tail:
                numbers.append(nodes.setdefault(head, len(nodes)))
                numbers.append(kinds.setdefault(edge.relation, len(kinds)))
                numbers.append(nodes.setdefault(tail, len(nodes)))
                weights.append(edge.weight)
        (names, node_rank), (relation_names, kind_rank) = _sorted(nodes), _sorted(kinds)
        del nodes
        first, kind, last = np.array(numbers, np.int32).reshape(-1, 3).T
        codes = (node_rank[first] * len(kinds) + kind_rank[kind]) * len(names) + node_rank[last]
        codes, places = np.unique(codes, return_inverse=True)
        pairs, tails = np.divmod(codes, max(len(names), 1))
        heads, relations = np.divmod(pairs, max(len(kinds), 1))
        return cls(
            np.frombuffer("".join(names).encode(), np.uint8),
            np.cumsum([len(name.encode()) for name in names], dtype=np.int64),
            heads.astype(np.int32),
            relations.astype(np.min_scalar_type(len(kinds))),
            tails.astype(np.int32),
            np.bincount(places, weights, len(codes)).astype(np.float32),
            relation_names,
            language,
        )

    def __len__(self) -> int:
        return len(self.name_ends)

    def name(self, node: int) -> str:
        start = self.name_ends[node - 1] if node else 0
        return self.letters[start : self.name_ends[node]].tobytes().decode()

    def names(self) -> list[str]:
        letters = self.letters.tobytes()
        return [
            letters[start:end].decode() for start, end in pairwise([0, *self.name_ends.tolist()])
        ]

    def node_named(self, name: str) -> int | None:
        node = bisect_left(range(len(self)), name, key=self.name)
        return node if node < len(self) and self.name(node) == name else None

    def find(self, text: str, whole: bool = False) -> int | None:
        """A word's or phrase's node, whatever its case, inflection or Chinese script."""
        nodes = (self.node_named(form) for form in forms_of(text, self.language, whole))
        return next((node for node in nodes if node is not None), None)

    def edges(self, numbers: Array) -> list[Edge]:
        columns = (
            a[numbers].tolist() for a in (self.heads, self.relations, self.tails, self.weights)
        )
        return [
            Edge(self.name(head), self.relation_names[relation], self.name(tail), weight)
            for head, relation, tail, weight in zip(*columns, strict=True)
        ]

    def to_bytes(self) -> bytes:
        about = {"format": FORMAT, "relations": self.relation_names, "language": self.language}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        return safetensors.numpy.save(arrays, {"prosefold-graph": json.dumps(about)})

    def save(self, path: Path) -> None:
        write_whole(path, self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> Graph:
        try:
            with safe_open(path, "np") as file:
                about = json.loads(file.metadata()["prosefold-graph"])
                check_format(about["format"], FORMAT, path)
                arrays = {name: file.get_tensor(name) for name in _ARRAYS}
        except (SafetensorError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged or not a graph; build it again") from error
        return cls(**arrays, relation_names=about["relations"], language=about["language"])


def is_store(path: Path) -> bool:
    """A safetensors file starts with its header's length, whose high bytes are 0, and a brace."""
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def _sorted(numbers: dict[str, int]) -> tuple[list[str], Array]:
    """The names in order, and each old number's new one."""
    names = sorted(numbers)
    ranks = np.empty(len(names), np.int64)
    ranks[[numbers[name] for name in names]] = np.arange(len(names))
    return names, ranks
