"""Settings for the whole process. The command and training make them; `load` never does."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # glibc's malloc.h


def keep_freed_memory() -> None:
    """Has glibc reuse large blocks. Otherwise each large tensor is paid for in page faults."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 28)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)  # never


def keep_few_kernels() -> None:
    """torch keeps up to 1,024 CPU kernels, one for each shape, and with them gigabytes.

    It reads these limits as it builds its first kernel.
    """
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "96")
