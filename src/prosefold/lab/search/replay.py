"""Repeating torch calls on the same memory, without the Python, views and allocations between them.

It is like a CUDA graph, but works on any device, and takes a millisecond to make.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_BINARY = {"add", "sub", "mul", "div", "eq", "ne", "ge", "lt"}
# Each is a function of torch's that takes `out`, and its other arguments as the method does.
_TAKE_OUT = _BINARY | {
    *("neg", "addcmul", "lerp", "maximum", "clamp", "bitwise_and", "addmm", "bmm", "matmul"),
    *("sigmoid", "tanh", "log", "softmax", "cumsum", "amax", "argmax", "topk"),
    *("cat", "stack", "gather", "index_select", "take"),
}
_OPERATORS = {"__eq__": "eq", "__and__": "bitwise_and"}
_READ_VALUES = {"item", "tolist", "numpy", "nonzero", "__bool__", "__int__", "__float__"}


class Replay(TorchFunctionMode):
    """Notes the calls made inside `with`. Calling it makes them again, and rewrites their results.

    To give it new inputs, change the tensors that were read, in place. The code that it watches
    must record no gradient, and neither its course nor its shapes may depend on a tensor's values.
    """

    def __init__(self) -> None:
        self._calls: list[Callable[[], object]] = []

    def __call__(self) -> None:
        for call in self._calls:
            call()

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: Sequence[Any] = (),
        options: Mapping[str, Any] | None = None,
    ) -> Any:
        name, options = _OPERATORS.get(function.__name__, function.__name__), options or {}
        if name in _READ_VALUES:
            raise RuntimeError(f"{name} reads a tensor's values, which a replay would not do again")
        result = function(*arguments, **options)
        if "out" in options or _works_in_place(name):
            self._calls.append(partial(function, *arguments, **options))
        elif name == "new_empty" or not _is_new_memory(result, arguments):
            pass
        elif name in ("to", "cpu"):
            self._calls.append(partial(result.copy_, arguments[0]))
        elif name in _TAKE_OUT:
            operands = _as_tensors(*arguments) if name in _BINARY else arguments
            self._calls.append(partial(getattr(torch, name), *operands, **options, out=result))
        else:
            self._calls.append(partial(_copy, partial(function, *arguments, **options), result))
        return result


def _as_tensors(first: Tensor, second: Tensor | float) -> tuple[Tensor, Tensor]:
    """torch would wrap a number again at each call."""
    if isinstance(second, Tensor):
        return first, second
    return first, torch.scalar_tensor(second, dtype=torch.result_type(first, second))


def _copy(call: Callable[[], Any], result: Tensor | tuple[Tensor, ...]) -> None:
    if isinstance(result, Tensor):
        result.copy_(call())
    else:
        for old, new in zip(result, call(), strict=True):
            old.copy_(new)


def _works_in_place(name: str) -> bool:
    """As `add_`, `+=` and `x[i] = y` do."""
    if name.startswith("__"):
        return name == "__setitem__" or (name.startswith("__i") and name != "__invert__")
    return name.endswith("_")


def _is_new_memory(result: object, arguments: Sequence[Any]) -> bool:
    """Views are not, and nor are facts such as a shape."""
    if isinstance(result, tuple) and result:
        result = result[0]
    if not isinstance(result, Tensor):
        return False
    return not (arguments and isinstance(arguments[0], Tensor)) or (
        result.untyped_storage() is not arguments[0].untyped_storage()
    )
