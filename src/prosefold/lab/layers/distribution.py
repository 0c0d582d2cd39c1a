"""The probabilities of the next token."""

from functools import cache

import torch
from torch import Tensor

from prosefold.support.arrays import Array

BLOCK = 64  # widths are a multiple of this, so that a wide row can be searched block by block


class Distribution:
    """Bans change `probs` [batch, paths, width] in place, and leave the rest as they were."""

    def __init__(self, probs: Tensor) -> None:
        spare = -probs.shape[-1] % BLOCK
        self.probs = torch.nn.functional.pad(probs, (0, spare)) if spare else probs

    def keep(self, allowed: Array) -> None:
        """`allowed` [batch, 1, vocabulary] is 0 for words that an input's paths may never write."""
        self.probs.narrow(2, 0, allowed.shape[2]).mul_(self._tensor(allowed))

    def ban(self, ids: Array) -> None:
        """`ids` is [batch, paths, any]."""
        self.probs.scatter_(2, self._tensor(ids), 0.0)

    def damp(self, ids: Array, factor: float) -> None:
        """An id that stands twice in `ids` [batch, paths, any] is damped once."""
        index = self._tensor(ids)
        self.probs.scatter_(2, index, self.probs.gather(2, index) * factor)

    def at_least(self, token: int, floor: float) -> None:
        self.probs.select(2, token).clamp_(min=floor)

    def top(self, count: int) -> tuple[Tensor, Tensor]:
        """Log-probabilities and ids of the likeliest tokens, best first: [batch, paths, count]."""
        peaks = self.probs.unflatten(2, (-1, BLOCK)).amax(3)
        blocks = peaks.topk(min(count, peaks.shape[2]), sorted=False).indices
        ids = _offsets(blocks.device).add(blocks.unsqueeze(3), alpha=BLOCK).flatten(2)
        probs, places = self.probs.gather(2, ids).topk(min(count, ids.shape[2]))
        return probs.log(), ids.gather(2, places)

    def sample(self, uniform: Array, temperature: float) -> tuple[Tensor, Tensor]:
        """As `top(1)`, but drawn with `uniform` numbers [batch, paths, 2] in [0, 1)."""
        weights, draws = self.probs, self._tensor(uniform)
        if temperature != 1:
            relative = weights / weights.amax(2, keepdim=True)
            # exp and log are many times faster than a power, but slow on 0 and on tiny results.
            logits = relative.clamp_(min=2.0**-100).log2_().div_(temperature)
            weights = torch.threshold_(logits, max(-86, -99 / temperature), -torch.inf).exp2_()
        blocks = weights.unflatten(2, (-1, BLOCK))
        block = _draw(blocks.sum(3), draws[..., :1])
        inside = blocks.take_along_dim(block[..., None], 2)[:, :, 0]
        ids = block * BLOCK + _draw(inside, draws[..., 1:])
        return self.probs.gather(2, ids).log(), ids

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.probs.device)


@cache
def _offsets(device: torch.device) -> Tensor:
    return torch.arange(BLOCK, device=device)


def _draw(weights: Tensor, noise: Tensor) -> Tensor:
    totals = weights.cumsum(2)
    return (totals < (1 - noise) * totals[..., -1:]).sum(2, keepdim=True)
