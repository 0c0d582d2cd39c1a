"""Finding the sets that are most like another, by Jaccard similarity."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np


class Nearest:
    def __init__(self, sets: Iterable[Iterable[str]]) -> None:
        holders: dict[str, list[int]] = defaultdict(list)
        sizes = []
        for number, members in enumerate(map(set, sets)):
            sizes.append(len(members))
            for member in members:
                holders[member].append(number)
        self.sizes = np.array(sizes)
        self.holders = {member: np.array(numbers) for member, numbers in holders.items()}

    def __call__(self, members: Iterable[str], count: int) -> list[int]:
        """The numbers of the `count` nearest; ties go to the earlier."""
        own, shared = set(members), np.zeros(len(self.sizes))
        for member in own & self.holders.keys():
            shared[self.holders[member]] += 1
        likeness = shared / (self.sizes + len(own) - shared).clip(min=1)
        return (-likeness).argsort(kind="stable")[:count].tolist()
