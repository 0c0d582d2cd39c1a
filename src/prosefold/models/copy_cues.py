"""Copy cues: what the tokens written so far say about each source position.

They depend on ids alone, so they hold for unknown words, and training needs no loop over steps.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from prosefold.models.contract import Rows

CUES = 9


@dataclass(frozen=True)
class Trail(Rows):
    """What the tokens so far have matched. Each is [batch, paths, source], 0 or 1."""

    last_word: Tensor  # the last token is this word
    last_pair: Tensor  # the last two tokens end here
    any_word: Tensor  # some token was this word
    any_pair: Tensor  # some two tokens ended here


def follow(
    trail: Trail, matches: Tensor, sentence_bounds: tuple[Tensor, Tensor]
) -> tuple[list[Tensor], Tensor, Trail]:
    """Extends a trail by some steps.

    `matches` [batch, paths, steps, source] is 1 where a step's token is the source's word, and
    `sentence_bounds` are where each position's sentence starts and stops, each [batch, source].
    Gives the cues and weights for where the last token came from, all shaped like `matches`,
    and the new trail.
    """
    pairs = matches * _rightward(_step_before(matches, trail.last_word))
    triples = matches * _rightward(_step_before(pairs, trail.last_pair))
    any_word, any_pair = _ever(matches, trail.any_word), _ever(pairs, trail.any_pair)
    start, stop = (bound[:, None, None].expand_as(matches) for bound in sentence_bounds)

    pairs_before, copied_before = _totals_before(pairs), _totals_before(any_pair)
    here = pairs_before[..., :-1]
    around = pad(copied_before.flatten(0, 2), (7, 7), "replicate").unflatten(0, pairs.shape[:3])
    cues = [
        _rightward(matches),  # this word follows the last token
        _rightward(pairs),  # the last two
        _rightward(triples),  # the last three
        (here - _rightward(here, 6)).clamp(max=1),  # the last two end just before it
        (here - pairs_before.gather(3, start)).clamp(max=1),  # earlier in its sentence
        any_word,  # it has been written
        any_pair,  # it has been copied from here
        (around[..., 15:] - around[..., :-15]) / 15,  # so have its neighbours
        (copied_before.gather(3, stop) - copied_before.gather(3, start)).clamp(max=8) / 8,
    ]
    origins = matches + 8 * pairs + 32 * triples
    origins = origins / origins.sum(3, keepdim=True).clamp(min=1)
    return cues, origins, Trail(*(t[:, :, -1] for t in (matches, pairs, any_word, any_pair)))


def _rightward(x: Tensor, positions: int = 1) -> Tensor:
    return pad(x, (positions, 0))[..., :-positions]


def _step_before(x: Tensor, earlier: Tensor) -> Tensor:
    return torch.cat([earlier[:, :, None], x[:, :, :-1]], 2)


def _ever(x: Tensor, earlier: Tensor) -> Tensor:
    """Whether x was 1 at this step or any before. A product is many times faster than cummax."""
    steps = x.shape[2]
    totals = x if steps == 1 else x.new_ones(steps, steps).tril() @ x
    return (totals + earlier[:, :, None]).clamp(max=1)


def _totals_before(x: Tensor) -> Tensor:
    """Entry i of the result, one longer than x, is the sum of x[..., :i]."""
    return pad(x, (1, 0)).cumsum(3, dtype=x.dtype)
