"""What stands before every request: who may call, how much they may send, and how many at once.

It also ends a request's work when its client leaves, or when the server stops.
"""

import asyncio
import ipaddress
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prosefold.support.limits import MOST_BODY_BYTES, MOST_FILE_BYTES, MOST_LINE_CHARACTERS
from prosefold.web.problems import STOPPING, Refusal

_MORE_BODY_BYTES = {  # these take what the command takes
    "/api/summarize": MOST_LINE_CHARACTERS,
    "/api/summarize/batch": MOST_LINE_CHARACTERS,
    "/api/summarize/file": MOST_FILE_BYTES,
    "/api/document": MOST_FILE_BYTES,
}
_MOST_HELD_BYTES = 2 * MOST_FILE_BYTES  # of all bodies together
_PAUSE_SECONDS = 30  # the longest that a body may stand still
_BUSY = 503, "too many requests are waiting; try again shortly"
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, most_waiting: int) -> None:
        self.app, self.token, self.most_waiting = app, token, most_waiting
        self.bodies: dict[asyncio.Task[None], bytearray] = {}  # of the POSTs under way

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = False

        async def with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check_caller(Headers(scope=scope), scope["path"])
            if scope["method"] != "POST":  # so the page and the health check answer under load
                return await self.app(scope, receive, with_headers)
            if len(self.bodies) >= self.most_waiting:
                raise Refusal(*_BUSY)
            body = bytearray()
            work = asyncio.create_task(self._post(scope, receive, with_headers, body))
            self.bodies[work] = body
            work.add_done_callback(self.bodies.pop)
            await work
        except Refusal as refusal:
            await refusal.response()(scope, receive, with_headers)
        except asyncio.CancelledError:
            if not started:  # only if the server is stopping is anyone there to read this
                await STOPPING.response()(scope, receive, with_headers)
        return None

    def cancel_all(self) -> None:
        for work in self.bodies:
            work.cancel()

    def _check_caller(self, headers: Headers, path: str) -> None:
        if self.token is None:
            _check_same_machine(headers, path)
        elif path.startswith("/api/") and path != "/api/health":  # the page holds nothing private
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = secrets.compare_digest(given.strip().encode(), self.token.encode())
            if scheme.lower() != "bearer" or not right:
                raise Refusal(401, "this server needs its token, as `Authorization: Bearer TOKEN`")

    async def _post(self, scope: Scope, receive: Receive, send: Send, body: bytearray) -> None:
        if not await self._read(scope, receive, body):
            return
        work = asyncio.current_task()
        assert work is not None
        unread: asyncio.Queue[Message] = asyncio.Queue()
        unread.put_nowait({"type": "http.request", "body": body})

        async def cancel_when_left() -> None:
            await receive()  # all that can follow the body is the connection's end
            work.cancel()

        watch = asyncio.create_task(cancel_when_left())
        try:
            await self.app(scope, unread.get, send)
        finally:
            watch.cancel()

    async def _read(self, scope: Scope, receive: Receive, body: bytearray) -> bool:
        """Fills `body`. False if the client left before its end."""
        most = _MORE_BODY_BYTES.get(scope["path"], MOST_BODY_BYTES)
        declared, more = int(Headers(scope=scope).get("content-length", 0)), True
        while max(declared, len(body)) <= most:
            if len(body) > MOST_BODY_BYTES and self._held() > _MOST_HELD_BYTES:
                raise Refusal(*_BUSY)
            if not more:
                return True
            try:
                async with asyncio.timeout(_PAUSE_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise Refusal(408, "the body did not arrive in time; send it again") from None
            if message["type"] != "http.request":
                return False
            body += message.get("body", b"")
            more = message.get("more_body", False)
        raise Refusal(413, f"this is over {most:,} bytes; split it up")

    def _held(self) -> int:
        return sum(map(len, self.bodies.values()))


def is_loopback(name: str) -> bool:
    try:
        return name.lower() == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _check_same_machine(headers: Headers, path: str) -> None:
    """Another site's page sends its own origin or, if its name was pointed here, its own host."""
    host = headers.get("host", "")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    ours = is_loopback(name) and headers.get("origin") in (None, f"http://{host}")
    if not ours or (path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
        raise Refusal(403, "only this machine's programs and prosefold's own page may call")
