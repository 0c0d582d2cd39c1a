"""What stands before every request: who may call, how much they may send, and how many at once."""

import asyncio

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prosefold.support.limits import MOST_BODY_BYTES, MOST_WAITING

_OWN_NAMES = ("127.0.0.1", "localhost")
_BODY_SECONDS = 30
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


class _Refusal(Exception):
    pass


class Guard:
    def __init__(self, app: ASGIApp, most_waiting: int = MOST_WAITING) -> None:
        self.app, self.most_waiting, self.waiting = app, most_waiting, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        async def body_first() -> Message:
            return unread.pop() if unread else await receive()

        waits = scope["method"] == "POST"  # so the page and the health check answer under load
        self.waiting += waits
        try:
            _check_caller(Headers(scope=scope), scope["path"])
            if waits and self.waiting > self.most_waiting:
                raise _Refusal(503, "too many requests are waiting; try again shortly")
            unread = [await _body(receive, Headers(scope=scope))]
            await self.app(scope, body_first, with_headers)
        except _Refusal as refusal:
            status, message = refusal.args
            retry = {"retry-after": "1"} if status == 503 else None
            await JSONResponse({"detail": message}, status, retry)(scope, receive, with_headers)
        finally:
            self.waiting -= waits
        return None


def _check_caller(headers: Headers, path: str) -> None:
    """Another site's page sends its own origin or, if its name was pointed here, its own host."""
    host = headers.get("host", "")
    ours = host.partition(":")[0] in _OWN_NAMES and headers.get("origin") in (
        None,
        f"http://{host}",
    )
    if not ours or (path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
        raise _Refusal(403, "only this machine's programs and prosefold's own page may call")


async def _body(receive: Receive, headers: Headers) -> Message:
    too_large = _Refusal(413, f"the body is over {MOST_BODY_BYTES:,} bytes; use the command")
    if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
        raise too_large
    body, more = bytearray(), True
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while more:
                message = await receive()
                if message["type"] != "http.request":
                    return message
                body += message.get("body", b"")
                more = message.get("more_body", False)
                if len(body) > MOST_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        raise _Refusal(408, "the body did not arrive in time; send it again") from None
    return {"type": "http.request", "body": bytes(body)}
