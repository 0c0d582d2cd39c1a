"""The one decoding loop."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from prosefold.models.contract import Encoding, Generator, Rows
from prosefold.search.constraints import Limits
from prosefold.search.strategies import Strategy
from prosefold.text.vocabulary import END, START


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # ends with END unless it was cut at the limit
    focus: list[int]  # for each token, the source position that had the most attention
    score: float  # the mean log-probability

    @property
    def complete(self) -> bool:
        return self.tokens[-1:] == [END]


@dataclass(frozen=True)
class _Paths(Rows):
    tokens: Tensor  # [batch, paths, steps], from START
    focus: Tensor  # [batch, paths, steps]
    lengths: Tensor  # [batch, paths]


@torch.no_grad()
def search(
    generator: Generator,
    encoding: Encoding,
    strategy: Strategy,
    limits: Limits,
    block_ngrams: int = 0,
    in_words: bool = False,
) -> list[list[Hypothesis]]:
    """Each input's finished texts, best first, and complete ones before any that were cut.

    The limits count tokens or, if `in_words`, words.
    """
    width, batch = strategy.paths, len(encoding.source)
    inputs = torch.arange(batch, device=generator.device)
    state = generator.start(encoding, width)
    scores = strategy.first_scores().to(generator.device).expand(batch, width)
    zeros = inputs.new_zeros(batch, width, 1)
    paths = _Paths(zeros + START, zeros, zeros[..., 0])
    found: list[list[Hypothesis]] = [[] for _ in range(batch)]

    while len(inputs):
        state, distribution, attention = generator.step(encoding, state, paths.tokens[..., -1])
        limits.apply(distribution, paths.tokens, paths.lengths, block_ngrams)
        scores, tokens, parents = strategy.choose(distribution, scores, inputs)
        rows = torch.arange(len(inputs), device=inputs.device)[:, None]
        focus = attention.max(2).indices
        if parents is not None:
            paths, focus = paths.select((rows, parents)), focus[rows, parents]
        paths = _Paths(
            torch.cat([paths.tokens, tokens[..., None]], 2),
            torch.cat([paths.focus, focus[..., None]], 2),
            paths.lengths + (generator.word_counts(tokens) if in_words else tokens != END),
        )

        most = limits.most[:, None]
        endless = paths.tokens.shape[2] > 3 * most + 8  # punctuation alone must not go on for ever
        ended = (tokens == END) | (paths.lengths > most) | endless
        for row, path in (ended & scores.isfinite())[:, :width].nonzero().tolist():
            found[int(inputs[row])].append(_hypothesis(paths, row, path, float(scores[row, path])))
        scores = scores.masked_fill(ended, -torch.inf)
        if parents is not None:
            scores, kept = scores.topk(width)
            paths = paths.select((rows, kept))
            state = state.select((rows, parents.gather(1, kept)))

        alive = zip(inputs.tolist(), scores.isfinite().any(1).tolist(), strict=True)
        going = [row for row, (i, live) in enumerate(alive) if live and len(found[i]) < width]
        if len(going) < len(inputs):
            kept = inputs.new_tensor(going)
            inputs, scores, limits = inputs[kept], scores[kept], limits.select(kept)
            encoding, state, paths = encoding.select(kept), state.select(kept), paths.select(kept)
    return [sorted(texts, key=lambda text: (not text.complete, -text.score)) for texts in found]


def _hypothesis(paths: _Paths, row: int, path: int, total: float) -> Hypothesis:
    tokens, focus = paths.tokens[row, path, 1:].tolist(), paths.focus[row, path, 1:].tolist()
    whole = Hypothesis(tokens, focus, total / len(tokens))
    return whole if whole.complete else replace(whole, tokens=tokens[:-1], focus=focus[:-1])
