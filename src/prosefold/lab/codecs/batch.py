"""Several examples as padded tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from prosefold.lab.codecs.item import Item
from prosefold.support.arrays import Array


@dataclass(frozen=True)
class Batch:
    items: Sequence[Item]
    source: Tensor  # [batch, source]
    target: Tensor  # [batch, target]
    details: dict[str, Tensor]
    seeds: Sequence[int] | None = None  # in training: each row's own, for its noise

    @classmethod
    def of(
        cls, items: Sequence[Item], device: torch.device, seeds: Sequence[int] | None = None
    ) -> Batch:
        source = pad([item.source for item in items]).to(device)
        target = pad([item.target for item in items]).to(device)
        details = {
            name: pad([item.details[name] for item in items]).to(device)
            for name in items[0].details
        }
        return cls(items, source, target, details, seeds)


def pad(rows: Sequence[Array | Sequence[int]]) -> Tensor:
    """Stacks rows of integers, filled with zeros. Few distinct lengths mean few kernels."""
    longest = max(1, *map(len, rows))
    length = longest + -longest % (4 if longest < 128 else 16)
    padded = np.zeros((len(rows), length, *np.shape(rows[0])[1:]), np.int64)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return torch.from_numpy(padded)
