"""From a batch of encoded articles to their summaries, at the length that was asked for."""

from dataclasses import replace

import torch

from prosefold.lab.codecs.article import TRIPLE_SO_FAR
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.codec import WordCodec
from prosefold.lab.codecs.item import Item
from prosefold.lab.engines.summary_prose import write_summary
from prosefold.lab.layers.contract import Generator
from prosefold.lab.search.constraints import Limits
from prosefold.lab.search.loop import Hypothesis, search
from prosefold.lab.search.strategies import strategy_for
from prosefold.metrics.copying import ngrams
from prosefold.summarize.summarizer import Request
from prosefold.summarize.summary import Summary
from prosefold.text.sentences import split_at_stops, whole_sentences
from prosefold.text.words import is_word

_STUB = 12  # tokens


def decode_summaries(generator: Generator, batch: Batch, request: Request) -> list[Summary]:
    codec, settings, source = generator.codec, request.search, batch.source.numpy(force=True)
    assert isinstance(codec, WordCodec)
    # A short article cannot fill a long summary except with repeats and inventions.
    new = batch.details["counts"][..., TRIPLE_SO_FAR].numpy(force=True) == 1
    available = (codec.word_counts(source) & new).sum(1)
    if request.words:
        wanted = (available * 2 // 3).clip(1, max(1, round(0.9 * request.words)))
        least, most = (wanted * 3 // 4).clip(min=1), request.words
    else:
        wanted = available * 2 // 3 * (available < settings.min_tokens)
        least, most = (new.sum(1) // 3).clip(1, max(1, settings.min_tokens)), settings.max_tokens
    limits = Limits.of(len(source), least, most)
    limits = limits.under(settings, bool(request.words))
    if settings.grounded:
        limits = limits.grounded(codec, batch.source)
    opening = (source[..., None] == codec.stops).any(2).cumsum(1) == 0
    encoding = replace(
        generator.encode(batch), wanted=torch.from_numpy(wanted).to(generator.device)
    )
    encoding = generator.emphasized(encoding, torch.from_numpy(settings.opening_bonus * opening))
    found = search(
        generator, encoding, strategy_for(settings, [request.seed] * len(source)), limits
    )
    return [
        _summary(codec, item, best, request.words)
        for item, (best, *_) in zip(batch.items, found, strict=True)
    ]


def _summary(codec: WordCodec, item: Item, hypothesis: Hypothesis, words: int | None) -> Summary:
    article, positions = item.document, item.details["position"]
    assert article is not None
    keys = codec.words(item, hypothesis.tokens)
    if not hypothesis.complete:
        keys = whole_sentences(keys)
    elif words:
        keys = _without_stub(keys, codec.words(item, item.source.tolist()), words)
    notes = []
    if len(positions) < len(article) and not codec.considers_all:
        notes.append(f"this model reads only the first {len(positions)} tokens of an article")
    focus = positions[hypothesis.focus].tolist()
    return write_summary(article, positions.tolist(), keys, focus, codec.vocabulary, notes)


def _without_stub(keys: list[str], source: list[str], words: int) -> list[str]:
    """To meet a length, a model may start a last sentence and break it off after a few words."""
    *others, last = split_at_stops(keys) or [range(0)]
    ending = tuple(keys[-3:-1])
    following = [triple[2] for triple in ngrams(source, 3) if triple[:2] == ending]
    broken_off = following and all(map(is_word, following)) and len(last) <= _STUB
    enough = sum(map(is_word, keys[: last.start])) >= words / 2
    return keys[: last.start] if others and broken_off and enough else keys
