"""What a search may write, and for how long. The bookkeeping is NumPy's: its calls cost less."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from prosefold.arrays import Array
from prosefold.batching.codec import WordCodec
from prosefold.models.distribution import Distribution
from prosefold.text.vocabulary import END, PAD, START, UNKNOWN

_GLUE = 300  # the commonest words, such as "after" and "which", before which a phrase can end
_FLOOR = 1e-30  # the end mark keeps this much, so that a path always has a way to stop
_PAIR = 1 << 32  # a pair of ids is coded as first * _PAIR + second


@dataclass(frozen=True)
class Limits:
    least: Array  # [batch] the end mark is banned until a text is this long
    most: Array  # [batch] a text is cut rather than grow longer
    in_words: bool = False  # or else those two count tokens
    block_ngrams: int = 0  # no n-gram of this size is written twice
    block_stutter: bool = False  # nor a token twice in a row
    banned: tuple[int, ...] = (PAD, UNKNOWN, START)
    required: Array | None = None  # [batch, any] ids that a text must hold before it ends, or PAD
    allowed: Tensor | None = None  # [batch, 1, vocabulary] 1 or 0
    unfinished: Array | None = None  # [batch, any] coded pairs that no full stop may follow
    stops: Array | None = None  # the ids of full stops

    @classmethod
    def of(cls, batch: int, least: Array | int, most: Array | int) -> "Limits":
        return cls(np.zeros(batch, np.int64) + least, np.zeros(batch, np.int64) + most)

    def grounded(self, codec: WordCodec, source: Tensor) -> "Limits":
        """Also bans names and numbers that `source` [batch, source] lacks, and a full stop that
        would cut a copied phrase short, as in "paid by an energy [fund]."
        """
        ids = source.numpy(force=True)
        allowed = np.tile((~codec.is_name_or_number).astype(np.float32), (len(ids), 1))
        np.put_along_axis(allowed, ids * (ids < codec.size), 1, 1)
        on_device = torch.from_numpy(allowed[:, None]).to(source.device)
        unfinished = _unfinished_pairs(codec, ids)
        return replace(self, allowed=on_device, unfinished=unfinished, stops=codec.stops)

    def select(self, inputs: Array) -> "Limits":
        parts = {
            n: getattr(self, n) for n in ("least", "most", "required", "allowed", "unfinished")
        }
        return replace(self, **{n: part[inputs] for n, part in parts.items() if part is not None})

    def apply(self, distribution: Distribution, tokens: Array, lengths: Array) -> None:
        """Bans what may not follow `tokens` [batch, paths, steps], of `lengths` [batch, paths]."""
        early = lengths < self.least[:, None]
        if self.required is not None:
            required = self.required[:, None]
            held = (tokens[..., None] == required[:, :, None]).any(2) | (required == PAD)
            early |= ~held.all(2)
        # PAD is always banned, so it fills the places of bans that do not apply.
        bans = [early[..., None] * END, np.zeros_like(tokens[..., :1]) + self.banned]
        if 0 < self.block_ngrams <= tokens.shape[2]:
            bans.append(_repeats(tokens, self.block_ngrams))
        if self.block_stutter:
            bans.append(tokens[..., -1:])
        if self.unfinished is not None and tokens.shape[2] > 2:
            pair = tokens[..., -2:-1] * _PAIR + tokens[..., -1:]
            bans.append((self.unfinished[:, None] == pair).any(2, keepdims=True) * self.stops)
        if self.allowed is not None:
            distribution.keep(self.allowed)
        distribution.ban(np.concatenate(bans, 2))
        distribution.at_least(END, _FLOOR)


def _unfinished_pairs(codec: WordCodec, source: Array) -> Array:
    """The source's pairs of words that a content word always follows, and 0 for the others."""
    padded = np.pad(source, ((0, 0), (0, 2)))
    second, third = padded[:, 1:-1], padded[:, 2:]
    goes_on = codec.word_counts(second) & codec.word_counts(third) & (third > _GLUE)
    pairs = source * _PAIR + second
    can_end = [np.isin(row, row[~on], kind="sort") for row, on in zip(pairs, goes_on, strict=True)]
    return pairs * ~np.array(can_end)


def _repeats(tokens: Array, ngram: int) -> Array:
    """The tokens that would complete an n-gram that the path already has, and PAD for the rest."""
    count = tokens.shape[2] - ngram + 1
    completing = tokens[..., ngram - 1 :]
    for start in range(ngram - 1):
        opening = tokens[..., count + start, None]
        completing = completing * (tokens[..., start : start + count] == opening)
    return completing
