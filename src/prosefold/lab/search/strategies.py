"""The ways to choose the next tokens."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from prosefold.lab.layers.distribution import Distribution
from prosefold.recipes.schema import SearchSettings
from prosefold.support.arrays import Array
from prosefold.text.vocabulary import PAD


class Candidates(NamedTuple):
    """Ways to extend the paths, each [batch, candidates]; any past the paths' number are spares."""

    scores: Array
    tokens: Array
    parents: Array | None = None  # counted over the whole batch; None: each path extends itself


class Strategy(Protocol):
    paths: int

    def first_scores(self) -> Array:
        """[paths]; minus infinity leaves a path unused."""
        return np.zeros(self.paths)

    def choose(self, distribution: Distribution, scores: Array, inputs: Array) -> Candidates:
        """`scores` is [batch, paths], and `inputs` [batch] numbers the inputs still under way."""


class Greedy(Strategy):
    """Takes the likeliest token."""

    paths = 1

    def choose(self, distribution: Distribution, scores: Array, inputs: Array) -> Candidates:
        log_probs, tokens = (t.numpy(force=True)[..., 0] for t in distribution.top(1))
        return Candidates(scores + log_probs, tokens)


class Sampling(Strategy):
    """Draws each token. An input has its own seed, so its batch neighbours change nothing.

    A path starts with its row of `prefixes` [batch, paths, any], up to the first PAD.
    """

    def __init__(
        self,
        seeds: Sequence[int],
        paths: int = 1,
        temperature: float = 1,
        prefixes: Array | None = None,
    ) -> None:
        self.paths, self.temperature, self._prefixes = paths, temperature, prefixes
        self._streams = _streams(seeds)

    def choose(self, distribution: Distribution, scores: Array, inputs: Array) -> Candidates:
        draws = [self._streams[n].random((self.paths, 2), np.float32) for n in inputs.tolist()]
        drawn = distribution.sample(np.stack(draws), self.temperature)
        log_probs, tokens = (t.numpy(force=True)[..., 0] for t in drawn)
        if self._prefixes is not None and self._prefixes.shape[2]:
            given, self._prefixes = self._prefixes[inputs, :, 0], self._prefixes[..., 1:]
            log_probs, tokens = log_probs * (given == PAD), np.where(given == PAD, tokens, given)
        return Candidates(scores + log_probs, tokens)


class Beam(Strategy):
    """Keeps the likeliest paths.

    With `noise`, each input's seed draws its first token, which otherwise is nearly always the
    same name, and then jolts its candidates' scores.
    """

    def __init__(self, paths: int, noise: float = 0, seeds: Sequence[int] = ()) -> None:
        self.paths, self.noise = paths, noise
        self._streams = _streams(seeds if noise else ())
        self._opening = Sampling(seeds, paths) if noise else None

    def first_scores(self) -> Array:
        return np.array([0.0] + [-np.inf] * (self.paths - 1))

    def choose(self, distribution: Distribution, scores: Array, inputs: Array) -> Candidates:
        if opening := self._opening:
            self._opening = None
            return opening.choose(distribution, scores, inputs)
        log_probs, tokens = (t.numpy(force=True) for t in distribution.top(self.paths + 1))
        if self.noise:
            jolts = [self._streams[i].gumbel(size=tokens.shape[1:]) for i in inputs.tolist()]
            log_probs = log_probs + self.noise * np.stack(jolts)[..., ::-1]
        totals = (scores[..., None] + log_probs).reshape(len(scores), -1)
        places = (-totals).argsort(1, "stable")[:, : 2 * self.paths]
        places += np.arange(0, totals.size, totals.shape[1])[:, None]
        return Candidates(totals.take(places), tokens.take(places), places // tokens.shape[2])


def strategy_for(settings: SearchSettings, seeds: Sequence[int]) -> Strategy:
    if settings.temperature:
        return Sampling(seeds, settings.candidates, settings.temperature)
    return Beam(settings.beam, settings.noise, seeds) if settings.beam > 1 else Greedy()


def _streams(seeds: Sequence[int]) -> list[np.random.Generator]:
    return [np.random.default_rng(seed % 2**64) for seed in seeds]
