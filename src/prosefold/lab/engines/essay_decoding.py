"""From a batch of encoded topics to their essays."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from prosefold.lab.codecs.batch import Batch, pad
from prosefold.lab.codecs.item import Item
from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.lab.engines.essay_origins import essay_of
from prosefold.lab.layers.contract import Encoding, Generator
from prosefold.lab.search.lengths import Lengths
from prosefold.lab.search.loop import Hypothesis, search
from prosefold.lab.search.rules import MustHold, no_stutter, rules_for
from prosefold.lab.search.strategies import strategy_for
from prosefold.metrics.essay_figures import brevity
from prosefold.recipes.schema import SearchSettings
from prosefold.text.sentences import whole_sentences
from prosefold.write.essay import Essay
from prosefold.write.writer import Brief

_RARITY = 0.05  # its weight in choosing among samples
_TOKENS_A_TOPIC = 16  # the room that an essay on many topics gets


def decode_essays(
    generator: Generator, briefs: Sequence[Brief], settings: SearchSettings, words: int | None
) -> list[Essay]:
    codec = generator.codec
    assert isinstance(codec, TopicCodec)
    batch, encoding, lengths = prepared(generator, briefs, settings, words)
    rules = rules_for(settings)
    if codec.settings.copies:  # a word that has just been copied tends to be copied again
        rules += [no_stutter, MustHold((batch.source * batch.details["pending"]).numpy(force=True))]
    strategy = strategy_for(settings, [brief.seed for brief in briefs])
    found = search(generator, encoding, strategy, lengths, rules)
    chosen = []
    for item, row in zip(batch.items, found, strict=True):
        texts = [_whole(codec, item, text) for text in (row if settings.temperature else row[:1])]
        used = [len(set(item.source.tolist()).intersection(text)) for text in texts]
        chosen.append(texts[most_typical(texts, used, generator.size)])
    attention = generator.score(encoding, pad(chosen).to(generator.device)[:, None]).attention
    read = {name: weights[:, 0].float().numpy(force=True) for name, weights in attention.items()}
    return [
        essay_of(codec, brief, item, chosen[row], {name: at[row] for name, at in read.items()})
        for row, (brief, item) in enumerate(zip(briefs, batch.items, strict=True))
    ]


def prepared(
    generator: Generator, briefs: Sequence[Brief], settings: SearchSettings, words: int | None
) -> tuple[Batch, Encoding, Lengths]:
    """All that a search needs, at the length that was asked for."""
    batch = Batch.of([generator.codec.encode(brief.example) for brief in briefs], generator.device)
    teacher = bool(briefs[0].example.target)
    encoding = generator.encode(batch, teacher, [brief.seed for brief in briefs])
    room = (_TOKENS_A_TOPIC * np.array([len(b.topics) for b in briefs])).clip(settings.max_tokens)
    lengths = Lengths.of_words(words) if words else Lengths(max(1, settings.min_tokens), room)
    return batch, lengths.told(encoding), lengths


def _whole(codec: TopicCodec, item: Item, hypothesis: Hypothesis) -> list[int]:
    """Its ids, without the end mark or a sentence that the limit cut."""
    if hypothesis.complete:
        return hypothesis.tokens[:-1]
    return hypothesis.tokens[: len(whole_sentences(codec.words(item, hypothesis.tokens)))]


def most_typical(texts: list[list[int]], used: Sequence[int], vocabulary: int) -> int:
    """Of the samples that `used` the most topics, the one whose word pairs the others share most.

    This is minimum Bayes risk decoding: a sample's accidents are its own, and its sense is shared.
    Alone it would favour short, bland texts, so length and rarer words count too.
    """
    pairs = [set(pairwise(text)) for text in texts]
    counts = Counter(pair for own in pairs for pair in own)
    full_length = np.quantile(list(map(len, texts)), 0.9)

    def merit(index: int) -> tuple[int, float]:
        text = texts[index]
        shared = sum(counts[pair] - 1 for pair in pairs[index]) / max(len(texts) - 1, 1)
        typical = shared / max(len(text) - 1, 1) * brevity(len(text), full_length)
        rarity = sum(math.log(min(rank, vocabulary)) for rank in set(text)) / max(len(text), 1)
        return used[index], typical + _RARITY * rarity

    return max(range(len(texts)), key=merit)
