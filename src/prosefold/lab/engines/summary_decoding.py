"""From a batch of encoded articles to their summaries, at the length that was asked for."""

import numpy as np
import torch

from prosefold.lab.codecs.article import TRIPLE_SO_FAR
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.codec import WordCodec
from prosefold.lab.codecs.item import Item
from prosefold.lab.engines.summary_prose import write_summary
from prosefold.lab.layers.contract import Generator
from prosefold.lab.search.lengths import Lengths
from prosefold.lab.search.loop import Hypothesis, search
from prosefold.lab.search.rules import NotAfter, Only, Rule, rules_for
from prosefold.lab.search.strategies import strategy_for
from prosefold.lab.systems import cue_pointer
from prosefold.metrics.copying import ngrams
from prosefold.summarize.summarizer import Request
from prosefold.summarize.summary import Summary
from prosefold.support.arrays import Array
from prosefold.text.sentences import split_at_stops, whole_sentences
from prosefold.text.words import is_word

_STUB = 12  # tokens
_GLUE = 300  # the commonest words, such as "after" and "which", before which a phrase can end


def decode_summaries(generator: Generator, batch: Batch, request: Request) -> list[Summary]:
    codec, settings, source = generator.codec, request.search, batch.source.numpy(force=True)
    assert isinstance(codec, WordCodec)
    # A short article cannot fill a long summary except with repeats and inventions.
    new = batch.details["counts"][..., TRIPLE_SO_FAR].numpy(force=True) == 1
    available = (codec.word_counts(source) & new).sum(1)
    if request.words:
        lengths = Lengths.of_words(request.words, available * 2 // 3)
    else:
        least = (new.sum(1) // 3).clip(1, max(1, settings.min_tokens))
        aim = available * 2 // 3 * (available < settings.min_tokens)
        lengths = Lengths(least, settings.max_tokens, aim=aim)
    rules = rules_for(settings) + (grounding(codec, source) if settings.grounded else [])
    encoding = generator.encode(batch)
    if isinstance(encoding, cue_pointer.ArticleEncoding):
        opening = (source[..., None] == codec.stops).any(2).cumsum(1) == 0
        encoding = encoding.with_more_salience(torch.from_numpy(settings.opening_bonus * opening))
    strategy = strategy_for(settings, [request.seed] * len(source))
    found = search(generator, lengths.told(encoding), strategy, lengths, rules)
    return [
        _summary(codec, item, best, request)
        for item, (best, *_) in zip(batch.items, found, strict=True)
    ]


def grounding(codec: WordCodec, source: Array) -> list[Rule]:
    """Bans names and numbers that `source` [batch, source] lacks, and a full stop that would cut a
    copied phrase short, as in "paid by an energy [fund]."
    """
    allowed = np.tile((~codec.is_name_or_number).astype(np.float32), (len(source), 1))
    np.put_along_axis(allowed, source * (source < codec.size), 1, 1)
    padded = np.pad(source, ((0, 0), (0, 2)))
    second, third = padded[:, 1:-1], padded[:, 2:]
    goes_on = codec.word_counts(second) & codec.word_counts(third) & (third > _GLUE)
    unfinished = []  # each source's pairs of words that a content word always follows
    for row in zip(source.tolist(), second.tolist(), goes_on.tolist(), strict=True):
        triples = list(zip(*row, strict=True))
        pairs = {(a, b) for a, b, _ in triples}
        unfinished.append(pairs - {(a, b) for a, b, on in triples if not on})
    return [Only(allowed), NotAfter(unfinished, codec.stops)]


def _summary(codec: WordCodec, item: Item, hypothesis: Hypothesis, request: Request) -> Summary:
    article, positions = item.document, item.details["position"]
    assert article is not None
    keys = codec.words(item, hypothesis.tokens)
    if not hypothesis.complete:
        keys = whole_sentences(keys)
    elif request.words:
        keys = _without_stub(keys, codec.words(item, item.source.tolist()), request.words)
    notes = []
    if len(positions) < len(article) and not codec.considers_all:
        notes.append(f"this model reads only the first {len(positions)} tokens of an article")
    focus, ordered = positions[hypothesis.focus].tolist(), request.search.article_order
    return write_summary(article, positions.tolist(), keys, focus, codec.vocabulary, notes, ordered)


def _without_stub(keys: list[str], source: list[str], words: int) -> list[str]:
    """To meet a length, a model may start a last sentence and break it off after a few words."""
    *others, last = split_at_stops(keys) or [range(0)]
    ending = tuple(keys[-3:-1])
    following = [triple[2] for triple in ngrams(source, 3) if triple[:2] == ending]
    broken_off = following and all(map(is_word, following)) and len(last) <= _STUB
    enough = sum(map(is_word, keys[: last.start])) >= words / 2
    return keys[: last.start] if others and broken_off and enough else keys
