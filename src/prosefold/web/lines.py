"""An answer in JSON Lines, sent as it is made."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from prosefold.corpus.outputs import json_line
from prosefold.web.problems import STOPPING, refusal_for

_UNREAD_SECONDS = 30  # after which a client that reads nothing loses its turn


class Lines(Response):
    """Nothing is sent before the first line, so that an early mistake still gets its status.

    A later one is the last line, as `{"detail": ...}`.
    """

    def __init__(self, make: Callable[[Callable[[Any], Awaitable[None]]], Awaitable[None]]) -> None:
        """`make` is given the function that sends a line."""
        super().__init__()
        self.make = make

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_line(row: Any, more: bool = True) -> None:
            nonlocal started
            if not started:
                started, headers = True, [(b"content-type", b"application/x-ndjson")]
                await send({"type": "http.response.start", "status": 200, "headers": headers})
            line = json_line(row).encode() if row else b""
            async with asyncio.timeout(_UNREAD_SECONDS):
                await send({"type": "http.response.body", "body": line, "more_body": more})

        last = None
        try:
            await self.make(send_line)
        except TimeoutError:
            return
        except (Exception, asyncio.CancelledError) as error:
            if not started:
                raise
            refusal = refusal_for(error) if isinstance(error, Exception) else STOPPING
            last = {"detail": refusal.detail}
        await send_line(last, more=False)
