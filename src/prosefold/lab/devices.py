"""Choosing a device, and computing on it as fast as it allows."""

import os

import torch

from prosefold.support.errors import UserError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":  # torchrun gives each process a GPU
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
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
