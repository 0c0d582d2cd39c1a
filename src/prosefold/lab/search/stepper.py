"""The part of a search that runs on the generator's device."""

from typing import NamedTuple

import torch
from torch import Tensor

from prosefold.lab.layers.contract import Encoding, Generator, Rows
from prosefold.lab.search.constraints import Limits
from prosefold.lab.search.replay import Replay
from prosefold.lab.search.strategies import Strategy
from prosefold.support.arrays import Array

_MOST_REPLAYED = 16  # paths; with more, a CPU is bound by arithmetic and by its cache


class Orders(NamedTuple):
    """All that changes from step to step. An array that does not apply is empty."""

    parents: Array  # [batch, paths] whose state each path takes, counted over the whole batch
    tokens: Array  # [batch, paths] to read
    banned: Array  # [batch, paths, any]
    damped: Array  # [batch, paths, any]
    draws: Array  # [batch, paths, 2] to sample with


class Stepper:
    """Holds the state. Small steps are replayed while their shapes stay the same."""

    def __init__(
        self, generator: Generator, encoding: Encoding, strategy: Strategy, limits: Limits
    ) -> None:
        self.generator, self.encoding, self.strategy = generator, encoding, strategy
        self.limits, self.state = limits, generator.start(encoding, strategy.paths)
        self._is_first = True
        self._shapes: list[tuple[int, ...]] = []  # of the orders that can be replayed

    def __call__(self, orders: Orders) -> list[Array]:
        """Each path's proposals, as log-probabilities and ids [batch, paths, any], and the source
        position that it attends to most [batch, paths]. The next step may overwrite them.
        """
        if [array.shape for array in orders] == self._shapes:
            for recorded, array in zip(self._orders, orders, strict=True):
                recorded[...] = array
            self._replay()
        elif self._repays_recording(orders):
            self._record(orders)
        else:
            self.state, found = self._step(self.state, *map(torch.from_numpy, orders))
            self._found, self._is_first = [tensor.numpy() for tensor in found], False
        return self._found

    def keep(self, inputs: Array) -> None:
        """Drops the other inputs from the batch."""
        rows = torch.from_numpy(inputs).to(self.generator.device)
        self.encoding, self.state = self.encoding.select(rows), self.state.select(rows)
        self.limits, self._shapes = self.limits.select(inputs), []

    def _step(self, state: Rows, *orders: Tensor) -> tuple[Rows, list[Tensor]]:
        device = self.generator.device
        parents, tokens, banned, damped, draws = (tensor.to(device) for tensor in orders)
        if parents.numel():
            state = state.follow(parents.flatten())
        state, distribution, attention = self.generator.step(self.encoding, state, tokens)
        self.limits.apply(distribution, banned, damped)
        found = *self.strategy.propose(distribution, draws), attention.argmax(2)
        return state, [tensor.cpu() for tensor in found]

    def _repays_recording(self, orders: Orders) -> bool:
        """The first step fills caches. A replay would not follow autocast."""
        device = self.generator.device.type
        small = device != "cpu" or orders.tokens.size <= _MOST_REPLAYED
        possible = self.generator.steps_alike and not torch.is_autocast_enabled(device)
        return small and possible and not self._is_first

    def _record(self, orders: Orders) -> None:
        self._orders, self._shapes = [a.copy() for a in orders], [a.shape for a in orders]
        given, self.state = list(map(torch.from_numpy, self._orders)), self.state.copy()
        with Replay() as self._replay:
            state, found = self._step(self.state, *given)
            self.state.take_on(state)
        self._found = [tensor.numpy() for tensor in found]
