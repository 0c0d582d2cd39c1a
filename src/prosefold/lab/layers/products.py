"""Matrix products, arranged for decoders that multiply by the same matrices at every step.

Without gradients, a weight is laid out once for the processor's kernels. With them, and inside
`shared_gradients`, a matrix's gradient is one product after the loop instead of one at each step.
"""

import platform
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

T = TypeVar("T")

# For float32, torch calls MKL, which on AMD processors is two to eight times slower than oneDNN.
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")
_SMALL = 1 << 19  # multiplications: below this, oneDNN's cost for a call outweighs its speed
_FEW_ROWS = 256  # with more, laying a weight out first gains nothing

_remembered: dict[tuple[int, Any], tuple[Any, Any]] = {}  # by the weight's id, while it lives
_in_use: ContextVar[dict[tuple[int, bool], Any] | None] = ContextVar("in_use", default=None)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def compute_dtype(like: Tensor) -> torch.dtype:
    """The type that matrix products run in: autocast's if it is on, else that of `like`."""
    device = "cpu" if like.is_cpu else like.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else like.dtype


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x Wᵀ + b, for `weight` [outputs, inputs]."""
    dtype = compute_dtype(weight)
    if x.dtype != dtype:
        x = x.to(dtype)
    if torch.is_grad_enabled():
        return _with_shared_gradient(x, weight, bias, False)
    if not isinstance(weight, nn.Parameter):  # it will not be met again
        return _Matrix(weight, bias, dtype)(x)
    return remembered(_Matrix, weight, bias, dtype)(x)


def linear_of_two(x: Tensor, weight: Tensor, bias: Tensor, y: Tensor, other: Tensor) -> Tensor:
    """x Wᵀ + b + y Uᵀ. Without gradients it is one product."""
    if torch.is_grad_enabled():
        return linear(x, weight, bias) + linear(y, other)
    dtype = compute_dtype(weight)
    return remembered(_side_by_side, weight, other, bias, dtype)(torch.cat([x, y], -1).to(dtype))


def split_weight(weight: Tensor, inputs: int) -> list[Tensor]:
    """Its columns for the first `inputs`, and for the rest. oneDNN crawls on a mere slice."""
    if torch.is_grad_enabled():
        return _split(weight, inputs)
    return remembered(_split_for_good, weight, inputs)


def dot(queries: Tensor, memory: Tensor) -> Tensor:
    """[batch, ..., width] against [batch, slot, width] gives [batch, ..., slot]."""
    return _against(queries, memory, False)


def mix(weights: Tensor, memory: Tensor) -> Tensor:
    """[batch, ..., slot] of [batch, slot, width] gives [batch, ..., width]."""
    return _against(weights, memory, True)


def times(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """a @ b + bias for a matrix b, by the faster library. It records no gradient."""
    return _linear(a, b.T, bias)


def remembered(make: Callable[..., T], weight: Tensor, *others: Any) -> T:
    """`make(weight, *others)`, made again only once one of its arguments has changed."""
    stamp = [(t._version, t.data_ptr()) if isinstance(t, Tensor) else t for t in (weight, *others)]
    key = id(weight), make
    kept = _remembered.get(key)
    if kept is None:
        weakref.finalize(weight, _remembered.pop, key, None)
    if kept is None or kept[0] != stamp:
        with torch.inference_mode(False), torch.no_grad():
            kept = _remembered[key] = stamp, make(weight.detach(), *others)
    return kept[1]


@contextmanager
def shared_gradients() -> Iterator[None]:
    token = _in_use.set({})
    try:
        yield
    finally:
        _in_use.reset(token)


class _Matrix:
    """Multiplies by a fixed [outputs, inputs] weight, or by a batch of them."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self.weight = weight.detach().to(dtype)
        self.bias = None if bias is None else bias.detach().to(dtype)
        self.outputs = weight.shape[-2]
        self.packs = weight.ndim == 2 and _suits_onednn(self.weight)
        self.small = _SMALL if dtype == torch.float32 else 0

    def __call__(self, x: Tensor) -> Tensor:
        size = x.numel()
        if self.packs and self.small < size * self.outputs and size <= _FEW_ROWS * x.shape[-1]:
            return torch.ops.mkldnn._linear_pointwise.default(
                x, self._packed, self.bias, "none", [], ""
            )
        if self.weight.ndim == 3:
            return x @ self.weight.mT
        return _linear(x, self.weight, self.bias)

    @cached_property
    def _packed(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.contiguous(), 16)


def _side_by_side(first: Tensor, second: Tensor, bias: Tensor, dtype: torch.dtype) -> _Matrix:
    return _Matrix(torch.cat([first, second], 1), bias, dtype)


def _split(weight: Tensor, inputs: int) -> list[Tensor]:
    return [part.contiguous() for part in weight.tensor_split([inputs], 1)]


def _split_for_good(weight: Tensor, inputs: int) -> list[Tensor]:
    return [nn.Parameter(part, requires_grad=False) for part in _split(weight, inputs)]


class _Uses:
    """A matrix, and the inputs and slopes of the products that the backward pass has met."""

    def __init__(self, matrix: Tensor, bias: Tensor | None, turned: bool, dtype: Any) -> None:
        self.source, self.turned = matrix.detach(), turned
        if isinstance(matrix, nn.Parameter) and not matrix.requires_grad and not turned:
            self.forward = remembered(_Matrix, matrix, bias, dtype)
        else:
            self.forward = _Matrix(matrix.mT if turned else matrix, bias, dtype)
        self.backward = _Matrix(self.forward.weight.mT, None, dtype)
        self.count = 0
        self.met: dict[int, tuple[Tensor, Tensor]] = {}


class _AllUses(torch.autograd.Function):
    """Gives an empty tensor that each use depends on, so that its backward pass comes last."""

    @staticmethod
    def forward(context: Any, uses: _Uses, matrix: Tensor, bias: Tensor | None) -> Tensor:
        context.uses = uses
        context.set_materialize_grads(False)
        return matrix.new_empty(0)

    @staticmethod
    def backward(context: Any, _: None) -> tuple[None, Tensor | None, Tensor | None]:
        uses, (_, of_matrix, of_bias) = context.uses, context.needs_input_grad
        if not uses.met:
            return None, None, None
        batch_axes = uses.source.ndim - 2
        x, slope = (_joined(side, batch_axes) for side in zip(*uses.met.values(), strict=True))
        uses.met.clear()
        left, right = (x, slope) if uses.turned else (slope, x)
        gradient = (left.mT @ right if batch_axes else outer(left, right)) if of_matrix else None
        return None, gradient, slope.sum(0) if of_bias else None


class _Use(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, all_uses: Tensor, uses: _Uses) -> Tensor:
        context.uses, context.number = uses, uses.count
        uses.count += 1
        context.save_for_backward(*([x] if all_uses.requires_grad else []))
        return uses.forward(x)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, None, None]:
        for x in context.saved_tensors:
            context.uses.met[context.number] = x.detach(), slope
        return context.uses.backward(slope) if context.needs_input_grad[0] else None, None, None


def outer(left: Tensor, right: Tensor) -> Tensor:
    """leftᵀ @ right, summed over their rows. Only the narrower of the two is ever transposed."""
    if left.shape[1] <= right.shape[1]:
        return times(left.T, right)
    return times(right.T, left).T


def _with_shared_gradient(x: Tensor, matrix: Tensor, bias: Tensor | None, turned: bool) -> Tensor:
    in_use, key = _in_use.get(), (id(matrix), turned)
    if in_use is None:
        in_use = {}
    if key not in in_use:
        uses = _Uses(matrix, bias, turned, x.dtype)
        in_use[key] = uses, _AllUses.apply(uses, matrix, bias), matrix  # held, for its id
    uses, all_uses, _ = in_use[key]
    return _Use.apply(x, all_uses, uses)


def _against(x: Tensor, memory: Tensor, turned: bool) -> Tensor:
    rows = x.flatten(1, -2)
    if torch.is_grad_enabled():
        found = _with_shared_gradient(rows.to(compute_dtype(memory)), memory, None, turned)
    else:
        found = torch.bmm(rows, memory if turned else memory.mT)
    return found if x.ndim == 3 else found.view(*x.shape[:-1], -1)


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if x.numel() * weight.shape[0] > _SMALL and x.dtype == torch.float32 and _suits_onednn(x):
        return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    rows = x.reshape(-1, x.shape[-1])  # unlike `linear`, these calls can be replayed in place
    found = rows @ weight.T if bias is None else bias.addmm(rows, weight.T)
    return found.view(*x.shape[:-1], len(weight))


def _joined(parts: tuple[Tensor, ...], batch_axes: int) -> Tensor:
    rows = [part.reshape(*part.shape[:batch_axes], -1, part.shape[-1]) for part in parts]
    return rows[0] if len(rows) == 1 else torch.cat(rows, batch_axes)


def _suits_onednn(x: Tensor) -> bool:
    return _HAS_ONEDNN and x.is_cpu and x.dtype in (torch.float32, torch.bfloat16)
