"""Attention's energies, and the ways to turn them into weights."""

from itertools import repeat
from typing import Any

import torch
from torch import Tensor, nn

from prosefold.lab.layers.kernels import sigmoid_backward_
from prosefold.lab.layers.products import Linear, dot, mix, plain_grads
from prosefold.text.vocabulary import PAD

NOTHING_YET = -1e4  # the logarithm of an empty sum
_CACHED_BYTES = 1 << 20  # slots are taken in parts that stay in the processor's cache


def padding_bias(ids: Tensor, like: Tensor) -> Tensor:
    """[batch, 1, slot] to add to energies. It is finite, so a row of padding alone is harmless."""
    return (ids == PAD).unsqueeze(1).to(like.dtype) * -1e4


def attend(query: Tensor, memory: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """Dot-product weights [batch, paths, slot] on `memory` [batch, slot, width], and their read."""
    weights = (dot(query, memory) + bias).softmax(2)
    return weights, mix(weights, memory)


class Additive(nn.Module):
    """Bahdanau's attention. Its `key` of the memory is the same at every step, so encode it."""

    def __init__(self, memory: int, state: int, width: int) -> None:
        super().__init__()
        self.key = Linear(memory, width, bias=False)
        self.query = Linear(state, width)
        self.energy = nn.Parameter(torch.randn(width) * width**-0.5)

    def forward(self, keys: Tensor, state: Tensor) -> Tensor:
        return additive(keys, self.query(state), self.energy)


def additive(
    keys: Tensor, query: Tensor, v: Tensor, coverage: Tensor | None = None, w: Tensor | None = None
) -> Tensor:
    """vᵀ tanh(key + query + w · coverage) + Σ v, as [batch, paths, slot]; softmax drops the Σ v.

    `keys` is [batch, slot, width], `query` [batch, paths, width], `coverage` [batch, paths, slot].
    """
    if torch.is_grad_enabled():
        return _Additive.apply(keys, query, v, coverage, w)
    parts = keys.nbytes * query.shape[1] // _CACHED_BYTES + 1 if keys.is_cpu else 1
    covered = repeat(None) if coverage is None else coverage.chunk(parts, 2)
    pairs = zip(keys.chunk(parts, 1), covered, strict=False)
    return torch.cat([_additive(some, query, v, c, w) for some, c in pairs], 2)


def temporal(energies: Tensor, log_total: Tensor) -> tuple[Tensor, Tensor]:
    """Divides each exp(energy) by its slot's sum over the earlier steps, if there are any.

    `energies` is [batch, paths, steps, slot], and `log_total` [batch, paths, slot] is the logarithm
    of the sum so far. Gives the new energies and the new total.
    """
    first = log_total.where(log_total > NOTHING_YET, 0).unsqueeze(2)
    if energies.shape[2] == 1:
        return energies - first, log_total.logaddexp(energies.squeeze(2))
    terms = torch.cat([log_total.unsqueeze(2), energies], 2)
    top = terms.detach().amax(2, keepdim=True)  # logcumsumexp is ten times slower
    totals = (terms - top).clamp(min=-80).exp().cumsum(2).log() + top
    return energies - torch.cat([first, totals[:, :, 1:-1]], 2), totals[:, :, -1]


def _gates(keys: Tensor, query: Tensor, coverage: Tensor | None, w: Tensor | None) -> Tensor:
    """σ(2x) = (tanh(x) + 1) / 2, as [batch, paths, slot, width]: ten times faster than tanh."""
    mixed = torch.add((2 * query).unsqueeze(2), keys.unsqueeze(1), alpha=2)
    if coverage is not None and w is not None:
        mixed.addcmul_(coverage.unsqueeze(3).to(mixed.dtype), w.to(mixed.dtype), value=2)
    return mixed.sigmoid_()


def _additive(keys: Tensor, query: Tensor, v: Tensor, *covering: Tensor | None) -> Tensor:
    gates = _gates(keys, query, *covering)
    return (gates @ (2 * v).to(gates.dtype).unsqueeze(1)).squeeze(3).to(v.dtype)


class _Additive(torch.autograd.Function):
    """Computes the gates again on the way back, rather than keep them for every step."""

    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        context.save_for_backward(*inputs)
        return _additive(*inputs)

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            return plain_grads(_additive, context.saved_tensors, grad)
        keys, query, v, coverage, w = context.saved_tensors
        gates = _gates(keys, query, coverage, w)
        grad = grad.to(gates.dtype)
        of_v = 2 * (grad.unsqueeze(2) @ gates).sum((0, 1, 2))
        inner = sigmoid_backward_(grad.unsqueeze(3), gates).mul_((4 * v).to(gates.dtype))
        of_keys = inner.squeeze(1) if inner.shape[1] == 1 else inner.sum(1)
        if coverage is None:
            return of_keys, inner.sum(2), of_v, None, None
        of_coverage = (inner @ w.to(inner.dtype).unsqueeze(1)).squeeze(3)
        of_w = (coverage.to(inner.dtype).unsqueeze(2) @ inner).sum((0, 1, 2))
        return of_keys, inner.sum(2), of_v, of_coverage, of_w
