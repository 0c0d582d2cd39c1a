"""Copy cues: what the tokens written so far say about each source position.

They depend on ids alone, so they hold for unknown words, and training needs no loop over steps.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import pad

# Each cue is a count, cut off at a limit and divided by it.
_LIMITS = (
    1,  # this word follows the last token
    1,  # the last two
    1,  # the last three
    1,  # the last two end at most 6 places before it
    1,  # or earlier in its sentence
    1,  # it has been written
    1,  # it has been copied from here: some two tokens ended here
    15,  # so have its neighbours
    8,  # so have words of its sentence
)
CUES = len(_LIMITS)
_KEPT = (0, 1, 5, 6)  # the cues that the next step builds on: the trail
TRAIL, ANY_PAIR = len(_KEPT), 3
_REACH = 7  # neighbours on each side


def sentence_bounds(start: Tensor, stop: Tensor) -> Tensor:
    """For `follow`: where each position's sentence starts and stops, each [batch, source]."""
    row = start.shape[1] + 2 * _REACH + 1
    return torch.cat([start, row + start, row + stop], 1)[:, None, None] + _REACH


def follow(trail: Tensor, matches: Tensor, bounds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Extends `trail` [batch, paths, TRAIL, source], which starts as zeros, by some steps.

    `matches` [batch, paths, steps, source] is 1 where a step's token is the source's word. Gives
    the cues [batch, paths, steps, CUES, source]; weights, shaped like `matches`, for where the last
    token came from; and the new trail.
    """
    size = matches.shape[3]
    after_word, after_pair, any_word, any_pair = trail.chunk(TRAIL, 2)
    pairs = matches * _one_back(matches, after_word)
    triples = matches * _one_back(pairs, after_pair)
    any_word, any_pair = _ever(matches, any_word), _ever(pairs, any_pair)

    # Entry i + _REACH of `spaced` is position i - 1, and of `totals` the sum of all before i.
    spaced = pad(torch.stack([matches, triples, pairs, any_pair], 3), (_REACH + 1, _REACH))
    follows_word, follows_triple, follows_pair, _ = spaced.narrow(4, _REACH, size).unbind(3)
    totals = spaced.narrow(3, 2, 2).cumsum(4, dtype=spaced.dtype).flatten(3)
    at_bounds = totals.gather(3, bounds.expand(*matches.shape[:3], -1))
    pairs_at_start, copied_at_start, copied_at_stop = at_bounds.chunk(3, 3)
    here, copied = totals.narrow(3, _REACH, size), spaced.shape[4]
    counts = [
        follows_word,
        follows_pair,
        follows_triple,
        here - totals.narrow(3, _REACH - 6, size),
        here - pairs_at_start,
        any_word,
        any_pair,
        totals.narrow(3, copied + 2 * _REACH + 1, size) - totals.narrow(3, copied, size),
        copied_at_stop - copied_at_start,
    ]
    limits, kept = _constants(matches.dtype, matches.device)
    cues = torch.stack(counts, 3).div_(limits).clamp_(max=1)
    origins = matches.add(pairs, alpha=8).add_(triples, alpha=32)
    origins /= origins.sum(3, keepdim=True).clamp_(min=1)
    return cues, origins, cues.select(2, -1).index_select(2, kept)


def _one_back(x: Tensor, first: Tensor) -> Tensor:
    """x a step earlier and a position to the left; `first` is that for the first step."""
    return first if x.shape[2] == 1 else torch.cat([first, pad(x[:, :, :-1], (1, -1))], 2)


def _ever(x: Tensor, earlier: Tensor) -> Tensor:
    """Whether x was 1 at this step or any before. A product is many times faster than cummax."""
    steps = x.shape[2]
    so_far = x if steps == 1 else (x.new_ones(steps, steps).tril() @ x).clamp_(max=1)
    return so_far.maximum(earlier)


@cache
def _constants(dtype: torch.dtype, device: torch.device) -> tuple[Tensor, Tensor]:
    with torch.inference_mode(False):
        limits = torch.tensor(_LIMITS, dtype=dtype, device=device)
        return limits[:, None], torch.tensor(_KEPT, device=device)
