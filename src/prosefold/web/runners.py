"""Places to run blocking work, so that the server itself never waits.

Callers are served in the order in which they come, and a cancelled call that has not begun
never does.
"""

import asyncio
import multiprocessing
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from prosefold.support.stopping import STOP
from prosefold.web.problems import refusal_for

_GRACE_SECONDS = 0.5  # for abandoned work to end by itself, which is cheaper than a new process


async def aside[T](work: Callable[..., T], *arguments: Any) -> T:
    """On a thread of its own, which does not keep the program alive. For waiting, not computing."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


class Thread:
    """Always the same one: each thread that calls torch would get a team of OpenMP threads."""

    def __init__(self) -> None:
        self.executor = ThreadPoolExecutor(1)

    async def run[T](self, work: Callable[..., T], *arguments: Any) -> T:
        """To be cancelled also ends a search that is under way."""
        left = threading.Event()

        def stoppably() -> T:
            STOP.set(left)
            return work(*arguments)

        try:
            return await asyncio.wrap_future(self.executor.submit(stoppably))
        finally:
            left.set()


class Processes:
    """They use every core, can be ended in mid-work, and may crash without harm to the server."""

    def __init__(self, work: Callable[..., Any], count: int) -> None:
        """Each is sent `work` once, as it starts, and none starts before it is needed."""
        self._all = [_Process(work) for _ in range(count)]
        self._idle, self._free = list(self._all), asyncio.Semaphore(count)

    async def run(self, *arguments: Any) -> Any:
        await self._free.acquire()
        process = max(self._idle, key=lambda each: each.child is not None)  # a started one, if any
        self._idle.remove(process)
        call = asyncio.wrap_future(process.thread.submit(process.call, arguments))
        call.add_done_callback(lambda _: self._give_back(process))
        try:
            result = await asyncio.shield(call)
        except asyncio.CancelledError:
            call.get_loop().call_later(
                _GRACE_SECONDS, lambda: None if call.done() else process.kill()
            )
            raise
        if isinstance(result, Exception):
            raise result
        return result

    def _give_back(self, process: _Process) -> None:
        self._idle.append(process)
        self._free.release()

    def close(self) -> None:
        for process in self._all:
            process.kill()


class _Process:
    def __init__(self, work: Callable[..., Any]) -> None:
        self.work, self.thread = work, ThreadPoolExecutor(1)
        self.child: multiprocessing.process.BaseProcess | None = None

    def call(self, arguments: tuple[Any, ...]) -> Any:
        """The result, or else the exception."""
        try:
            if self.child is None or not self.child.is_alive():
                self._start()
            self.pipe.send(arguments)
            return self.pipe.recv()
        except (EOFError, OSError) as error:
            self.kill()
            return ChildProcessError(type(error).__name__)

    def _start(self) -> None:
        spawning = multiprocessing.get_context("spawn")  # a fork of threads can deadlock
        self.pipe, far_end = spawning.Pipe()
        child = spawning.Process(target=_answer, args=(far_end,), daemon=True)
        with far_end:
            child.start()
        self.child = child
        self.pipe.send(self.work)

    def kill(self) -> None:
        child, self.child = self.child, None
        if child:
            child.kill()


def _answer(pipe: Connection) -> None:
    """A worker process's life. It ends with the server, which holds the pipe's other end."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, OSError):
        work = pipe.recv()
        while True:
            pipe.send(_outcome(work, pipe.recv()))


def _outcome(work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return work(*arguments)
    except Exception as error:
        return refusal_for(error)
