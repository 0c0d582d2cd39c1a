"""Finding the sets of topics that are most like another, by the cosine of their tf-idf."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set

import numpy as np


class Nearest:
    def __init__(self, sets: Sequence[Set[str]]) -> None:
        self.holders: dict[str, list[int]] = defaultdict(list)
        for number, members in enumerate(sets):
            for member in sorted(members):
                self.holders[member].append(number)
        self.squares = {
            m: math.log(1 + len(sets) / len(own)) ** 2 for m, own in self.holders.items()
        }
        self.norms = np.sqrt(self._sums(self.holders, len(sets))).clip(min=1e-9)

    def __call__(self, members: Set[str], count: int) -> list[int]:
        """The numbers of the `count` nearest; ties go to the earlier."""
        likeness = self._sums(sorted(members & self.holders.keys()), len(self.norms)) / self.norms
        return (-likeness).argsort(kind="stable")[:count].tolist()

    def _sums(self, members: Iterable[str], size: int) -> np.ndarray:
        sums = np.zeros(size)
        for member in members:
            sums[self.holders[member]] += self.squares[member]
        return sums
