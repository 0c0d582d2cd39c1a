"""From a decoder's features to probabilities of words, with or without copying."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid

from prosefold.lab.layers import kernels
from prosefold.lab.layers.distribution import BLOCK, Distribution
from prosefold.lab.layers.products import compute_dtype, linear, outer, plain_grads
from prosefold.text.vocabulary import PAD, UNKNOWN

_TINY = 1e-30
_PART = 512  # rows, whose logits stay in the processor's cache
_SMALL_WEIGHT = 1 << 22  # with a larger one, summing the parts' gradients costs more than they save


@dataclass(frozen=True)
class Output:
    """What a decoder gives at some steps. Leading axes are [batch, paths, steps].

    Each method takes the `weight` [vocabulary, features] and `bias` of the last layer, and the
    `source` ids [batch, source].
    """

    features: Tensor  # [..., features]

    def log_probs(self, weight: Tensor, bias: Tensor, source: Tensor, targets: Tensor) -> Tensor:
        """log P(targets), 0 at padding. Only real tokens are projected."""
        real = targets != PAD
        known = real & (targets < len(weight))
        dtype = compute_dtype(weight)
        picked = _PickedLogSoftmax.apply(
            self.features[known].to(dtype), weight.to(dtype), bias.to(dtype), targets[known]
        )
        return (-1e4 * real.to(bias.dtype)).masked_scatter(known, picked.to(bias.dtype))

    def soft_words(
        self, weight: Tensor, bias: Tensor, source: Tensor, targets: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`log_probs`, and from the same projection all the probabilities, [..., vocabulary]."""
        probs, known = linear(self.features, weight, bias).softmax(3), targets < len(weight)
        picked = probs.gather(3, (targets * known).unsqueeze(3)).squeeze(3).to(bias.dtype)
        return picked.clamp(min=_TINY).log().where(known, -1e4) * (targets != PAD), probs

    def distribution(self, weight: Tensor, bias: Tensor, source: Tensor) -> Distribution:
        """The distribution at the only step."""
        return Distribution(linear(self.features.squeeze(2), weight, bias).softmax(2, bias.dtype))


@dataclass(frozen=True)
class CopyOutput(Output):
    """P(w) = g · P_vocabulary(w) + (1 − g) · Σ attention on w."""

    gate: Tensor  # [...] the logit of g
    attention: Tensor  # [..., source]

    def log_probs(self, weight: Tensor, bias: Tensor, source: Tensor, targets: Tensor) -> Tensor:
        """The mixed distribution is never built."""
        return self._with_copied(super().log_probs(weight, bias, source, targets), source, targets)

    def soft_words(
        self, weight: Tensor, bias: Tensor, source: Tensor, targets: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Among the probabilities, copied words that the vocabulary lacks count as UNKNOWN."""
        generated, probs = super().soft_words(weight, bias, source, targets)
        gate = self.gate.sigmoid()[..., None]
        probs, copied = gate * probs, (1 - gate) * self.attention
        ids = source.masked_fill(source >= len(weight), UNKNOWN)[:, None, None]
        mixed = probs.scatter_add(3, ids.expand_as(copied), copied.to(probs))
        return self._with_copied(generated, source, targets), mixed

    @torch.no_grad()
    def distribution(self, weight: Tensor, bias: Tensor, source: Tensor) -> Distribution:
        size, gate = weight.shape[0], self.gate.to(bias.dtype)
        spare = source.shape[1] + -(size + source.shape[1]) % BLOCK
        probs = gate.new_empty(*gate.shape[:2], size + spare)
        of_vocabulary, of_source = probs.split_with_sizes([size, spare], 2)
        logits = linear(self.features.squeeze(2), weight, bias)
        torch.mul(torch.softmax(logits, 2, out=logits), gate.sigmoid(), out=of_vocabulary)
        of_source.zero_()
        copied = gate.neg().sigmoid_() * self.attention.squeeze(2)
        return Distribution(probs.scatter_add_(2, source.unsqueeze(1).expand_as(copied), copied))

    def _with_copied(self, generated: Tensor, source: Tensor, targets: Tensor) -> Tensor:
        """log P(targets), from their log-probabilities in the vocabulary."""
        on_target, gate = source[:, None, None] == targets[..., None], self.gate.to(generated)
        copied = (self.attention * on_target).sum(3).to(generated).clamp(min=_TINY).log()
        both = torch.logaddexp(logsigmoid(gate) + generated, logsigmoid(-gate) + copied)
        return both * (targets != PAD)


def _picked_log_softmax(x: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    return -cross_entropy(bias.addmm(x, weight.T), targets, reduction="none")


class _PickedLogSoftmax(torch.autograd.Function):
    """The same, keeping one vocabulary-wide tensor and not four. A CPU may make it in parts."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        in_parts = x.is_cpu and weight.numel() <= _SMALL_WEIGHT
        rows = _PART if in_parts else max(len(x), 1)
        laid_out, picked, errors = _for_parts(weight, len(x) > rows), [], []
        for part, wanted in zip(x.split(rows), targets[:, None].split(rows), strict=True):
            probs = kernels.linear(part, laid_out, bias)
            torch.softmax(probs, 1, out=probs)
            picked.append(probs.gather(1, wanted))
            errors.append(probs.scatter_(1, wanted, picked[-1] - 1))  # minus each logit's grad
        context.save_for_backward(x, weight, bias, targets, *errors)
        return torch.cat(picked)[:, 0].to(_summing_dtype(x)).clamp(min=_TINY).log()

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        x, weight, bias, targets, *errors = context.saved_tensors
        if torch.is_grad_enabled():
            return plain_grads(_picked_log_softmax, (x, weight, bias, targets), grad)
        scale, laid_out = -grad.to(x.dtype)[:, None], _for_parts(weight.T, len(errors) > 1)
        scaled = torch.cat([x * scale, scale], 1)  # for the weight, then for the bias
        products = map(outer, scaled.split([len(part) for part in errors]), errors, strict=True)
        both = next(products)
        for product in products:
            both = both.to(_summing_dtype(x)).add_(product)
        of_x = torch.cat([kernels.linear(part, laid_out) for part in errors])
        return of_x * scale, both[:-1].T.contiguous(), both[-1], None


def _for_parts(weight: Tensor, several: bool) -> Tensor:
    return kernels.pack(weight) if several and kernels.can_pack(weight) else weight


def _summing_dtype(x: Tensor) -> torch.dtype:
    return torch.promote_types(x.dtype, torch.float32)
