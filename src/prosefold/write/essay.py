"""What `write` returns."""

from dataclasses import dataclass
from typing import Any

from prosefold.graph.store import Edge

Span = tuple[int, int]  # in the essay, in characters


@dataclass(frozen=True)
class Word:
    """A word of an essay. If it spells a topic or a node, it leads to that one."""

    text: str
    span: Span
    topic: str  # or else the one with most attention; without attention, the next to be named
    node: str | None  # of the graph; or else the one with most attention, if any
    attended: str | None = None  # the node, or else topic, that had most attention


@dataclass(frozen=True)
class Tie:
    """A topic or a concept, and every place where the essay names it."""

    name: str
    spans: tuple[Span, ...]
    topics: tuple[str, ...] = ()  # that a concept is linked to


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
    nodes: tuple[Node, ...] = ()  # of a model that has attention over a graph
    mentions: tuple[Tie, ...] = ()  # one for each topic
    concepts: tuple[Tie, ...] = ()  # from the graph; one that went unused has no spans

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        return {
            "essay": self.text,
            "topics": list(self.topics),
            "words": [vars(word) for word in self.words],
            "graph": [list(edge[:3]) for edge in self.graph],
            "nodes": [vars(node) for node in self.nodes],
            "mentions": [vars(tie) for tie in self.mentions],
            "concepts": [vars(tie) for tie in self.concepts],
            "notes": list(self.notes),
        }
