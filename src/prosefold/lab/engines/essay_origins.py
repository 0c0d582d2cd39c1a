"""The ids that a model wrote and its attention, to an essay that knows what each word read."""

from prosefold.graph.store import Edge
from prosefold.graph.subgraph import Subgraph
from prosefold.lab.codecs.item import Item
from prosefold.lab.codecs.topic_codec import TopicCodec, topic_key
from prosefold.support.arrays import Array
from prosefold.text.paragraph import write_paragraph
from prosefold.text.prose import text_of
from prosefold.text.words import is_word
from prosefold.write.essay import Essay, Node, Tie, Word
from prosefold.write.ties import mentions_of, name_at, spans_of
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
    pieces = list(write_paragraph(keys, typed, codec.vocabulary))
    text, end, words = text_of(pieces), 0, []
    mentions = mentions_of(topics, text)
    concepts = _concepts(nodes, subgraph, len(topics), text) if "nodes" in focus else ()
    for piece in pieces:
        end += len(f"{piece.gap}{piece.text}")
        if piece.number is not None and is_word(piece.text):
            span, topic = (end - len(piece.text), end), topics[focus["topics"][piece.number]]
            node = nodes[focus["nodes"][piece.number]] if "nodes" in focus else None
            own_node = node and (name_at(span, mentions + concepts) or node)
            own_topic = name_at(span, mentions) or topic
            words.append(Word(piece.text, span, own_topic, own_node, node or topic))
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
    return Essay(text, tuple(topics), tuple(words), edges, tuple(notes), shaded, mentions, concepts)


def _concepts(names: list[str], subgraph: Subgraph, topics: int, text: str) -> tuple[Tie, ...]:
    """The nodes that `text` names, each with the topics that lead to it."""
    roots = [{number} if number < topics else set() for number in range(len(names))]
    for start, _, end in subgraph.links.tolist():  # hop by hop
        roots[end] |= roots[start]
    lower = text.lower()
    return tuple(
        Tie(name, spans, tuple(names[root] for root in sorted(own)))
        for name, own in zip(names[topics:], roots[topics:], strict=True)
        if name[:-1] in lower and (spans := spans_of(name, text))  # the first test is for speed
    )


def _nodes(
    names: list[str], subgraph: Subgraph, edges: tuple[Edge, ...], attention: Array
) -> tuple[Node, ...]:
    links: list[list[tuple[str, str]]] = [[] for _ in names]
    for (start, _, end), edge in zip(subgraph.links.tolist(), edges, strict=True):
        links[end].append((names[start], edge.relation))
    most = attention.max(0, initial=0).astype(float).round(3).tolist()
    return tuple(map(Node, names, subgraph.hops.tolist(), most, map(tuple, links), strict=False))
