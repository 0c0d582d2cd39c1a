"""The order in which training meets its examples."""

from collections.abc import Sequence

import numpy as np
import torch

from prosefold.arrays import Array
from prosefold.batching.batch import Batch, Item
from prosefold.batching.codec import Codec
from prosefold.corpus.example import Example

_POOL = 8  # batches whose examples are sorted by length together, to spare padding


class TrainingSet:
    """Any step's batch follows from its seed and number alone, so a run can resume anywhere."""

    def __init__(self, examples: Sequence[Example], codec: Codec, device: torch.device) -> None:
        self.examples, self.codec, self.device = examples, codec, device
        self._items: dict[int, Item] = {}  # encoded when first met, so training starts at once
        self._order: tuple[tuple[int, ...], Array] | None = None

    def steps_per_epoch(self, size: int) -> int:
        return -(-len(self.examples) // size)

    def batch(self, step: int, size: int, seed: Sequence[int]) -> Batch:
        epoch, number = divmod(step, self.steps_per_epoch(size))
        pool, place = divmod(number, _POOL)
        members = self._shuffled((*seed, epoch))[pool * _POOL * size : (pool + 1) * _POOL * size]
        items = [self._item(index) for index in members.tolist()]
        items.sort(key=lambda item: len(item.source) + 4 * len(item.target))
        parts = np.random.default_rng([*seed, epoch, pool]).permutation(-(-len(items) // size))
        return Batch.of(items[parts[place] * size :][:size], self.device)

    def _shuffled(self, seed: tuple[int, ...]) -> Array:
        if self._order is None or self._order[0] != seed:
            self._order = seed, np.random.default_rng(seed).permutation(len(self.examples))
        return self._order[1]

    def _item(self, index: int) -> Item:
        if index not in self._items:
            self._items[index] = self.codec.encode(self.examples[index])
        return self._items[index]
