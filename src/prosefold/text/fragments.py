"""Finding the runs of words that a summary shares with its article."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple


class Fragment(NamedTuple):
    """`length` summary words from `start`; `source` is the first one's place in the article."""

    start: int
    length: int
    source: int | None


class FragmentFinder:
    def __init__(self, article: Sequence[str], window: Iterable[int] | None = None) -> None:
        """Runs start only at the positions in `window`, if it is given."""
        self.article = article
        self.places: dict[str, list[int]] = defaultdict(list)
        for index in range(len(article)) if window is None else window:
            self.places[article[index]].append(index)

    def cover(self, keys: Sequence[str], near: Sequence[int] | None = None) -> Iterator[Fragment]:
        """Covers `keys` from the left with the longest runs that the article has.

        Among equally long runs, the one nearest to `near[start]` wins, or without `near` the one
        nearest to the previous run. A word that the article lacks is a fragment with no source.
        """
        start = previous = 0
        while start < len(keys):
            places, length = self.places.get(keys[start], []), 1
            while start + length < len(keys):
                wanted = [keys[start + length]]
                longer = [p for p in places if self.article[p + length : p + length + 1] == wanted]
                if not longer:
                    break
                places, length = longer, length + 1
            goal = near[start] if near else previous
            source = min((abs(p - goal), p) for p in places)[1] if places else None
            yield Fragment(start, length, source)
            start += length
            previous = previous if source is None else source + length
