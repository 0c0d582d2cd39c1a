"""The ways to choose the next tokens."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from prosefold.models.distribution import Distribution
from prosefold.recipes.schema import SearchSettings


class Candidates(NamedTuple):
    """Ways to extend the paths, each [batch, candidates]; any past the paths' number are spares."""

    scores: Tensor
    tokens: Tensor
    parents: Tensor | None  # None when each path extends itself


class Strategy(Protocol):
    paths: int

    def first_scores(self) -> Tensor:
        """[paths]; minus infinity leaves a path unused."""

    def choose(self, distribution: Distribution, scores: Tensor, inputs: Tensor) -> Candidates:
        """`scores` is [batch, paths]; `inputs` [batch] numbers the inputs that are still going."""


class Beam:
    """Keeps the likeliest paths."""

    def __init__(self, paths: int) -> None:
        self.paths = paths

    def first_scores(self) -> Tensor:
        return torch.tensor([0.0] + [-torch.inf] * (self.paths - 1))

    def choose(self, distribution: Distribution, scores: Tensor, inputs: Tensor) -> Candidates:
        log_probs, tokens = distribution.top(self.paths + 1)
        best, places = (scores[..., None] + log_probs).flatten(1).topk(2 * self.paths)
        return Candidates(best, tokens.flatten(1).gather(1, places), places // tokens.shape[2])


class Greedy:
    """Takes the likeliest token."""

    paths = 1

    def first_scores(self) -> Tensor:
        return torch.zeros(self.paths)

    def choose(self, distribution: Distribution, scores: Tensor, inputs: Tensor) -> Candidates:
        log_probs, tokens = distribution.top(1)
        return Candidates(scores + log_probs[..., 0], tokens[..., 0], None)


class Sampling(Greedy):
    """Draws each token. An input has its own seed, so its batch neighbours change nothing."""

    def __init__(self, seeds: Sequence[int], paths: int = 1, temperature: float = 1) -> None:
        self.paths, self.temperature = paths, temperature
        self._streams = [np.random.default_rng(seed % 2**64) for seed in seeds]

    def choose(self, distribution: Distribution, scores: Tensor, inputs: Tensor) -> Candidates:
        draws = [self._streams[i].random((self.paths, 2), np.float32) for i in inputs.tolist()]
        noise = torch.from_numpy(np.stack(draws)).to(scores.device)
        log_probs, tokens = distribution.sample(noise, self.temperature)
        return Candidates(scores + log_probs[..., 0], tokens[..., 0], None)


def strategy_for(settings: SearchSettings, seeds: Sequence[int]) -> Strategy:
    if settings.temperature:
        return Sampling(seeds, settings.candidates, settings.temperature)
    return Beam(settings.beam) if settings.beam > 1 else Greedy()
