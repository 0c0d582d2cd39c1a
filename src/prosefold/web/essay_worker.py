"""A writer's turns. Its requests advance one step each, in a round."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

from prosefold.runtime.download import Download, DownloadError, Progress, Report, Source
from prosefold.support.errors import UserError
from prosefold.web.problems import Refusal, log
from prosefold.web.runners import Thread, aside
from prosefold.write.essay import Essay
from prosefold.write.writer import Topics, Writer

Event = dict[str, Any]  # with one key: "progress", "text" or "done"
Tell = Callable[[Event], Awaitable[None]]

_AT_ONCE = 4  # turns under way, each of which holds a language model's cache
_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Unopened:
    """A writer that is opened when it is first needed."""

    open: Callable[[], Writer]
    backbone: Callable[[], Source] | None = None  # which must be downloaded before that


class _Abandoned(Exception):
    pass


class EssayWorker:
    def __init__(self, model: Writer | Unopened) -> None:
        self._model, self._thread = model, Thread()
        self._places = asyncio.Semaphore(_AT_ONCE)
        # Both by the download's name: requests that need the same one watch the same progress.
        self._preparing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._progress: dict[str, Progress] = {}

    async def write(self, topics: Topics, options: dict[str, Any], tell: Tell) -> None:
        """Tells of any download, then of each essay's text as it comes, and of its end."""
        try:
            writer = await self._writer(tell)
            turns = await aside(partial(writer.unfold_in_turns, topics, **options))
            download = await aside(writer.download_needed, topics)
            await self._prepare(download, partial(writer.prepare, topics), tell)
        except DownloadError as error:
            raise Refusal(502, str(error)) from error
        for turn in turns:
            async with self._places:
                await self._take(turn, tell)

    async def _take(self, turn: Generator[str | Essay], tell: Tell) -> None:
        try:
            while (step := await self._thread.run(next, turn, None)) is not None:
                if isinstance(step, Essay):
                    await tell({"done": step.to_dict()})
                elif step:
                    await tell({"text": step})
        finally:
            self._thread.executor.submit(turn.close)  # after the step that may be under way

    async def _writer(self, tell: Tell) -> Writer:
        if isinstance(self._model, Unopened) and self._model.backbone:
            source = await aside(self._model.backbone)
            fetch = partial(source.fetch, check=lambda _: None)
            await self._prepare(await aside(source.missing), fetch, tell)
        return await self._thread.run(self._open)

    def _open(self) -> Writer:
        if isinstance(self._model, Unopened):
            try:
                self._model = self._model.open()
            except UserError as error:  # its advice is for the server's owner
                log.error("%s", error)
                raise Refusal(502, "this model cannot be opened; choose another") from error
        return self._model

    async def _prepare(
        self, download: Download | None, prepare: Callable[[Report], object], tell: Tell
    ) -> None:
        """Waits for `prepare` and passes its progress on. To be cancelled stops it too."""
        name, told, left = download.name if download else "", None, threading.Event()

        def report(progress: Progress) -> None:
            if left.is_set():
                raise _Abandoned
            self._progress[name] = progress

        async def in_its_turn() -> None:
            async with self._preparing[name]:
                try:
                    await aside(prepare, report)
                finally:
                    left.set()
                    self._progress.pop(name, None)

        if download:
            told = Progress("download", name, 0, download.size)
            await tell({"progress": told._asdict()})
        task = asyncio.create_task(in_its_turn())
        try:
            while not (await asyncio.wait([task], timeout=_REPORT_SECONDS))[0]:
                if (progress := self._progress.get(name)) and progress != told:
                    told = progress
                    await tell({"progress": progress._asdict()})
            task.result()
        finally:
            task.cancel()
