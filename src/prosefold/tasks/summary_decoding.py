"""From a batch of encoded articles to their summaries, at the length that was asked for."""

from dataclasses import dataclass, replace

from prosefold.batching.batch import Batch, Item
from prosefold.models.contract import Generator
from prosefold.recipes.schema import SearchSettings
from prosefold.search.constraints import Limits
from prosefold.search.loop import Hypothesis, search
from prosefold.search.strategies import strategy_for
from prosefold.tasks.summary import Summary
from prosefold.tasks.summary_prose import write_summary
from prosefold.text.sentences import whole_sentences
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class Request:
    search: SearchSettings
    words: int | None
    seed: int


def decode_summaries(generator: Generator, batch: Batch, request: Request) -> list[Summary]:
    settings, encoding = request.search, generator.encode(batch)
    # A short article cannot fill a long summary except with repeats and inventions.
    if request.words:
        available = generator.word_counts(batch.source).sum(1)
        wanted = (available * 2 // 3).clamp(1, max(1, round(0.9 * request.words)))
        encoding = replace(encoding, wanted=wanted)
        least, most = (wanted * 3 // 4).clamp(min=1), request.words
    else:
        available = (batch.source != PAD).sum(1)
        least, most = (available // 3).clamp(1, max(1, settings.min_tokens)), settings.max_tokens
    limits = Limits.of(generator, encoding, least, most, settings.grounded)
    strategy = strategy_for(settings, [request.seed] * len(batch.items))
    found = search(
        generator, encoding, strategy, limits, settings.block_ngrams, bool(request.words)
    )
    return [
        _summary(generator, item, best) for item, (best, *_) in zip(batch.items, found, strict=True)
    ]


def _summary(generator: Generator, item: Item, hypothesis: Hypothesis) -> Summary:
    article, positions = item.document, item.details["position"]
    assert article is not None
    keys = generator.codec.words(item, hypothesis.tokens)
    if not hypothesis.complete:
        keys = whole_sentences(keys)
    notes = []
    if len(positions) < len(article) and not generator.codec.considers_all:
        notes.append(f"this model reads only the first {len(positions)} tokens of an article")
    focus = positions[hypothesis.focus].tolist()
    return write_summary(
        article, positions.tolist(), keys, focus, generator.codec.vocabulary, notes
    )
