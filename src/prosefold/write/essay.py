"""What `write` returns."""

from dataclasses import dataclass
from typing import Any

from prosefold.graph.store import Edge


@dataclass(frozen=True)
class Word:
    """A word of an essay, with what the model attended to most as it wrote it."""

    text: str
    span: tuple[int, int]  # in the essay, in characters
    topic: str
    node: str | None  # of the graph; None for a model without one


@dataclass(frozen=True)
class Node:
    """A topic, or a word near the topics in the graph."""

    name: str
    hop: int  # 0 for a topic
    attention: float  # the most that it had for any one word, from 0 to 1
    links: tuple[tuple[str, str], ...]  # (a node of the hop before, the relation)


@dataclass(frozen=True)
class Essay:
    text: str
    topics: tuple[str, ...] = ()
    words: tuple[Word, ...] = ()
    graph: tuple[Edge, ...] = ()  # the edges that the model read
    notes: tuple[str, ...] = ()  # what the reader should know about this result
    nodes: tuple[Node, ...] = ()

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        return {
            "essay": self.text,
            "topics": list(self.topics),
            "words": [vars(word) for word in self.words],
            "graph": [list(edge[:3]) for edge in self.graph],
            "nodes": [vars(node) for node in self.nodes],
            "notes": list(self.notes),
        }
