"""What a search may write, and for how long."""

from dataclasses import dataclass

import torch
from torch import Tensor

from prosefold.models.contract import Encoding, Generator, Rows
from prosefold.models.distribution import Distribution
from prosefold.text.vocabulary import END, PAD

_FLOOR = 1e-30  # the end mark keeps this much, so that a path always has a way to stop


@dataclass(frozen=True)
class Limits(Rows):
    least: Tensor  # [batch] the end mark is banned until a text is this long
    most: Tensor  # [batch] a text is cut rather than grow longer
    allowed: Tensor  # [batch, vocabulary] 1 or 0
    required: Tensor  # [batch, any] ids that a text must hold before it ends, or PAD

    @classmethod
    def of(
        cls,
        generator: Generator,
        encoding: Encoding,
        least: Tensor | int,
        most: Tensor | int,
        grounded: bool = False,
    ) -> "Limits":
        """Bans special tokens and, if `grounded`, names and numbers that the source lacks."""
        source = encoding.source
        allowed = torch.ones(len(source), generator.size, device=source.device)
        if grounded:
            allowed *= ~generator.is_name_or_number
            allowed.scatter_(1, generator.known(source), 1.0)
        allowed[:, :END] = 0
        zeros = torch.zeros_like(encoding.wanted)
        return cls(zeros + least, zeros + most, allowed, source[:, :0])

    def apply(
        self, distribution: Distribution, tokens: Tensor, lengths: Tensor, ngram: int
    ) -> None:
        """Bans what may not follow `tokens` [batch, paths, steps], of `lengths` [batch, paths]."""
        distribution.keep(self.allowed)
        if 0 < ngram <= tokens.shape[2]:
            distribution.ban(_repeats(tokens, ngram))
        required = self.required[:, None]
        held = (tokens[..., None] == required[:, :, None]).any(2) | (required == PAD)
        end = distribution.probs[..., END]
        end.copy_((end * ((lengths >= self.least[:, None]) & held.all(2))).clamp(min=_FLOOR))


def _repeats(tokens: Tensor, ngram: int) -> Tensor:
    """The tokens that would complete an n-gram that the path already has, and PAD for the rest."""
    earlier = tokens.unfold(2, ngram, 1)
    opening = tokens[:, :, None, tokens.shape[2] - ngram + 1 :]
    return earlier[..., -1].masked_fill((earlier[..., :-1] != opening).any(3), PAD)
