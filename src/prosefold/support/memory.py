"""Settings for the whole process. The command and training make them; `load` never does."""

import ctypes
import os
import platform
from collections.abc import Iterable, Iterator

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # glibc's malloc.h
_A_BATCH = 16  # results


def keep_freed_memory() -> None:
    """Has glibc reuse large blocks. Otherwise each large tensor is paid for in page faults."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 28)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)  # never


def in_flat_memory[T](results: Iterable[T]) -> Iterator[T]:
    """Gives the heap's holes back between batches.

    glibc before 2.38 cannot reuse a tensor's hole for another of the same size, so they pile up.
    """
    libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
    for count, result in enumerate(results, 1):
        yield result
        if libc and count % _A_BATCH == 0:
            libc.malloc_trim(0)


def keep_few_kernels() -> None:
    """torch keeps up to 1,024 CPU kernels, one for each shape, and with them gigabytes.

    It reads these limits as it builds its first kernel.
    """
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "96")
