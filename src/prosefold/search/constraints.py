"""What a search may write, and for how long."""

from dataclasses import dataclass

import torch
from torch import Tensor

from prosefold.models.contract import Encoding, Generator, Rows
from prosefold.models.distribution import Distribution
from prosefold.text.vocabulary import END, PAD

_GLUE = 300  # the commonest words, such as "after" and "which", before which a phrase can end
_FLOOR = 1e-30  # the end mark keeps this much, so that a path always has a way to stop


@dataclass(frozen=True)
class Limits(Rows):
    least: Tensor  # [batch] the end mark is banned until a text is this long
    most: Tensor  # [batch] a text is cut rather than grow longer
    allowed: Tensor  # [batch, vocabulary] 1 or 0
    required: Tensor  # [batch, any] ids that a text must hold before it ends, or PAD
    unfinished: Tensor  # [batch, any, 2] pairs of ids that no full stop may follow
    stops: Tensor  # [batch, any] the ids of full stops

    @classmethod
    def of(
        cls,
        generator: Generator,
        encoding: Encoding,
        least: Tensor | int,
        most: Tensor | int,
        grounded: bool = False,
    ) -> "Limits":
        """Bans special tokens. If `grounded`, also bans names and numbers that the source lacks,
        and a full stop that would cut a copied phrase short, as in "paid by an energy [fund]."
        """
        source = encoding.source
        allowed = torch.ones(len(source), generator.size, device=source.device)
        unfinished = source.new_zeros(len(source), 0, 2)
        if grounded:
            allowed *= ~generator.is_name_or_number
            allowed.scatter_(1, generator.known(source), 1.0)
            unfinished = _unfinished_pairs(generator, source)
        allowed[:, :END] = 0
        ids = generator.codec.vocabulary.ids
        stops = source.new_tensor([ids.get(stop, PAD) for stop in ".。"]).expand(len(source), -1)
        zeros = torch.zeros_like(encoding.wanted)
        return cls(zeros + least, zeros + most, allowed, source[:, :0], unfinished, stops)

    def apply(
        self, distribution: Distribution, tokens: Tensor, lengths: Tensor, ngram: int
    ) -> None:
        """Bans what may not follow `tokens` [batch, paths, steps], of `lengths` [batch, paths]."""
        distribution.keep(self.allowed)
        if 0 < ngram <= tokens.shape[2]:
            distribution.ban(_repeats(tokens, ngram))
        if self.unfinished.shape[1] and tokens.shape[2] > 2:
            inside = (self.unfinished[:, None] == tokens[:, :, None, -2:]).all(3).any(2)
            distribution.ban(self.stops[:, None] * inside[..., None])
        if self.required.shape[1]:  # a word that has just been copied tends to be copied again
            distribution.ban(tokens[..., -1:])
        required = self.required[:, None]
        held = (tokens[..., None] == required[:, :, None]).any(2) | (required == PAD)
        end = distribution.probs[..., END]
        end.copy_((end * ((lengths >= self.least[:, None]) & held.all(2))).clamp(min=_FLOOR))


def _unfinished_pairs(generator: Generator, source: Tensor) -> Tensor:
    """The source's pairs of words that a content word always follows, and PAD for the others."""
    triples = torch.nn.functional.pad(source, (0, 2)).unfold(1, 3, 1)
    goes_on = generator.word_counts(triples[..., 1:]).all(2) & (triples[..., 2] > _GLUE)
    codes = triples[..., 0] * (generator.size + source.shape[1]) + triples[..., 1]
    can_end = ((codes[:, :, None] == codes[:, None]) & ~goes_on[:, None]).any(2)
    return triples[..., :2] * ~can_end[..., None]


def _repeats(tokens: Tensor, ngram: int) -> Tensor:
    """The tokens that would complete an n-gram that the path already has, and PAD for the rest."""
    earlier = tokens.unfold(2, ngram, 1)
    opening = tokens[:, :, None, tokens.shape[2] - ngram + 1 :]
    return earlier[..., -1].masked_fill((earlier[..., :-1] != opening).any(3), PAD)
