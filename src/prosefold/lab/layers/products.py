"""Matrix products, arranged for decoders that multiply by the same matrices at every step.

Without gradients, a weight is laid out once for the processor's kernels. With them, and inside
`fixed_weights`, a matrix's gradient is one product after the loop instead of one at each step.
"""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from prosefold.lab.layers import kernels

_FEW_ROWS = 256  # with more, laying a weight out first gains nothing

_kept: dict[tuple[int, Any], tuple[Any, Any]] = {}  # by the weight's id, while it lives
_in_use: ContextVar[dict[tuple[Any, ...], Any] | None] = ContextVar("in_use", default=None)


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
        return _once(_Uses, weight, bias, False, dtype)(x)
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


def outer(left: Tensor, right: Tensor) -> Tensor:
    """leftᵀ @ right, summed over their rows. Only the narrower of the two is ever transposed."""
    if left.shape[1] <= right.shape[1]:
        return kernels.linear(left.T, right.T)
    return kernels.linear(right.T, left.T).T


@contextmanager
def fixed_weights() -> Iterator[None]:
    """A promise that no weight changes inside, so that each is prepared only once."""
    token = _in_use.set({})
    try:
        yield
    finally:
        _in_use.reset(token)


def remembered[T](make: Callable[..., T], weight: Tensor, *others: Any) -> T:
    """`make(weight, *others)`, made again only once one of its arguments has changed."""
    return _once(_checked, make, weight, *others)


def plain_grads(plain: Callable[..., Tensor], inputs: Sequence[Any], grad: Tensor) -> Any:
    """For a backward pass that will itself be differentiated: autograd's own, through `plain`."""
    own = [x.view_as(x) if isinstance(x, Tensor) and x.requires_grad else None for x in inputs]
    output = plain(*(x if alias is None else alias for x, alias in zip(inputs, own, strict=True)))
    wanted = [alias for alias in own if alias is not None]
    grads = iter(torch.autograd.grad(output, wanted, grad, create_graph=True))
    return tuple(None if alias is None else next(grads) for alias in own)


def _once[T](make: Callable[..., T], *arguments: Any) -> T:
    in_use, key = _in_use.get(), (make, *arguments)
    if in_use is None:
        return make(*arguments)
    if (made := in_use.get(key)) is None:
        made = in_use[key] = make(*arguments)
    return made


def _checked(make: Callable[..., Any], weight: Tensor, *others: Any) -> Any:
    with torch.inference_mode(False), torch.no_grad(), torch.autocast("cpu", enabled=False):
        if not weight.is_cpu:  # nothing is packed there, and a stamp would wait for the device
            return make(weight, *others)
        key, stamp = (id(weight), make), list(map(_stamp, (weight, *others)))
        if (kept := _kept.get(key)) is None:
            weakref.finalize(weight, _kept.pop, key, None)
        if kept is None or kept[0] != stamp:
            kept = _kept[key] = stamp, make(weight.detach(), *others)
        return kept[1]


def _stamp(argument: Any) -> Any:
    """Its product with a fixed vector. Unlike torch's count of changes, this sees `p.data` too."""
    if not isinstance(argument, Tensor):
        return argument
    rows = argument.reshape(len(argument), -1)
    probe = torch.arange(1, rows.shape[1] + 1).sin().to(rows)
    return kernels.linear(probe[None], rows).view(torch.uint8).numpy().tobytes()


class _Matrix:
    """Multiplies by a fixed [outputs, inputs] weight, or by a batch of them."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self.weight = weight.detach().to(dtype)
        self.bias = None if bias is None else bias.detach().to(dtype)
        self.outputs, self.packs = weight.shape[-2], kernels.can_pack(self.weight)
        self.small = kernels.SMALL if dtype == torch.float32 else 0

    def __call__(self, x: Tensor) -> Tensor:
        size = x.numel()
        if self.packs and self.small < size * self.outputs and size <= _FEW_ROWS * x.shape[-1]:
            return kernels.linear(x, self._packed, self.bias)
        if self.weight.ndim == 3:
            return x @ self.weight.mT
        return kernels.linear(x, self.weight, self.bias)

    @cached_property
    def _packed(self) -> Tensor:
        return kernels.pack(self.weight)


def _side_by_side(first: Tensor, second: Tensor, bias: Tensor, dtype: torch.dtype) -> _Matrix:
    return _Matrix(torch.cat([first, second], 1), bias, dtype)


def _split(weight: Tensor, inputs: int) -> list[Tensor]:
    return [part.contiguous() for part in weight.tensor_split([inputs], 1)]


def _split_for_good(weight: Tensor, inputs: int) -> list[Tensor]:
    return [nn.Parameter(part, requires_grad=False) for part in _split(weight, inputs)]


class _Uses:
    """A matrix, and the inputs and gradients of the products that the backward pass has met."""

    def __init__(self, matrix: Tensor, bias: Tensor | None, transposed: bool, dtype: Any) -> None:
        self.matrix, self.bias, self.transposed = matrix, bias, transposed
        if isinstance(matrix, nn.Parameter) and not matrix.requires_grad and not transposed:
            self.forward = remembered(_Matrix, matrix, bias, dtype)
        else:
            self.forward = _Matrix(matrix.mT if transposed else matrix, bias, dtype)
        self.backward = _Matrix(self.forward.weight.mT, None, dtype)
        self.met: list[tuple[Tensor, Tensor]] = []
        self.tally = _AllUses.apply(matrix, bias, self.met, transposed)

    def __call__(self, x: Tensor) -> Tensor:
        return _Use.apply(x, self.matrix, self.bias, self.tally, self)

    def plain(self, x: Tensor, matrix: Tensor, bias: Tensor | None) -> Tensor:
        product = x @ (matrix if self.transposed else matrix.mT).to(x)
        return product if bias is None else product + bias.to(x)


class _AllUses(torch.autograd.Function):
    """Each use depends on its result, so its backward pass comes last, and is told their number."""

    @staticmethod
    def forward(
        context: Any, matrix: Tensor, bias: Any, met: list[Any], transposed: bool
    ) -> Tensor:
        context.met, context.transposed, context.batch_axes = met, transposed, matrix.ndim - 2
        context.set_materialize_grads(False)
        return torch.zeros(())

    @staticmethod
    def backward(context: Any, count: Tensor | None) -> tuple[Tensor | None, ...]:
        if count is None:
            return None, None, None, None
        met = context.met[-int(count) :]  # any others are from a pass that left the matrix out
        context.met.clear()
        x, grad = (_joined(side, context.batch_axes) for side in zip(*met, strict=True))
        left, right = (x, grad) if context.transposed else (grad, x)
        of_matrix = None
        if context.needs_input_grad[0]:
            of_matrix = left.mT @ right if context.batch_axes else outer(left, right)
        return of_matrix, grad.sum(0) if context.needs_input_grad[1] else None, None, None


class _Use(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, matrix: Any, bias: Any, tally: Any, uses: _Uses) -> Tensor:
        context.uses = uses
        context.save_for_backward(x if tally.requires_grad else None)
        return uses.forward(x)

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        uses, (x,) = context.uses, context.saved_tensors
        if torch.is_grad_enabled():
            if x is None:  # the matrix is frozen
                return grad @ uses.forward.weight, None, None, None, None
            return *plain_grads(uses.plain, (x, uses.matrix, uses.bias), grad), None, None
        if x is not None:
            uses.met.append((x.detach(), grad))
        of_x = uses.backward(grad) if context.needs_input_grad[0] else None
        return of_x, None, None, None if x is None else torch.ones(()), None


def _against(x: Tensor, memory: Tensor, transposed: bool) -> Tensor:
    rows = x if x.ndim == 3 else x.flatten(1, -2)
    if torch.is_grad_enabled():
        dtype = compute_dtype(memory)
        found = _once(_Uses, memory, None, transposed, dtype)(rows.to(dtype))
    else:
        found = torch.bmm(rows, memory if transposed else memory.mT)
    return found if x.ndim == 3 else found.view(*x.shape[:-1], -1)


def _joined(parts: tuple[Tensor, ...], batch_axes: int) -> Tensor:
    rows = [part.reshape(*part.shape[:batch_axes], -1, part.shape[-1]) for part in parts]
    return rows[0] if len(rows) == 1 else torch.cat(rows, batch_axes)
