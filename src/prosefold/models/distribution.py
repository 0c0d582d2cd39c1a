"""The probabilities of the next token."""

import numpy as np
import torch
from torch import Tensor

from prosefold.arrays import Array

BLOCK = 64  # widths are a multiple of this, so that a wide row can be searched block by block


class Distribution:
    """Bans change `probs` [batch, paths, width] in place, and leave the rest as they were."""

    def __init__(self, probs: Tensor) -> None:
        spare = -probs.shape[-1] % BLOCK
        self.probs = torch.nn.functional.pad(probs, (0, spare)) if spare else probs

    def keep(self, allowed: Tensor) -> None:
        """`allowed` [batch, 1, vocabulary] is 0 for words that an input's paths may never write."""
        self.probs.narrow(2, 0, allowed.shape[2]).mul_(allowed)

    def ban(self, ids: Array) -> None:
        """`ids` is [batch, paths, any]."""
        self.probs.scatter_(2, self._tensor(ids), 0.0)

    def damp(self, ids: Array, factor: float) -> None:
        """An id that stands twice in `ids` [batch, paths, any] is damped once."""
        places = self._tensor(ids)
        self.probs.scatter_(2, places, self.probs.gather(2, places) * factor)

    def at_least(self, token: int, floor: float) -> None:
        self.probs.select(2, token).clamp_(min=floor)

    def top(self, count: int) -> tuple[Array, Array]:
        """Log-probabilities and ids of the likeliest tokens, in no order: [batch, paths, count]."""
        shape, rows = self.probs.shape[:2], self.probs.shape[0] * self.probs.shape[1]
        blocks = self.probs.view(-1, BLOCK)
        best = _largest(_host(blocks.amax(1)).reshape(rows, -1), count)
        probs = _host(blocks.index_select(0, self._tensor(best.ravel()))).reshape(rows, -1)
        places = _largest(probs, count)
        ids = (best.take(places // BLOCK) * BLOCK + places % BLOCK) % self.probs.shape[2]
        with np.errstate(divide="ignore"):
            return np.log(probs.take(places)).reshape(*shape, -1), ids.reshape(*shape, -1)

    def sample(self, draws: Array, temperature: float) -> tuple[Array, Array]:
        """As `top(1)`, but drawn with `draws` [batch, paths, 2], uniform in [0, 1)."""
        noise = self._tensor(draws)
        weights = self.probs
        if temperature != 1:
            relative = weights / weights.amax(2, keepdim=True)
            # exp and log are many times faster than a power, but slow on 0 and on tiny results.
            logits = relative.clamp_(min=1e-30).log2_().div_(temperature).clamp_(min=-86)
            weights = logits.exp2_().mul_(weights.sign())
        blocks = weights.unflatten(2, (-1, BLOCK))
        block = _draw(blocks.sum(3), noise[..., :1])
        inside = blocks.take_along_dim(block[..., None], 2)[:, :, 0]
        ids = block * BLOCK + _draw(inside, noise[..., 1:])
        return _host(self.probs.gather(2, ids).log()), _host(ids)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.probs.device)


def _largest(values: Array, count: int) -> Array:
    """Where each row's largest are, in no order, counted over the whole array."""
    width = values.shape[1]
    places = (
        values.argmax(1)[:, None]
        if count == 1
        else values.argpartition(max(width - count, 0))[:, -count:]
    )
    return places + np.arange(0, values.size, width)[:, None]


def _host(tensor: Tensor) -> Array:
    return tensor.numpy(force=True)


def _draw(weights: Tensor, noise: Tensor) -> Tensor:
    totals = weights.cumsum(2)
    return (totals < (1 - noise) * totals[..., -1:]).sum(2, keepdim=True)
