"""A queue for each model, which takes the requests that wait as one batch."""

import asyncio
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from prosefold.recipes.model_settings import Task
from prosefold.support.errors import UserError

_BATCH = 32
_LINGER = 0.005  # seconds: clients that were answered together come back together

# All models load and compute on this one thread. Each thread that calls torch gets a team of
# OpenMP threads, and with more of those than cores, they sleep between calls and are slow to wake.
COMPUTE = ThreadPoolExecutor(1)


@dataclass(frozen=True)
class _Job:
    inputs: Sequence[Any]  # articles or briefs
    options: dict[str, Any]
    future: Future[list[Any]] = field(default_factory=Future)


class Worker:
    def __init__(self, task: Task, load: Callable[[], Any]) -> None:
        """The model is loaded when it is first needed."""
        self.task, self._load = task, cache(load)
        self._waiting: list[_Job] = []
        self._changed = threading.Condition()
        threading.Thread(target=self._work, daemon=True).start()

    async def results(self, inputs: Sequence[Any], options: dict[str, Any]) -> list[Any]:
        job = _Job(inputs, options)
        with self._changed:
            self._waiting.append(job)
            self._changed.notify()
        return await asyncio.wrap_future(job.future)

    def _work(self) -> None:
        while True:
            jobs = [job for job in self._next_batch() if job.future.set_running_or_notify_cancel()]
            COMPUTE.submit(self._run, jobs).result()

    def _next_batch(self) -> list[_Job]:
        """The oldest job, and others with its options."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            while len(self._waiting) < _BATCH and self._changed.wait(_LINGER):
                pass
            batch = [job for job in self._waiting if job.options == self._waiting[0].options][
                :_BATCH
            ]
            self._waiting = [job for job in self._waiting if not any(job is own for own in batch)]
            return batch

    def _run(self, jobs: list[_Job]) -> None:
        if not jobs:
            return
        try:
            model = self._load()
            run = model.follow if self.task == "essay" else model.stream
            results = iter(
                list(run([each for job in jobs for each in job.inputs], **jobs[0].options))
            )
        except Exception as error:
            if len(jobs) > 1:  # one bad request must not fail its neighbours
                for job in jobs:
                    self._run([job])
                return
            if not isinstance(error, UserError):  # its message may quote the user's text
                logging.getLogger("prosefold").error("a request failed: %s", type(error).__name__)
                error = ModelFailed()
            jobs[0].future.set_exception(error)
        else:
            for job in jobs:
                job.future.set_result([next(results) for _ in job.inputs])


class ModelFailed(Exception):
    pass
