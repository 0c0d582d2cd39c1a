"""Every call into torch's private operators, each with the plain path for a build that lacks it.

None of them records a gradient.
"""

import platform

import torch
from torch import Tensor

_onednn_linear = getattr(torch.ops.mkldnn, "_linear_pointwise", None)
_onednn_pack = getattr(torch.ops.mkldnn, "_reorder_linear_weight", None)
_sigmoid_backward = getattr(torch.ops.aten, "sigmoid_backward", None)

# For float32, torch calls MKL, which on AMD processors is two to eight times slower than oneDNN.
_IS_X86 = platform.machine() in ("x86_64", "AMD64")
SMALL = 1 << 19  # multiplications: below this, oneDNN's cost for a call outweighs its speed


def can_pack(weight: Tensor) -> bool:
    usual = weight.is_cpu and weight.ndim == 2 and weight.dtype in (torch.float32, torch.bfloat16)
    return usual and _IS_X86 and _onednn_linear is not None and _onednn_pack is not None


def pack(weight: Tensor) -> Tensor:
    """A copy of one that it `can_pack`, laid out for `linear` on few rows."""
    assert _onednn_pack
    return _onednn_pack(weight.contiguous(), 16)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x Wᵀ + b, by the faster library."""
    large = x.numel() * weight.shape[0] > SMALL and x.dtype == torch.float32
    if _onednn_linear and (weight.is_mkldnn or (large and can_pack(weight))):
        return _onednn_linear.default(x, weight, bias, "none", [], "")
    return torch.nn.functional.linear(x, weight, bias)


def sigmoid_backward_(grad: Tensor, output: Tensor) -> Tensor:
    """The gradient of a sigmoid's input, written over its `output`."""
    if _sigmoid_backward:
        return _sigmoid_backward.grad_input(grad.expand_as(output), output, grad_input=output)
    return output.mul_(1 - output).mul_(grad)
