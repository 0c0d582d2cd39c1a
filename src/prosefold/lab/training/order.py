"""The order in which training meets its examples."""

from collections.abc import Sequence

import numpy as np

from prosefold.lab import parallel
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.item import Item
from prosefold.lab.layers.contract import Network
from prosefold.lab.training.shards import SHARD, Shards
from prosefold.support.arrays import Array

_POOL = 8  # batches whose examples are sorted by length together, to spare padding


class TrainingSet:
    """Any step's batch follows from its seed and number alone, so a run can resume anywhere.

    The corpus was shuffled once. A pass takes its shards in a random order, and shuffles each.
    """

    def __init__(self, items: Shards, network: Network) -> None:
        self.items, self.examples, self.network = items, items.examples, network
        self._order: tuple[tuple[int, ...], Array] | None = None
        self._pool: tuple[tuple[int, ...], list[Item]] | None = None

    def steps_per_epoch(self, size: int) -> int:
        return -(-len(self.examples) // (size * parallel.count()))

    def batch(self, step: int, size: int, seed: Sequence[int]) -> Batch:
        """This process's `size` rows, of what one process would take with all of theirs."""
        epoch, number = divmod(step, self.steps_per_epoch(size))
        pool, place = divmod(number, _POOL)
        size *= parallel.count()
        items = self._sorted_pool((*seed, epoch), pool, size)
        parts = np.random.default_rng([*seed, epoch, pool]).permutation(-(-len(items) // size))
        items = items[parts[place] * size :][:size]
        seeds = np.random.default_rng([*seed, step]).integers(1 << 62, size=len(items)).tolist()
        own = slice(parallel.rank() % len(items), None, parallel.count())
        return self.network.batch(items[own], seeds[own])

    def _sorted_pool(self, seed: tuple[int, ...], pool: int, size: int) -> list[Item]:
        if self._pool is None or self._pool[0] != (*seed, pool, size):
            members = self._shuffled(seed)[pool * _POOL * size :][: _POOL * size]
            items = [self.items[index] for index in members.tolist()]
            items.sort(key=lambda item: len(item.source) + 4 * len(item.target))
            self._pool = (*seed, pool, size), items
        return self._pool[1]

    def _shuffled(self, seed: tuple[int, ...]) -> Array:
        if self._order is None or self._order[0] != seed:
            chance, count = np.random.default_rng(seed), len(self.examples)
            starts = chance.permutation(np.arange(0, count, SHARD)).tolist()
            shards = [start + chance.permutation(min(SHARD, count - start)) for start in starts]
            self._order = seed, np.concatenate(shards)
        return self._order[1]
