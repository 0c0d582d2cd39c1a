"""What a search may write, and for how long. The bookkeeping is NumPy's: its calls cost less."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from prosefold.lab.codecs.codec import WordCodec
from prosefold.lab.layers.distribution import Distribution
from prosefold.recipes.schema import SearchSettings
from prosefold.support.arrays import NOTHING, Array
from prosefold.text.vocabulary import END, PAD, START, UNKNOWN

_GLUE = 300  # the commonest words, such as "after" and "which", before which a phrase can end
_WIDTHS = 128  # lists of bans are a multiple of this long
_FLOOR = 1e-30  # the end mark keeps this much, so that a path always has a way to stop


@dataclass(frozen=True)
class Limits:
    least: Array  # [batch] the end mark is banned until a text is this long
    most: Array  # [batch] a text is cut rather than grow longer
    in_words: bool = False  # or else those two count tokens
    block_ngrams: int = 0  # no n-gram of this size is written twice
    repeatable: Array | None = None  # [vocabulary] except by these, which a word needs to be whole
    repeat_penalty: float = 0  # taken from the log-probability of a pair that is written again
    block_stutter: bool = False  # no token is written twice in a row
    banned: tuple[int, ...] = (PAD, UNKNOWN, START)
    required: Array | None = None  # [batch, any] ids that a text must hold before it ends, or PAD
    allowed: Tensor | None = None  # [batch, 1, vocabulary] 1 or 0
    unfinished: Array | None = None  # [batch] sets of the pairs that no full stop may follow
    stops: Array | None = None  # the ids of full stops

    @classmethod
    def of(cls, batch: int, least: Array | int, most: Array | int) -> "Limits":
        return cls(np.zeros(batch, np.int64) + least, np.zeros(batch, np.int64) + most)

    def under(self, settings: SearchSettings, in_words: bool) -> "Limits":
        blocked, penalty = settings.block_ngrams, settings.repeat_penalty
        return replace(self, in_words=in_words, block_ngrams=blocked, repeat_penalty=penalty)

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

    def passed(self, lengths: Array, steps: int) -> Array:
        """Which paths must be cut. Punctuation alone must not go on for ever."""
        return (np.maximum(lengths, (steps - 5) // 3) if self.in_words else lengths) > self.most[
            :, None
        ]

    def bans(self, tokens: Array, lengths: Array) -> tuple[Array, Array]:
        """The ids that may not follow `tokens` [batch, paths, steps], of `lengths` [batch, paths],
        and those that are to be damped. PAD is always banned, so it fills the spare places.
        """
        early = lengths < self.least[:, None]
        if self.required is not None:
            required = self.required[:, None]
            held = (tokens[..., None] == required[:, :, None]).any(2) | (required == PAD)
            early |= ~held.all(2)
        banned = [np.where(early[..., None], (*self.banned, END), (*self.banned, PAD))]
        if 0 < self.block_ngrams <= tokens.shape[2]:
            banned.append(self._repeats(tokens, self.block_ngrams))
        if self.block_stutter:
            banned.append(tokens[..., -1:])
        if self.unfinished is not None and tokens.shape[2] > 2:
            rows = zip(self.unfinished, tokens[..., -2:].tolist(), strict=True)
            inside = [[[(a, b) in pairs] for a, b in row] for pairs, row in rows]
            banned.append(np.array(inside) * self.stops)
        damped = _joined([self._repeats(tokens, 2)]) if self.repeat_penalty else NOTHING
        return _joined(banned), damped

    def apply(self, distribution: Distribution, banned: Tensor, damped: Tensor) -> None:
        """Takes what `bans` gave."""
        if self.repeat_penalty:
            distribution.damp(damped, math.exp(-self.repeat_penalty))
        if self.allowed is not None:
            distribution.keep(self.allowed)
        distribution.ban(banned)
        distribution.at_least(END, _FLOOR)

    def _repeats(self, tokens: Array, ngram: int) -> Array:
        """The tokens that would complete an n-gram that the path has, and PAD for the rest."""
        count = tokens.shape[2] - ngram + 1
        completing = tokens[..., ngram - 1 :]
        for start in range(ngram - 1):
            opening = tokens[..., count + start, None]
            completing = completing * (tokens[..., start : start + count] == opening)
        return completing if self.repeatable is None else completing * ~self.repeatable[completing]


def _joined(parts: list[Array]) -> Array:
    """Side by side, and filled with PAD to a width that seldom changes."""
    spare = -sum(part.shape[2] for part in parts) % _WIDTHS
    return np.concatenate([*parts, np.zeros((*parts[0].shape[:2], spare), np.int64)], 2)


def _unfinished_pairs(codec: WordCodec, source: Array) -> Array:
    """The source's pairs of words that a content word always follows."""
    padded = np.pad(source, ((0, 0), (0, 2)))
    second, third = padded[:, 1:-1], padded[:, 2:]
    goes_on = codec.word_counts(second) & codec.word_counts(third) & (third > _GLUE)
    rows = zip(source.tolist(), second.tolist(), goes_on.tolist(), strict=True)
    found = np.empty(len(source), object)
    for number, row in enumerate(rows):
        triples = list(zip(*row, strict=True))
        found[number] = {(a, b) for a, b, _ in triples} - {(a, b) for a, b, on in triples if not on}
    return found
