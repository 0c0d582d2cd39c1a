"""What the trainer needs of an engine."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from prosefold.corpus.example import Example
from prosefold.lab.engines.storage import save_generator
from prosefold.lab.layers.contract import Generator, Network
from prosefold.recipes.schema import SearchSettings
from prosefold.runtime.folder import Config, save_config


class Trainable[N: Network]:
    clear_gain = 0.1  # in the score, before tuning changes a setting; less is noise
    # Quantiles of the references' lengths: training validates with the first, and then tries all.
    least_lengths: tuple[float, ...]

    def __init__(self, config: Config, generator: N) -> None:
        self.config, self.generator = config, generator

    @property
    def search(self) -> SearchSettings:
        return self.config.search

    @property
    def weights(self) -> int:
        return sum(parameter.numel() for parameter in self.generator.parameters())

    def save(self, folder: Path) -> None:
        save_generator(folder, self.config, self.generator)
        save_config(folder, self.config)

    def fit_to(self, examples: Sequence[Example], say: Callable[[str], None]) -> None:
        """Before training: takes limits, such as lengths, from the training examples."""
        lengths = self.target_lengths(examples)
        assert isinstance(self.generator, Generator)
        self.generator.fit_length(float(np.mean(lengths)))
        if (search := self.config.recipe.search).fit_lengths:
            most = min(search.max_tokens, int(1.25 * np.quantile(lengths, 0.99)) + 2)
            least = max(search.min_tokens, int(np.quantile(lengths, self.least_lengths[0])))
            self.change_search(min_tokens=min(least, most), max_tokens=most)

    def target_lengths(self, examples: Sequence[Example]) -> list[int]:
        """In the model's tokens, of a sample of shuffled examples."""
        return [self.generator.codec.length(example.target) for example in examples[:2000]]

    def change_search(self, **changes: object) -> None:
        self.config = self.config.changed(search=self.config.search.changed(**changes))
