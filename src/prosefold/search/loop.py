"""The one decoding loop."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from prosefold.arrays import Array
from prosefold.models.contract import Encoding, Generator
from prosefold.search.constraints import Limits
from prosefold.search.strategies import Strategy
from prosefold.text.vocabulary import END, START

# Finished inputs stay in the batch until it can shrink to one of these sizes. Shrinking copies the
# encoding, and each new shape needs kernels of its own.
_SIZES = np.array(sorted(factor << power for factor in (2, 3) for power in range(20)))


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # ends with END unless it was cut at the limit
    focus: list[int]  # for each token, the source position that had the most attention
    score: float  # the mean log-probability
    path: int  # the one that it ended on

    @property
    def complete(self) -> bool:
        return self.tokens[-1:] == [END]


@torch.no_grad()
def search(
    generator: Generator, encoding: Encoding, strategy: Strategy, limits: Limits
) -> list[list[Hypothesis]]:
    """Each input's finished texts, best first, and complete ones before any that were cut."""
    width, batch, device = strategy.paths, len(encoding.source), generator.device

    def on_device(array: Array) -> Tensor:
        return torch.from_numpy(array).to(device)

    inputs, state = np.arange(batch), generator.start(encoding, width)
    scores = np.tile(strategy.first_scores(), (batch, 1))
    lengths, last = np.zeros((batch, width), np.int64), np.full((batch, width), START)
    history = np.stack([last, lengths], 2)[..., None]  # [batch, paths, tokens and focus, steps]
    found: list[list[Hypothesis]] = [[] for _ in range(batch)]
    rows = inputs[:, None]

    while True:
        state, distribution, attention = generator.step(encoding, state, on_device(last))
        limits.apply(distribution, history[:, :, 0], lengths)
        scores, tokens, parents = strategy.choose(distribution, scores, inputs)
        focus = attention.max(2).indices.numpy(force=True)
        if parents is not None:
            lengths, focus = lengths[rows, parents], focus[rows, parents]
        ends = tokens == END
        lengths = lengths + (generator.codec.word_counts(tokens) if limits.in_words else ~ends)
        most = limits.most[:, None]
        # Punctuation alone must not go on for ever.
        ended = ends | (lengths > most) | (history.shape[3] > 3 * most + 7)

        any_ended = ended.any()
        if any_ended:
            for row, path in np.argwhere((ended & (scores > -np.inf))[:, :width]).tolist():
                past = history[row, path if parents is None else parents[row, path], :, 1:]
                step = tokens[row, path], focus[row, path], scores[row, path]
                found[inputs[row]].append(_hypothesis(past, *step, path))
            scores[ended] = -np.inf
            scores[[len(found[number]) >= width for number in inputs.tolist()]] = -np.inf
        if parents is not None:
            kept = (rows, ended.argsort(1, "stable")[:, :width]) if any_ended else np.s_[:, :width]
            scores, tokens, focus, lengths = scores[kept], tokens[kept], focus[kept], lengths[kept]
            history = history[rows, parents[kept]]
            state = state.follow(on_device((rows * width + parents[kept]).ravel()))
        last = tokens * (scores > -np.inf)  # a path that is out may hold any id
        newest = np.stack([last, focus], 2)
        history = np.concatenate([history, newest[..., None]], 3)

        if any_ended:
            over = scores.max(1) == -np.inf
            if over.all():
                return [sorted(row, key=lambda t: (not t.complete, -t.score)) for row in found]
            going = len(over) - over.sum()
            if (size := _SIZES[_SIZES.searchsorted(going)] if going > 1 else 1) < len(over):
                keep = over.argsort(kind="stable")[:size]
                inputs, scores, lengths = inputs[keep], scores[keep], lengths[keep]
                history, last, rows, limits = (
                    history[keep],
                    last[keep],
                    rows[:size],
                    limits.select(keep),
                )
                encoding, state = encoding.select(on_device(keep)), state.select(on_device(keep))


def _hypothesis(past: Array, token: int, focus: int, total: float, path: int) -> Hypothesis:
    """A last token other than END has passed the limit, and is left out."""
    tokens, places = past.tolist()
    mean = float(total) / (len(tokens) + 1)
    if token == END:
        return Hypothesis([*tokens, END], [*places, int(focus)], mean, path)
    return Hypothesis(tokens, places, mean, path)
