"""What a search may write next. The bookkeeping is NumPy's: its calls cost less.

A rule changes the next token's distribution in place. It is given the numbers [batch] of the
inputs that are still under way, and their paths' tokens [batch, paths, steps], from START on.
PAD is never written, so it fills the spare places in a list of bans.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from prosefold.lab.layers.distribution import Distribution
from prosefold.recipes.schema import SearchSettings
from prosefold.support.arrays import Array
from prosefold.text.vocabulary import END, PAD, UNKNOWN

Rule = Callable[[Distribution, Array, Array], None]


@dataclass(frozen=True)
class Never:
    ids: Sequence[int]

    def __call__(self, distribution: Distribution, inputs: Array, tokens: Array) -> None:
        distribution.ban(np.full((*tokens.shape[:2], len(self.ids)), self.ids))


@dataclass(frozen=True)
class Only:
    allowed: Array  # [input, vocabulary] 1 or 0

    def __call__(self, distribution: Distribution, inputs: Array, tokens: Array) -> None:
        distribution.keep(self.allowed[inputs, None])


@dataclass(frozen=True)
class NoRepeats:
    """No n-gram of this size is written twice."""

    size: int
    but: Array | None = None  # [vocabulary] the tokens that a word needs to be whole

    def __call__(self, distribution: Distribution, inputs: Array, tokens: Array) -> None:
        if tokens.shape[2] >= self.size:
            distribution.ban(_repeating(tokens, self.size, self.but))


@dataclass(frozen=True)
class FewRepeats:
    penalty: float  # taken from the log-probability of a pair that is written again
    but: Array | None = None

    def __call__(self, distribution: Distribution, inputs: Array, tokens: Array) -> None:
        distribution.damp(_repeating(tokens, 2, self.but), math.exp(-self.penalty))


@dataclass(frozen=True)
class MustHold:
    """A text cannot end until it has these."""

    ids: Array  # [input, any], filled with PAD

    def __call__(self, distribution: Distribution, inputs: Array, tokens: Array) -> None:
        ids = self.ids[inputs, None]
        held = (tokens[..., None] == ids[:, :, None]).any(2) | (ids == PAD)
        distribution.ban(END * ~held.all(2, keepdims=True))


@dataclass(frozen=True)
class NotAfter:
    pairs: Sequence[set[tuple[int, int]]]  # for each input
    ids: Array  # that may not follow one of them

    def __call__(self, distribution: Distribution, inputs: Array, tokens: Array) -> None:
        if tokens.shape[2] > 2:
            rows = zip(inputs.tolist(), tokens[..., -2:].tolist(), strict=True)
            after = [[[(a, b) in self.pairs[number]] for a, b in row] for number, row in rows]
            distribution.ban(np.array(after) * self.ids)


def no_stutter(distribution: Distribution, inputs: Array, tokens: Array) -> None:
    distribution.ban(tokens[..., -1:])


def rules_for(settings: SearchSettings, repeatable: Array | None = None) -> list[Rule]:
    """Those of any text for a reader."""
    rules: list[Rule] = [Never([UNKNOWN])]
    if settings.block_ngrams:
        rules.append(NoRepeats(settings.block_ngrams, repeatable))
    if settings.repeat_penalty:
        rules.append(FewRepeats(settings.repeat_penalty, repeatable))
    return rules


def _repeating(tokens: Array, size: int, but: Array | None) -> Array:
    """The tokens that would complete an n-gram that the path has, and PAD for the rest."""
    count = tokens.shape[2] - size + 1
    completing = tokens[..., size - 1 :]
    for start in range(size - 1):
        opening = tokens[..., count + start, None]
        completing = completing * (tokens[..., start : start + count] == opening)
    return completing if but is None else completing * ~but[completing]
