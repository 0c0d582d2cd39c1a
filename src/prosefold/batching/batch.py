"""One example as ids, and several as padded tensors."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from prosefold.arrays import Array
from prosefold.text.words import Words


@dataclass(frozen=True, slots=True)
class Item:
    """Ids past the vocabulary stand for `extra_words`: the source's own unknown words."""

    source: Array
    target: Array  # ends with END unless it was cut; empty when there is no reference
    extra_words: list[str]
    details: dict[str, Array] = field(default_factory=dict)  # whatever else the model reads
    document: Words | None = None  # kept only when there is no reference, to write prose from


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
    ) -> "Batch":
        source = pad([item.source for item in items]).to(device)
        target = pad([item.target for item in items]).to(device)
        details = {
            name: pad([item.details[name] for item in items]).to(device)
            for name in items[0].details
        }
        return cls(items, source, target, details, seeds)


def pad(rows: Sequence[Array | Sequence[int]], multiple: int = 4) -> Tensor:
    """Stacks rows of integers, filled with zeros. Few distinct lengths mean few kernels."""
    longest = max(1, *map(len, rows))
    length = -(-longest // multiple) * multiple
    padded = np.zeros((len(rows), length, *np.shape(rows[0])[1:]), np.int64)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return torch.from_numpy(padded)
