"""The one decoding loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from prosefold.lab.layers.contract import Encoding, Generator
from prosefold.lab.layers.products import fixed_weights
from prosefold.lab.search.lengths import Lengths
from prosefold.lab.search.rules import Rule
from prosefold.lab.search.strategies import Strategy
from prosefold.support.arrays import Array
from prosefold.support.stopping import stop_if_asked
from prosefold.text.vocabulary import END, PAD, START

# Finished inputs stay in the batch until it can shrink to one of these sizes. Shrinking copies the
# encoding, and each new shape needs kernels of its own.
_SIZES = np.array(sorted(factor << power for factor in (2, 3) for power in range(20)))
_FLOOR = 1e-30  # the end mark keeps this much, so that a path always has a way to stop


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
@fixed_weights()
def search(
    generator: Generator,
    encoding: Encoding,
    strategy: Strategy,
    bounds: Lengths,
    rules: Sequence[Rule] = (),
) -> list[list[Hypothesis]]:
    """Each input's finished texts, best first, and complete ones before any that were cut."""
    width, batch, device = strategy.paths, len(encoding.source), generator.device
    inputs, state = np.arange(batch), generator.start(encoding, width)
    scores = np.tile(strategy.first_scores(), (batch, 1))
    last, lengths = np.full((batch, width), START), np.zeros((batch, width), np.int64)
    history = np.stack([last, lengths], 2)[..., None]  # [batch, paths, tokens and focus, steps]
    found: list[list[Hypothesis]] = [[] for _ in range(batch)]

    while True:
        stop_if_asked()
        read = torch.from_numpy(last).to(device)
        state, distribution, attention = generator.step(encoding, state, read)
        for rule in rules:
            rule(distribution, inputs, history[:, :, 0])
        early = bounds.too_short(inputs, lengths)[..., None]
        distribution.ban(np.where(early, (PAD, START, END), (PAD, START, PAD)))
        distribution.at_least(END, _FLOOR)
        scores, tokens, parents = strategy.choose(distribution, scores, inputs)
        focus = attention.argmax(2).numpy(force=True)
        if parents is not None:
            lengths, focus = lengths.take(parents), focus.take(parents)
        ends = tokens == END
        lengths = lengths + (generator.codec.word_counts(tokens) if bounds.in_words else ~ends)
        ended = ends | bounds.too_long(inputs, lengths, history.shape[3])

        past = history.reshape(-1, *history.shape[2:])
        if any_ended := np.count_nonzero(ended):
            for row, path in np.argwhere((ended & (scores > -np.inf))[:, :width]).tolist():
                before = past[row * width + path if parents is None else parents[row, path], :, 1:]
                step = tokens[row, path], focus[row, path], scores[row, path]
                found[inputs[row]].append(_hypothesis(before, *step, path))
            scores[ended] = -np.inf
            scores[[len(found[number]) >= width for number in inputs.tolist()]] = -np.inf
        if parents is not None:  # spares take the places of those that ended
            kept: Any = np.s_[:, :width]
            if any_ended:
                kept = np.arange(len(ended))[:, None], ended.argsort(1, "stable")[:, :width]
            scores, tokens, focus, lengths = scores[kept], tokens[kept], focus[kept], lengths[kept]
            history = past.take(parents[kept], 0)
            state = state.follow(torch.from_numpy(parents[kept].ravel()).to(device))
        last = tokens * (scores > -np.inf)  # a path that is out may hold any id
        history = np.concatenate([history, history[..., :1]], 3)
        history[:, :, 0, -1], history[:, :, 1, -1] = last, focus

        if any_ended:
            if (over := scores.max(1) == -np.inf).all():
                return [sorted(row, key=lambda t: (not t.complete, -t.score)) for row in found]
            going = len(over) - over.sum()
            if (size := _SIZES[_SIZES.searchsorted(going)] if going > 1 else 1) < len(over):
                keep = over.argsort(kind="stable")[:size]
                inputs, scores, lengths = inputs[keep], scores[keep], lengths[keep]
                history, last, rows = history[keep], last[keep], torch.from_numpy(keep).to(device)
                encoding, state = encoding.select(rows), state.select(rows)


def _hypothesis(past: Array, token: int, focus: int, total: float, path: int) -> Hypothesis:
    """A last token other than END has passed the limit, and is left out."""
    tokens, places = past.tolist()
    mean = float(total) / (len(tokens) + 1)
    if token == END:
        return Hypothesis([*tokens, END], [*places, int(focus)], mean, path)
    return Hypothesis(tokens, places, mean, path)
