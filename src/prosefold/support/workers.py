"""Python work on several cores. Unlike multiprocessing, joblib never reruns the user's script."""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import joblib

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 8
_IDLE_SECONDS = 30  # after which a worker ends


def in_parts(work: Callable[[Sequence[T]], R], rows: Sequence[T], cores: int) -> list[R]:
    """`work` on each core's part of `rows`, in order. One core needs no other process."""
    count = min(cores, _MOST_WORKERS)
    size = -(-len(rows) // count)
    workers = joblib.Parallel(
        count,
        max_nbytes=None,
        idle_worker_timeout=_IDLE_SECONDS,
        initializer=_serve,
        initargs=(os.getpid(),),
    )
    return workers(joblib.delayed(work)(rows[at : at + size]) for at in range(0, len(rows), size))


def _serve(parent: int) -> None:
    """Leaves Ctrl-C to the parent. If that is killed, a worker would wait on its pipe for ever."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
