"""What search and the objectives may ask of a generator. They never ask which one they hold.

Shapes: an input has `paths` outputs under way (beams or samples), which share its encoding.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import Tensor, nn

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.codecs.codec import Codec
from prosefold.lab.codecs.item import Item
from prosefold.lab.layers.distribution import Distribution
from prosefold.text.vocabulary import START, UNKNOWN


@dataclass(frozen=True)
class Rows:
    """Tensors whose first axis is the batch."""

    def select(self, inputs: Tensor) -> Self:
        return type(self)(*(value[inputs] for value in vars(self).values()))

    def follow(self, parents: Tensor) -> Self:
        """Each path takes the state of its parent. `parents` [batch * paths] counts all paths."""
        return type(self)(*(of_parents(value, parents) for value in vars(self).values()))


@dataclass(frozen=True)
class Encoding(Rows):
    source: Tensor  # [batch, source] ids
    wanted: Tensor  # [batch] the words asked for, or 0; a model is free to ignore it


@dataclass(frozen=True)
class Scores:
    log_probs: Tensor  # [batch, paths, target], 0 at padding
    soft_words: Tensor | None  # [batch, paths, target, vocabulary] probabilities, if asked for
    losses: dict[str, Tensor]  # named extras, each as the terms to take the mean of
    attention: dict[str, Tensor] = field(default_factory=dict)  # each [batch, paths, target, any]


class Network(nn.Module):
    """What the trainer needs of any network."""

    extra_losses: tuple[str, ...] = ()
    clipped_apart: tuple[str, ...] = ()  # starts of the names of weights with a norm of their own
    counts_as_word: Tensor  # [vocabulary]

    def __init__(self, codec: Codec) -> None:
        super().__init__()
        self.codec, self.size = codec, codec.size
        words = torch.from_numpy(codec.counts_as_word).long()
        self.register_buffer("counts_as_word", words, persistent=False)

    def batch(self, items: Sequence[Item], seeds: Sequence[int] | None = None) -> Batch:
        return Batch.of(items, self.device, seeds)

    def train_with(self, dropout: bool) -> None:
        """Training's other habits, such as `student_share`, hold with or without dropout."""
        self.train()
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.train(dropout)

    def finish_training(self) -> None:
        """Takes whatever form runs fastest, even one that cannot be trained."""

    @property
    def device(self) -> torch.device:
        return self.counts_as_word.device


class Generator(Network, ABC):
    """A network that writes token by token."""

    @abstractmethod
    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> Encoding:
        """Reads the inputs and, as the `teacher`, their targets.

        It draws all the noise that `score` and `step` will share: from each row's seed, if given.
        """

    @abstractmethod
    def score(self, encoding: Any, targets: Tensor, soft: bool = False) -> Scores:
        """All steps at once, by teacher forcing. `targets` is [batch, paths, target].

        `soft` asks for each step's whole distribution too.
        """

    @abstractmethod
    def start(self, encoding: Any, paths: int) -> Rows:
        """The state before the first token, as tensors of [batch, paths, ...]."""

    @abstractmethod
    def step(self, encoding: Any, state: Any, tokens: Tensor) -> tuple[Rows, Distribution, Tensor]:
        """Reads `tokens` [batch, paths].

        Gives the next state, the next token's distribution, and attention [batch, paths, source].
        """

    def fit_length(self, tokens: float) -> None:
        """Before training: hears the mean length of the references."""

    def known(self, ids: Tensor) -> Tensor:
        """Copied words that the vocabulary lacks become UNKNOWN."""
        return ids.masked_fill(ids >= self.size, UNKNOWN)

    def word_counts(self, ids: Tensor) -> Tensor:
        """1 for each id that a reader would count as a word, and 0 for the rest."""
        return self.counts_as_word.take(self.known(ids))


def shifted(targets: Tensor) -> Tensor:
    """What the decoder reads while it predicts `targets`."""
    return nn.functional.pad(targets[..., :-1], (1, 0), value=START)


def of_parents(x: Tensor, parents: Tensor) -> Tensor:
    return x.flatten(0, 1).index_select(0, parents).view_as(x)
