"""What the generators on words share: one `advance` serves for scoring and for search."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from prosefold.lab.layers.contract import Generator, Scores, shifted
from prosefold.lab.layers.distribution import Distribution
from prosefold.lab.layers.outputs import Output
from prosefold.lab.layers.products import fixed_weights


class Steps(NamedTuple):
    """Its tensors start with [batch, paths, steps]."""

    state: Any  # after the last step
    output: Output
    attention: dict[str, Tensor]  # the first is over the source
    notes: tuple[Tensor, ...] = ()  # for the model's own `losses`


class Decoder(Generator):
    embedding: Tensor  # [vocabulary, any]

    @abstractmethod
    def advance(self, encoding: Any, state: Any, tokens: Tensor) -> Steps:
        """Reads `tokens` [batch, paths, steps]: all the steps in training, one in search."""

    @abstractmethod
    def projection(self) -> tuple[Tensor, Tensor]:
        """The last layer's weight [vocabulary, features] and bias."""

    def losses(self, encoding: Any, steps: Steps, targets: Tensor) -> dict[str, Tensor]:
        """The terms of each of `extra_losses`."""
        return {}

    def inputs_for(self, encoding: Any, targets: Tensor) -> Tensor:
        return shifted(targets)

    def log_probs(self, encoding: Any, output: Output, targets: Tensor) -> Tensor:
        return output.log_probs(*self.projection(), encoding.source, targets)

    def score(self, encoding: Any, targets: Tensor, soft: bool = False) -> Scores:
        state, inputs = self.start(encoding, targets.shape[1]), self.inputs_for(encoding, targets)
        with fixed_weights():
            steps = self.advance(encoding, state, inputs)
        if soft:
            log_probs, words = steps.output.soft_words(*self.projection(), encoding.source, targets)
        else:
            log_probs, words = self.log_probs(encoding, steps.output, targets), None
        return Scores(log_probs, words, self.losses(encoding, steps, targets), steps.attention)

    def step(self, encoding: Any, state: Any, tokens: Tensor) -> tuple[Any, Distribution, Tensor]:
        state, output, attention, _ = self.advance(encoding, state, tokens.unsqueeze(2))
        distribution = output.distribution(*self.projection(), encoding.source)
        return state, distribution, next(iter(attention.values())).squeeze(2)


def unrolled[State](
    step: Callable[..., tuple[State, tuple[Tensor, ...]]], state: State, *inputs: Tensor
) -> tuple[State, list[Tensor]]:
    """Runs `step(state, *one step of inputs)` along axis 2, and stacks what it gives there."""
    results = []
    for row in zip(*(tensor.unbind(2) for tensor in inputs), strict=True):
        state, result = step(state, *row)
        results.append(result)
    if len(results) == 1:
        return state, [tensor.unsqueeze(2) for tensor in results[0]]
    return state, [torch.stack(column, 2) for column in zip(*results, strict=True)]


def for_paths(x: Tensor, paths: int) -> Tensor:
    """[batch, ...] to [batch, paths, ...], without a copy."""
    return x.unsqueeze(1).expand(-1, paths, *x.shape[1:])
