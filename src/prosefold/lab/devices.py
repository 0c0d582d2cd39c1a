"""Choosing a device, and computing on it as fast as it allows."""

import os

import torch

from prosefold.support.errors import UserError

# torch keeps up to 1,024 CPU kernels, one for each shape, and with them gigabytes. Batches seldom
# repeat a shape. These limits are read when the first kernel is built, so they are set on import.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "96")


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        own = os.environ.get("LOCAL_RANK", 0)  # torchrun gives each process a GPU
        return torch.device(f"cuda:{own}" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"the device {name} is not available here; try auto or cpu") from error
    return device


def mixed_precision(device: torch.device, precision: str) -> torch.autocast:
    """bfloat16 products, on hardware that has instructions for them."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native and precision == "auto")
