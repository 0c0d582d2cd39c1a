"""The ids that a model wrote and its attention, to an essay that knows what each word read."""

from prosefold.graph.store import Edge
from prosefold.graph.subgraph import Subgraph
from prosefold.lab.codecs.item import Item
from prosefold.lab.codecs.topic_codec import TopicCodec, topic_key
from prosefold.support.arrays import Array
from prosefold.text.paragraph import write_paragraph
from prosefold.text.words import is_word
from prosefold.write.essay import Essay, Node, Word
from prosefold.write.writer import Brief


def essay_of(
    codec: TopicCodec, brief: Brief, item: Item, ids: list[int], attention: dict[str, Array]
) -> Essay:
    """`attention` is over the "topics" and perhaps the "nodes", each [step, any]."""
    focus = {name: weights.argmax(1).tolist() for name, weights in attention.items()}
    keys, topics = codec.words(item, ids), brief.topics
    typed = {topic_key(topic): topic for topic in topics}
    subgraph = codec.subgraph(topics)
    nodes = [*topics, *map(codec.graph.name, subgraph.nodes[len(topics) :].tolist())]
    text, words = "", []
    for piece in write_paragraph(keys, typed, codec.vocabulary):
        text += f"{piece.gap}{piece.text}"
        if piece.number is not None and is_word(piece.text):
            node = nodes[focus["nodes"][piece.number]] if "nodes" in focus else None
            span = len(text) - len(piece.text), len(text)
            words.append(Word(piece.text, span, topics[focus["topics"][piece.number]], node))
    missing = [topic for key, topic in typed.items() if key not in keys and topic not in text]
    notes = []
    if codec.settings.copies and missing:
        notes.append("some topics found no room; allow more words")
    elif any(topic_key(topic) not in codec.vocabulary.ids for topic in missing):
        notes.append("this model cannot write a topic that it never saw; the recipe writer can")
    edges = tuple(codec.graph.edges(subgraph.edges))
    shaded = (
        _nodes(nodes, subgraph, edges, attention["nodes"][: len(ids)]) if "nodes" in focus else ()
    )
    return Essay(text, tuple(topics), tuple(words), edges, tuple(notes), shaded)


def _nodes(
    names: list[str], subgraph: Subgraph, edges: tuple[Edge, ...], attention: Array
) -> tuple[Node, ...]:
    links: list[list[tuple[str, str]]] = [[] for _ in names]
    for (start, _, end), edge in zip(subgraph.links.tolist(), edges, strict=True):
        links[end].append((names[start], edge.relation))
    most = attention.max(0, initial=0).astype(float).round(3).tolist()
    return tuple(map(Node, names, subgraph.hops.tolist(), most, map(tuple, links)))
