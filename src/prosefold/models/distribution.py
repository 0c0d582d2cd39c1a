"""The probabilities of the next token."""

import torch
from torch import Tensor

BLOCK = 64  # widths are a multiple of this, so that a wide row can be searched block by block


class Distribution:
    """Bans change `probs` [batch, paths, width] in place, and leave the rest as they were."""

    def __init__(self, probs: Tensor) -> None:
        spare = -probs.shape[-1] % BLOCK
        self.probs = torch.nn.functional.pad(probs, (0, spare)) if spare else probs

    def keep(self, allowed: Tensor) -> None:
        """`allowed` [batch, vocabulary] is 0 for words that an input's paths may never write."""
        self.probs[..., : allowed.shape[1]].mul_(allowed[:, None])

    def ban(self, ids: Tensor) -> None:
        """`ids` is [batch, paths, any]."""
        self.probs.scatter_(2, ids, 0.0)

    def top(self, count: int) -> tuple[Tensor, Tensor]:
        """Log-probabilities and ids of the likeliest tokens, each [batch, paths, count] at most."""
        blocks = self.probs.unflatten(2, (-1, BLOCK))
        best = blocks.amax(3).topk(min(count, blocks.shape[2])).indices
        ids = (best[..., None] * BLOCK + torch.arange(BLOCK, device=best.device)).flatten(2)
        probs, places = self.probs.gather(2, ids).topk(min(count, ids.shape[2]))
        return probs.log(), ids.gather(2, places)

    def sample(self, noise: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
        """As `top(1)`, but drawn with `noise` [batch, paths, 2], uniform in [0, 1)."""
        weights = self.probs
        if temperature != 1:
            relative = weights / weights.amax(2, keepdim=True)
            # exp and log are many times faster than a power, but slow on 0 and on tiny results.
            logits = relative.clamp_(min=1e-30).log_().div_(temperature).clamp_(min=-60)
            weights = logits.exp_().mul_(weights.sign())
        blocks = weights.unflatten(2, (-1, BLOCK))
        block = _draw(blocks.sum(3), noise[..., :1])
        inside = blocks.take_along_dim(block[..., None], 2)[:, :, 0]
        ids = block * BLOCK + _draw(inside, noise[..., 1:])
        return self.probs.gather(2, ids).log(), ids


def _draw(weights: Tensor, noise: Tensor) -> Tensor:
    totals = weights.cumsum(2)
    return (totals < (1 - noise) * totals[..., -1:]).sum(2, keepdim=True)
