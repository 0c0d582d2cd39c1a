"""What the trainer needs of a model."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from prosefold.corpus.example import Example
from prosefold.models.contract import Generator
from prosefold.models.folder import Config, save_model
from prosefold.recipes.schema import SearchSettings
from prosefold.tasks.model import Model

_CLEAR_GAIN = 0.1  # in the score; less is noise


class Trainable(Model):
    # Quantiles of the references' lengths: training validates with the first, and then tries all.
    least_lengths: tuple[float, ...]

    def __init__(self, config: Config, generator: Generator) -> None:
        self.config, self.generator = config, generator

    @property
    def search(self) -> SearchSettings:  # type: ignore[override]
        return self.config.search

    @property
    def weights(self) -> int:
        return sum(parameter.numel() for parameter in self.generator.parameters())

    def save(self, folder: str | Path) -> None:
        save_model(Path(folder), self.config, self.generator)

    def fit_to(self, examples: Sequence[Example]) -> None:
        """Before training: takes limits, such as lengths, from the training examples."""
        lengths = self._target_lengths(examples)
        self.generator.fit_length(float(np.mean(lengths)))
        if (search := self.config.recipe.search).fit_lengths:
            most = min(search.max_tokens, int(1.25 * np.quantile(lengths, 0.99)) + 2)
            least = max(search.min_tokens, int(np.quantile(lengths, self.least_lengths[0])))
            self._change_search(min_tokens=min(least, most), max_tokens=most)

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
            lengths = np.quantile(self._target_lengths(examples), self.least_lengths[1:])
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

    def _target_lengths(self, examples: Sequence[Example]) -> list[int]:
        """In the model's tokens, of a sample of shuffled examples."""
        return [self.generator.codec.length(example.target) for example in examples[:2000]]

    def _change_search(self, **changes: object) -> None:
        self.config = self.config.changed(search=self.config.search.changed(**changes))
