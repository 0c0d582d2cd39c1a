"""A summarizer's queue. The articles that wait are taken as one batch."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from prosefold.documents.document import Document
from prosefold.summarize.summarizer import Summarizer
from prosefold.support.workers import cores
from prosefold.web.problems import Refusal, refusal_for
from prosefold.web.runners import Processes, Thread

Article = str | Document
Options = dict[str, Any]
Answer = dict[str, Any]

_MOST_PROCESSES = 8
_PROCESS_BATCH, _THREAD_BATCH = 8, 32  # articles
_BATCH_CHARACTERS = 200_000  # so that an article does not wait for a book in its batch


@dataclass(frozen=True, eq=False)
class _Job:
    article: Article
    options: Options
    answer: asyncio.Future[Answer]

    @property
    def size(self) -> int:
        return len(self.article if isinstance(self.article, str) else self.article.text)


class SummaryWorker:
    def __init__(self, model: Summarizer | Callable[[], Summarizer]) -> None:
        """Give a function in place of the model, and it is loaded when it is first needed."""
        self.counts_sentences = not callable(model) and model.engine.counts_sentences
        self._processes: Processes | None = None
        if not callable(model) and model.engine.suits_workers:
            self._batch, self._at_once = _PROCESS_BATCH, max(2, min(cores(), _MOST_PROCESSES))
            self._processes = Processes(partial(_answers, model), self._at_once)
            self._run = self._processes.run
        else:
            load = cache(model) if callable(model) else lambda: model
            self._batch, self._at_once = _THREAD_BATCH, 1
            self._run = partial(Thread().run, lambda *batch: _answers(load(), *batch))
        self._waiting: list[_Job] = []
        self._running: set[asyncio.Task[None]] = set()

    async def warm_up(self) -> None:
        """Starts two processes, so that neither the first request nor one beside it waits."""
        if self._processes:
            await asyncio.gather(*(self._run(["It is ready."], {}) for _ in range(2)))

    def close(self) -> None:
        if self._processes:
            self._processes.close()

    async def summarize(self, articles: Sequence[Article], options: Options) -> list[Answer]:
        """A long list joins the queue a part at a time, so that others get their turns."""
        answers: list[Answer] = []
        loop, part = asyncio.get_running_loop(), self._batch * self._at_once
        for start in range(0, len(articles), part):
            jobs = [
                _Job(each, options, loop.create_future()) for each in articles[start : start + part]
            ]
            self._waiting += jobs
            self._start_batches()
            try:
                answers += await asyncio.gather(*(job.answer for job in jobs))
            finally:
                for job in jobs:
                    job.answer.cancel()
        return answers

    def _start_batches(self) -> None:
        while len(self._running) < self._at_once and (jobs := self._next_batch()):
            task = asyncio.create_task(self._answer(jobs))
            self._running.add(task)
            task.add_done_callback(self._finished)
            for job in jobs:
                job.answer.add_done_callback(partial(_cancel_if_unwanted, task, jobs))

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._running.remove(task)
        self._start_batches()

    def _next_batch(self) -> list[_Job]:
        """The oldest job that is still wanted, and others with its options."""
        wanted = [job for job in self._waiting if not job.answer.done()]
        batch: list[_Job] = []
        self._waiting, size = [], 0
        for job in wanted:
            fits = len(batch) < self._batch and size + job.size <= _BATCH_CHARACTERS
            if job is wanted[0] or (fits and job.options == wanted[0].options):
                batch.append(job)
                size += job.size
            else:
                self._waiting.append(job)
        return batch

    async def _answer(self, jobs: list[_Job]) -> None:
        try:
            answers = await self._run([job.article for job in jobs], jobs[0].options)
        except Exception as error:
            answers = [refusal_for(error)] * len(jobs)
        for job, answer in zip(jobs, answers, strict=True):
            if job.answer.done():
                continue
            if isinstance(answer, Refusal):
                job.answer.set_exception(answer)
            else:
                job.answer.set_result(answer)


def _cancel_if_unwanted(task: asyncio.Task[None], jobs: list[_Job], _: object) -> None:
    if all(job.answer.cancelled() for job in jobs):
        task.cancel()


def _answers(
    model: Summarizer, articles: list[Article], options: Options
) -> list[Answer | Refusal]:
    try:
        return [summary.to_dict() for summary in model.stream(articles, **options)]
    except Exception as error:
        if len(articles) == 1:
            return [refusal_for(error)]
        # One bad article must not fail its neighbours.
        return [_answers(model, [article], options)[0] for article in articles]
