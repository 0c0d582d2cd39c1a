"""What users hold, and the engine inside it that makes the text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Protocol

from prosefold.recipes.model_settings import Task
from prosefold.recipes.schema import SearchSettings


class Engine(Protocol):
    @property
    def search(self) -> SearchSettings:
        """What it does unless it is told otherwise."""

    @property
    def weights(self) -> int: ...

    def save(self, folder: Path) -> None: ...


class Model[E: Engine](ABC):
    task: ClassVar[Task]

    def __init__(self, engine: E) -> None:
        self.engine = engine

    @property
    def weights(self) -> int:
        return self.engine.weights

    def save(self, folder: str | Path) -> None:
        self.engine.save(Path(folder))

    @abstractmethod
    def stream(self, texts: Iterable[Any], /, **options: Any) -> Iterator[Any]:
        """One result for each input, in order; `str(result)` is its text."""

    def stream_share(self, texts: Iterable[Any], share: slice, /, **options: Any) -> Iterator[Any]:
        """Every so many of the results of `stream`, for one of several processes."""
        return self.stream(islice(texts, share.start, None, share.step), **options)

    def _search(self, beam: int | None, temperature: float | None) -> SearchSettings:
        """The engine's settings, with the user's choices. To ask for a beam is not to sample."""
        if beam is None and temperature is None:
            return self.engine.search
        return self.engine.search.changed(beam=beam, temperature=temperature or 0, noise=0)
