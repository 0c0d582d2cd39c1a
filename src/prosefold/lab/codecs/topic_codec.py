"""Topics, their subgraph and essays to ids."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from prosefold.corpus.example import Example
from prosefold.corpus.topics import SEPARATORS, topics_of
from prosefold.graph.associations import associate
from prosefold.graph.names import forms_of, node_name
from prosefold.graph.store import Graph
from prosefold.graph.subgraph import Neighbourhoods, Subgraph
from prosefold.graph.usage import Usage
from prosefold.lab.codecs.codec import WordCodec
from prosefold.lab.codecs.item import Item
from prosefold.recipes.model_settings import SctkgSettings, TopicSettings
from prosefold.support.arrays import Array
from prosefold.support.errors import UserError
from prosefold.support.files import write_whole
from prosefold.text.casing import restore_capitals
from prosefold.text.keywords import Keywords
from prosefold.text.vocabulary import END, UNKNOWN, Vocabulary
from prosefold.text.words import has_chinese, split_words

_GRAPH_FILE, _USAGE_FILE, _LABELS_FILE = "graph.safetensors", "usage.safetensors", "labels.json"
_MOST_LABELS = 100
_COUNTED_ESSAYS = 100_000


class TopicCodec(WordCodec):
    """A topic is one token, even a phrase, so a model that copies it writes all of it."""

    def __init__(
        self,
        settings: TopicSettings,
        vocabulary: Vocabulary,
        graph: Graph,
        labels: Sequence[str] = (),
        usage: Usage | None = None,
    ) -> None:
        super().__init__(vocabulary)
        self.settings, self.graph, self.labels = settings, graph, list(labels)
        self.word_of_node = _word_of_node(graph, vocabulary)
        self._neighbourhoods = Neighbourhoods(graph, self.word_of_node > END, usage)
        self._looked_up: dict[str, tuple[int | None, int]] = {}

    @classmethod
    def fit(
        cls, settings: TopicSettings, examples: Sequence[Example], graph: Graph | None
    ) -> TopicCodec:
        """Without a `graph`, derives one from the essays."""
        topics: dict[str, set[str]] = {}
        for example in examples[:_COUNTED_ESSAYS]:
            topics.setdefault(example.target, set()).update(
                map(topic_key, topics_of(example.source))
            )
        essays = list(map(split_words, topics))
        rows = zip(topics.values(), essays, strict=True)
        vocabulary = Vocabulary.count(
            ((own if settings.copies else set(), {*own, *e.keys}, e) for own, e in rows),
            settings.vocabulary,
        )
        texts = [essay.keys for essay in essays]
        if all(essay.text.islower() for essay in essays[:100]):
            vocabulary = Vocabulary(restore_capitals(vocabulary.keys[END + 1 :], texts))

        if not settings.hops:
            graph = Graph.of([], "en")
        elif graph is None:
            keywords = Keywords(texts)
            graph = associate(
                [[w for w in keywords.content(t) if w in vocabulary.ids] for t in texts]
            )
        else:  # an edge between two unknown words can never be reached
            known = _word_of_node(graph, vocabulary) > END
            reachable = np.flatnonzero(known[graph.heads] | known[graph.tails])
            graph = Graph.of(graph.edges(reachable), graph.language)
        labelled = examples[:_COUNTED_ESSAYS] if isinstance(settings, SctkgSettings) else ()
        labels = sorted({label for example in labelled for label in _labels(example.label)})
        if len(labels) > _MOST_LABELS:
            raise UserError(f"the sentiment column has over {_MOST_LABELS} labels; use a few")
        codec = cls(settings, vocabulary, graph, labels)
        if not settings.ranks_by_usage:
            return codec
        usage = Usage.count(graph, map(codec.nodes_in, texts))
        return cls(settings, vocabulary, graph, labels, usage)

    @classmethod
    def load(cls, settings: TopicSettings, folder: Path) -> TopicCodec:
        labelled = isinstance(settings, SctkgSettings)
        labels = json.loads((folder / _LABELS_FILE).read_bytes()) if labelled else ()
        usage = Usage.load(folder / _USAGE_FILE) if settings.ranks_by_usage else None
        graph = Graph.load(folder / _GRAPH_FILE)
        return cls(settings, Vocabulary.load(folder), graph, labels, usage)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.graph.save(folder / _GRAPH_FILE)
        if usage := self._neighbourhoods.usage:
            usage.save(folder / _USAGE_FILE)
        if isinstance(self.settings, SctkgSettings):
            write_whole(folder / _LABELS_FILE, json.dumps(self.labels))

    def label_ids(self, text: str, strict: bool = False) -> list[int]:
        """One for each sentence, the last for all further ones. They count from 1; 0 is none."""
        labels = _labels(text)
        if strict and (unknown := set(labels) - set(self.labels)):
            known = ", ".join(self.labels)
            raise UserError(f"this model knows no sentiment {min(unknown)}; choose from {known}")
        return [self.labels.index(one) + 1 if one in self.labels else 0 for one in labels] or [0]

    def node_of(self, topic: str) -> int | None:
        return self._look_up(topic_key(topic))[0]

    def nodes_in(self, essay: Iterable[str]) -> Array:
        """The distinct nodes of its words, in whatever form."""
        nodes = {self._look_up(key)[0] for key in essay if key in self.vocabulary.ids}
        return np.array(list(nodes - {None}), np.int64)

    def subgraph(self, topics: Sequence[str], essay: Sequence[str] = ()) -> Subgraph:
        """A training row's own `essay` has no say in it."""
        nodes, settings = list(map(self.node_of, topics)), self.settings
        own = self.nodes_in(essay if settings.ranks_by_usage else ())
        return self._neighbourhoods.around(nodes, settings.hops, settings.per_hop, own)

    def graph_words(self, topics: Sequence[str]) -> list[str]:
        """The subgraph's nodes, but for the topics themselves."""
        nodes = self.subgraph(topics).nodes[len(topics) :]
        return [self.vocabulary.keys[word] for word in self.word_of_node[nodes]]

    def encode(self, example: Example) -> Item:
        """Details: each topic's nearest known word (`topics`); whether the essay is to use it
        (`pending`); and the subgraph's `nodes`, as words, and `links`, with relations from 1.
        """
        topics = topics_of(example.source)
        keys, essay = list(map(topic_key, topics)), split_words(example.target).keys
        subgraph = self.subgraph(topics, essay)
        if self.settings.copies:
            essay = _with_whole_topics(essay, keys)
        source, target, extra_words = self._number(keys, essay, self.settings.target_tokens)
        stand_ins = np.array([self._look_up(key)[1] for key in keys], np.int32)
        if not self.settings.copies:
            source, extra_words = stand_ins, []
            target[target >= len(self.vocabulary)] = UNKNOWN
        details = {
            "topics": stand_ins,
            "pending": np.isin(source, target) if len(target) else np.ones(len(source), bool),
            "nodes": np.r_[stand_ins, self.word_of_node[subgraph.nodes[len(keys) :]]],
            "links": (subgraph.links + np.array([0, 1, 0])).astype(np.int32),
        }
        if self.labels:
            details["labels"] = np.array(self.label_ids(example.label), np.int32)
        return Item(source, target, extra_words, details)

    def _look_up(self, key: str) -> tuple[int | None, int]:
        """A topic's node and nearest known word. They are kept for the vocabulary's own words."""
        if found := self._looked_up.get(key):
            return found
        ids = (self.vocabulary.ids.get(form, 0) for form in _forms(key, self.graph.language))
        node = self.graph.find(key) if len(self.graph) else None
        found = node, next((index for index in ids if index > END), UNKNOWN)
        if key in self.vocabulary.ids:
            self._looked_up[key] = found
        return found


def topic_key(topic: str) -> str:
    return _joined(split_words(topic).keys)


def _labels(text: str) -> list[str]:
    return [label for part in SEPARATORS.split(text.lower()) if (label := " ".join(part.split()))]


def _forms(key: str, language: str) -> Iterator[str]:
    yield key
    yield from forms_of(key, language)


def _joined(keys: Sequence[str]) -> str:
    return ("" if any(map(has_chinese, keys)) else " ").join(keys)


def _with_whole_topics(essay: list[str], topics: list[str]) -> list[str]:
    """Merges the runs of words that spell a topic."""
    phrases = {topic for topic in topics if topic not in essay}
    merged, index = [], 0
    while phrases and index < len(essay):
        opens = any(phrase.startswith(essay[index]) for phrase in phrases)
        sizes = range(min(8, len(essay) - index), 1, -1) if opens else ()
        size = next((n for n in sizes if _joined(essay[index : index + n]) in phrases), 1)
        merged.append(_joined(essay[index : index + size]))
        index += size
    return merged or essay


def _word_of_node(graph: Graph, vocabulary: Vocabulary) -> Array:
    """[node] its id in the vocabulary, or UNKNOWN."""
    ids = (
        {node_name(key): index for key, index in reversed(vocabulary.ids.items())}
        if len(graph)
        else {}
    )
    return np.array([ids.get(name, UNKNOWN) for name in graph.names()], np.int32)
