"""What any model that users hold can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, ClassVar

from prosefold.recipes.model_settings import Task
from prosefold.recipes.schema import SearchSettings


class Model(ABC):
    task: ClassVar[Task]
    search: SearchSettings  # what it does unless it is told otherwise

    @property
    @abstractmethod
    def weights(self) -> int: ...

    @abstractmethod
    def stream(self, texts: Iterable[str], /, **options: Any) -> Iterator[Any]:
        """One result for each input, in order; `str(result)` is its text."""

    def stream_share(self, texts: Iterable[str], share: slice, /, **options: Any) -> Iterator[Any]:
        """Every so many of the results of `stream`, for one of several processes."""
        return self.stream(islice(texts, share.start, None, share.step), **options)

    def _search(self, beam: int | None, temperature: float | None) -> SearchSettings:
        """The model's settings, with the user's choices. To ask for a beam is not to sample."""
        if beam is None and temperature is None:
            return self.search
        return self.search.changed(beam=beam, temperature=temperature or 0, noise=0)
