"""Working as one of several processes, which `torchrun` starts. Alone, all of this is free."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import torch
import torch.distributed as distributed
from torch import Tensor

from prosefold.support.errors import UserError


def count() -> int:
    return distributed.get_world_size() if _is_joined() else 1


def rank() -> int:
    return distributed.get_rank() if _is_joined() else 0


def leads() -> bool:
    """Only the leader writes files and reports."""
    return rank() == 0


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "MASTER_ADDR" not in os.environ or _is_joined():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


@contextmanager
def leader_first() -> Iterator[None]:
    """The others enter once the leader has left, and fail with it."""
    if not leads() and (problem := agreed(None)):
        raise UserError(problem)
    try:
        yield
    except (UserError, OSError) as error:
        if leads():
            agreed(str(error))
        raise
    if leads():
        agreed(None)


def agreed[T](value: T) -> T:
    """The leader's value, for what depends on a clock."""
    if count() == 1:
        return value
    held = [value]
    distributed.broadcast_object_list(held, 0, device=torch.device("cpu"))
    return held[0]


def gathered[T](value: T) -> list[T]:
    """Every process's value, by rank."""
    values = [value] * count()
    if count() > 1:
        distributed.all_gather_object(values, value)
    return values


def interleaved[T](share: Iterator[T]) -> Iterator[T]:
    """All processes' results in order, where each has made every `count()`th."""
    if count() == 1:
        yield from share
    while any(parts := gathered(list(islice(share, 256)))):
        yield from (part[n] for n in range(len(parts[0])) for part in parts if n < len(part))


def overall_mean(total: Tensor, terms: Tensor | int) -> Tensor:
    """`total / terms`, weighted so that the processes' mean is the mean over all their terms."""
    if count() == 1:
        return total / terms
    everyones = torch.as_tensor(terms, device=total.device).clone()
    distributed.all_reduce(everyones)
    return total * count() / everyones


def average(grads: Sequence[Tensor]) -> None:
    """In place, over the processes."""
    if count() > 1:
        flat = torch.cat([grad.flatten() for grad in grads])
        distributed.all_reduce(flat)
        for grad, mean in zip(grads, flat.split([grad.numel() for grad in grads]), strict=True):
            grad.copy_(mean.view(grad.shape) / count())


def _is_joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()
