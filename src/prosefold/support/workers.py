"""Python work on several cores. Unlike multiprocessing, joblib never reruns the user's script."""

import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from multiprocessing import Pipe
from typing import Any

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from prosefold.support.errors import UserError

_MOST_WORKERS = 8  # of `in_parts`
_IDLE_SECONDS = 30  # after which such a worker ends
_AHEAD = 4  # batches for each worker, so that one slow batch leaves no core idle
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_work: Callable[[Any], Any]  # in a worker of `_pool`


def cores() -> int:
    """Those that this process may use, within any container's quota."""
    return joblib.cpu_count()


def in_parts[T, R](work: Callable[[Sequence[T]], R], rows: Sequence[T], cores: int) -> list[R]:
    """`work` on each core's part of `rows`, in order. One core needs no other process."""
    count = min(cores, _MOST_WORKERS)
    size = -(-len(rows) // count)
    workers = joblib.Parallel(
        count,
        max_nbytes=None,
        idle_worker_timeout=_IDLE_SECONDS,
        initializer=_serve,
        initargs=(_lifeline(os.getpid())[0],),
    )
    return workers(joblib.delayed(work)(rows[at : at + size]) for at in range(0, len(rows), size))


def streamed[T, R](
    work: Callable[[list[T]], list[R]],
    batches: Iterable[list[T]],
    count: int,
    crashed: Callable[[T], R],
) -> Iterator[R]:
    """Each item's result, in order, from `count` workers. Only a few batches are under way.

    `work` is sent to each worker once. An item that ends its worker gets `crashed(item)`.
    """
    remaining, sent = iter(batches), pickle.dumps(work)
    waiting: deque[list[T]] = deque()
    while True:
        with suppress(BrokenProcessPool), _pool(sent, count) as pool:
            futures: deque[Any] = deque()
            while True:
                for batch in islice(remaining, count * _AHEAD - len(waiting)):
                    waiting.append(batch)
                    futures.append(pool.submit(_do, batch))
                if not waiting:
                    return
                yield from futures.popleft().result()
                waiting.popleft()
        yield from _one_by_one(sent, deque(item for batch in waiting for item in batch), crashed)
        waiting.clear()


def when_ready[T, R](
    work: Callable[[T], R], items: Sequence[T], waits_for: Sequence[int | None], count: int
) -> Iterator[tuple[int, R]]:
    """Each item's number and result, as it ends. One starts after the one that it `waits_for`."""
    with _pool(pickle.dumps(work), count) as pool:

        def started(after: int | None) -> dict[Any, int]:
            return {pool.submit(_do, items[n]): n for n, w in enumerate(waits_for) if w == after}

        try:
            running = started(None)
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield (number := running.pop(future)), future.result()
                    running |= started(number)
        except BrokenProcessPool as error:
            raise UserError("a job was killed, perhaps for want of memory; try fewer") from error


def _one_by_one[T, R](work: bytes, items: deque[T], crashed: Callable[[T], R]) -> Iterator[R]:
    while items:
        with _pool(work, 1) as pool:
            pool.submit(int).result()  # a worker that cannot even start is no item's fault
            try:
                while items:
                    yield from pool.submit(_do, [items[0]]).result()
                    items.popleft()
            except BrokenProcessPool:
                yield crashed(items.popleft())


@contextmanager
def _pool(work: bytes, count: int) -> Iterator[Any]:
    arguments = _lifeline(os.getpid())[0], work
    pool = ProcessPoolExecutor(count, initializer=_serve, initargs=arguments, env=_ONE_THREAD)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _do(item: Any) -> Any:
    return _work(item)


@cache
def _lifeline(process: int) -> tuple[Any, Any]:
    """A pipe that `process` never writes to. The system closes it when that process ends."""
    return Pipe(duplex=False)


def _serve(lifeline: Any, work: bytes | None = None) -> None:
    """Leaves Ctrl-C to the parent. If that is killed, a worker would wait on its pipe for ever."""
    global _work

    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    if work:
        _work = pickle.loads(work)
