"""What the trainer needs of any model that users hold."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from prosefold.corpus.example import Example
from prosefold.errors import UserError
from prosefold.models.contract import Generator
from prosefold.models.folder import Config, save_model
from prosefold.recipes.schema import SearchSettings
from prosefold.text.words import split_words

_CLEAR_GAIN = 0.1  # in the score; less is noise
MOST_WORDS = 1000  # that a user may ask for


class Model(ABC):
    # Quantiles of the references' lengths: training validates with the first, and then tries all.
    least_lengths: tuple[float, ...]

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

    def tune(
        self, examples: Sequence[Example], best: dict[str, float], has_time: Callable[[], bool]
    ) -> dict[str, float]:
        """After training: keeps the search settings that validate best, and gives their figures.

        `best` are the figures under the present settings. A trial starts only if it `has_time`.
        """
        search, choices = self.config.search, []
        if search.opening_bonus:
            choices.append(("opening_bonus", 0))
        if search.fit_lengths:
            lengths = np.quantile(target_lengths(examples), self.least_lengths[1:])
            lengths = lengths.clip(self.config.recipe.search.min_tokens, search.max_tokens)
            others = set(lengths.astype(int).tolist()) - {search.min_tokens}
            choices += [("min_tokens", least) for least in sorted(others)]
        for name, value in choices:
            if not has_time():
                break
            before = self.config
            self._change_search(**{name: value})
            figures = self.validate(examples)
            if figures["score"] > best["score"] + _CLEAR_GAIN:
                best = figures
            else:
                self.config = before
        return best

    def _search(self, beam: int | None, temperature: float | None) -> SearchSettings:
        """The model's settings, with the user's choices. To ask for a beam is not to sample."""
        if beam is not None and temperature is None:
            temperature = 0
        return self.config.search.changed(beam=beam, temperature=temperature)

    def _fit_lengths(self, lengths: Sequence[int]) -> None:
        """Sets the search's limits from the references' `lengths`."""
        if (search := self.config.recipe.search).fit_lengths:
            most = min(search.max_tokens, int(1.25 * np.quantile(lengths, 0.99)) + 2)
            least = max(search.min_tokens, int(np.quantile(lengths, self.least_lengths[0])))
            self._change_search(min_tokens=min(least, most), max_tokens=most)

    def _change_search(self, **changes: object) -> None:
        self.config = self.config.changed(search=self.config.search.changed(**changes))


def check_words(words: int | None) -> None:
    if words is not None and not 1 <= words <= MOST_WORDS:
        raise UserError(f"words must be from 1 to {MOST_WORDS}, not {words}")


def target_lengths(examples: Sequence[Example]) -> list[int]:
    """In tokens, of a sample of shuffled examples."""
    return [len(split_words(example.target)) for example in examples[:2000]]
