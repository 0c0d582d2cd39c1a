"""How long the texts of a search may be."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from prosefold.lab.layers.contract import Encoding
from prosefold.support.arrays import Array


@dataclass(frozen=True)
class Lengths:
    """Each bound is one number, or one for each input."""

    least: Array | int  # a text may not end sooner
    most: Array | int  # a text is cut rather than grow longer
    in_words: bool = False  # or else they count tokens
    aim: Array | int = 0  # the words to tell a model to write; 0 tells it nothing

    @classmethod
    def of_words(cls, words: int, available: Array | None = None) -> Lengths:
        """At most `words`, and close to it, unless an input has fewer `available` to draw on."""
        aim = max(1, round(0.9 * words))
        if available is None:
            return cls(max(1, aim * 3 // 4), words, True, aim)
        aims = available.clip(1, aim)
        return cls(np.maximum(1, aims * 3 // 4), words, True, aims)

    def told(self, encoding: Encoding) -> Encoding:
        aim = torch.as_tensor(self.aim).to(encoding.wanted)
        return replace(encoding, wanted=aim.expand_as(encoding.wanted))

    def too_long(self, inputs: Array, lengths: Array, steps: int) -> Array:
        """Which paths [batch, paths] must be cut. Punctuation alone must not go on for ever."""
        if self.in_words:
            lengths = np.maximum(lengths, (steps - 5) // 3)
        return lengths > _of(self.most, inputs)

    def too_short(self, inputs: Array, lengths: Array) -> Array:
        return lengths < _of(self.least, inputs)


def _of(bound: Array | int, inputs: Array) -> Array | int:
    return bound[inputs, None] if isinstance(bound, np.ndarray) else bound
