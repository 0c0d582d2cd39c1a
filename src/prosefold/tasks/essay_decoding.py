"""From a batch of encoded topics to their essays."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from prosefold.batching.batch import Batch, Item, pad
from prosefold.batching.topic_codec import TopicCodec, topic_key
from prosefold.metrics.essay_figures import brevity
from prosefold.models.contract import Generator
from prosefold.recipes.schema import SearchSettings
from prosefold.search.constraints import Limits
from prosefold.search.loop import Hypothesis, search
from prosefold.search.strategies import strategy_for
from prosefold.tasks.essay import Essay, Word
from prosefold.tasks.essay_prose import write_paragraph
from prosefold.text.sentences import whole_sentences
from prosefold.text.vocabulary import PAD
from prosefold.text.words import is_word

_RARITY = 0.05  # its weight in choosing among samples
_TOKENS_A_TOPIC = 16  # the room that an essay on many topics gets


@dataclass(frozen=True)
class Brief:
    """One essay to write."""

    topics: list[str]
    item: Item
    seed: int


def decode_essays(
    generator: Generator,
    briefs: Sequence[Brief],
    settings: SearchSettings,
    words: int | None,
    teacher: bool = False,
) -> list[Essay]:
    codec, seeds = generator.codec, [brief.seed for brief in briefs]
    assert isinstance(codec, TopicCodec)
    batch = Batch.of([brief.item for brief in briefs], generator.device)
    encoding = generator.encode(batch, teacher, seeds)
    if words:
        encoding = replace(encoding, wanted=encoding.wanted + max(1, round(0.9 * words)))
        limits = Limits.of(generator, encoding, max(1, 7 * words // 10), words)
    else:
        most = (_TOKENS_A_TOPIC * (batch.source != PAD).sum(1)).clamp(min=settings.max_tokens)
        limits = Limits.of(generator, encoding, max(1, settings.min_tokens), most)
    if codec.settings.copies:
        limits = replace(limits, required=batch.source * batch.details["pending"])
    strategy = strategy_for(settings, seeds)
    found = search(generator, encoding, strategy, limits, settings.block_ngrams, bool(words))
    chosen = [
        _most_typical([_whole(codec, brief.item, text) for text in row], brief.item, generator.size)
        if settings.temperature
        else _whole(codec, brief.item, row[0])
        for brief, row in zip(briefs, found, strict=True)
    ]
    attention = generator.score(encoding, pad(chosen).to(generator.device)[:, None]).attention
    focus = {name: weights[:, 0].argmax(2).tolist() for name, weights in attention.items()}
    return [
        _essay(codec, brief, chosen[row], {name: places[row] for name, places in focus.items()})
        for row, brief in enumerate(briefs)
    ]


def _whole(codec: TopicCodec, item: Item, hypothesis: Hypothesis) -> list[int]:
    """Its ids, without the end mark or a sentence that the limit cut."""
    if hypothesis.complete:
        return hypothesis.tokens[:-1]
    return hypothesis.tokens[: len(whole_sentences(codec.words(item, hypothesis.tokens)))]


def _most_typical(texts: list[list[int]], item: Item, vocabulary: int) -> list[int]:
    """Of the samples that use the most topics, the one whose word pairs the others share most.

    This is minimum Bayes risk decoding: a sample's accidents are its own, and its sense is shared.
    Alone it would favour short, bland texts, so length and rarer words count too.
    """
    pairs = [set(pairwise(text)) for text in texts]
    counts = Counter(pair for own in pairs for pair in own)
    full_length, topics = np.quantile(list(map(len, texts)), 0.9), set(item.source.tolist())

    def merit(index: int) -> tuple[int, float]:
        text = texts[index]
        shared = sum(counts[pair] - 1 for pair in pairs[index]) / max(len(texts) - 1, 1)
        typical = shared / max(len(text) - 1, 1) * brevity(len(text), full_length)
        rarity = sum(math.log(min(rank, vocabulary)) for rank in set(text)) / max(len(text), 1)
        return len(topics.intersection(text)), typical + _RARITY * rarity

    return texts[max(range(len(texts)), key=merit)]


def _essay(codec: TopicCodec, brief: Brief, ids: list[int], focus: dict[str, list[int]]) -> Essay:
    keys, topics = codec.words(brief.item, ids), brief.topics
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
    return Essay(text, tuple(topics), tuple(words), edges, tuple(notes))
