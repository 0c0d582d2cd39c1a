"""Starting and stopping the server."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import uvicorn

from prosefold import api
from prosefold.runtime.download import Source
from prosefold.runtime.folder import HUB
from prosefold.summarize.summarizer import Summarizer
from prosefold.support.errors import UserError
from prosefold.web.app import Worker, create_app
from prosefold.web.essay_worker import EssayWorker, Unopened
from prosefold.web.guard import Guard, is_loopback
from prosefold.web.summary_worker import SummaryWorker

_DEFAULTS = "summarizer", "essayist"
_SHORTEST_TOKEN = 16
_LAST_SECONDS = 1  # that requests under way have, once the server is told to stop


def serve(
    models: Sequence[str], host: str, port: int, rate: Path | None, device: str, token: str | None
) -> None:
    check_access(host, token)
    with ExitStack() as stack:
        ratings = None
        if rate:
            from prosefold.lab.comparison.ratings import open_ratings

            ratings = stack.enter_context(open_ratings(rate))
        listener = stack.enter_context(_listen(host, port))
        app = create_app(workers_for(models, device), ratings, token)
        name = f"[{host}]" if ":" in host else host
        print(f"http://{name}:{listener.getsockname()[1]}", flush=True)
        Server(app).run([listener])


def check_access(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise UserError(
            f"other machines could call a server on {host or 'every address'}; set PROSEFOLD_TOKEN"
            f" to a secret of {_SHORTEST_TOKEN} characters or more, which they must then send"
        )
    if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable()):
        raise UserError(f"PROSEFOLD_TOKEN must have {_SHORTEST_TOKEN} ASCII characters or more")


def workers_for(models: Sequence[str], device: str) -> dict[str, Worker]:
    """By the names that requests use."""
    workers: dict[str, Worker] = {}
    for location in models or _DEFAULTS:
        name = location if location.startswith(HUB) else Path(location).resolve().name
        if name in workers:
            raise UserError(f"two models are named {name}; rename a folder")
        model = api.load(location, device=device)
        workers[name] = (
            SummaryWorker(model) if isinstance(model, Summarizer) else EssayWorker(model)
        )
    return workers if models else workers | _of_the_lab(device)


def _of_the_lab(device: str) -> dict[str, Worker]:
    """The other bundled models, where their libraries are installed. Each opens when asked for."""
    workers: dict[str, Worker] = {}
    if find_spec("torch"):
        workers["rewriter"] = SummaryWorker(lambda: api.load("rewriter", device=device))
        workers["writer"] = EssayWorker(Unopened(lambda: api.load("writer", device=device)))
        workers["writer-zh"] = EssayWorker(Unopened(lambda: api.load("writer-zh", device=device)))
    if all(map(find_spec, ["torch", "transformers", "peft"])):
        adapted = Unopened(lambda: api.load("writer-lm", device=device), _writer_lms_backbone)
        workers["writer-lm"] = EssayWorker(adapted)
    return workers


def _writer_lms_backbone() -> Source:
    from prosefold.lab.backbones.loading import BUNDLED_BACKBONE

    return Source(*BUNDLED_BACKBONE)


class Server(uvicorn.Server):
    def __init__(self, guard: Guard) -> None:
        config = uvicorn.Config(
            guard, access_log=False, log_level="warning", ws="none", proxy_headers=False,
            timeout_graceful_shutdown=3 * _LAST_SECONDS,  # for a client that reads no answer
        )  # fmt: skip
        super().__init__(config)
        self.guard = guard

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(_LAST_SECONDS, self.guard.cancel_all)
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise UserError(
            f"the port {port} of {host} cannot be used; choose another --port or --host"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
