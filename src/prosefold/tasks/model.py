"""What the trainer needs of any model that users hold."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from prosefold.corpus.example import Example
from prosefold.models.contract import Generator
from prosefold.models.folder import Config, save_model


class Model(ABC):
    def __init__(self, config: Config, generator: Generator | None) -> None:
        self.config, self.generator = config, generator

    @property
    def weights(self) -> int:
        parameters = self.generator.parameters() if self.generator else ()
        return sum(parameter.numel() for parameter in parameters)

    def save(self, folder: str | Path) -> None:
        save_model(Path(folder), self.config, self.generator)

    @abstractmethod
    def stream(self, texts: Iterable[str], /) -> Iterator[object]:
        """One result for each input, in order; `str(result)` is its text."""

    @abstractmethod
    def fit_to(self, examples: Sequence[Example]) -> None:
        """Before training: takes limits, such as lengths, from the training examples."""

    @abstractmethod
    def validate(self, examples: Sequence[Example]) -> dict[str, float]:
        """Figures for the log. The higher `score` is, the better the model."""

    @abstractmethod
    def tune(self, examples: Sequence[Example]) -> dict[str, float]:
        """After training: keeps the search settings that validate best, and gives their figures."""

    def _change_search(self, **changes: object) -> None:
        self.config = self.config.changed(search=self.config.search.changed(**changes))
