"""Starting the server, on this machine's own address only."""

import socket
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import uvicorn

from prosefold import api
from prosefold.lab.comparison.ratings import open_ratings
from prosefold.runtime.folder import HUB
from prosefold.support.errors import UserError
from prosefold.web.app import create_app
from prosefold.web.worker import COMPUTE, Worker

_HOST = "127.0.0.1"


def serve(models: Sequence[str], port: int, rate: Path | None, device: str) -> None:
    with ExitStack() as stack:
        ratings = stack.enter_context(open_ratings(rate)) if rate else None
        try:
            listener = stack.enter_context(socket.create_server((_HOST, port), backlog=1024))
        except (OSError, OverflowError) as error:
            raise UserError(f"the port {port} cannot be used; choose another --port") from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = create_app(workers_for(models, device), ratings)
        print(f"http://{_HOST}:{listener.getsockname()[1]}", flush=True)
        config = uvicorn.Config(app, access_log=False, log_level="warning", ws="none")
        uvicorn.Server(config).run([listener])


def workers_for(models: Sequence[str], device: str) -> dict[str, Worker]:
    """By the name that requests use. The bundled `writer-lm` loads only if it is asked for."""
    workers = {}
    for location in models or ("summarizer", "writer"):
        model = COMPUTE.submit(api.load, location, device=device).result()
        name = location if location.startswith(HUB) else Path(location).resolve().name
        if name in workers:
            raise UserError(f"two models are named {name}; rename a folder")
        workers[name] = Worker(model.task, partial(_itself, model))
    if not models:
        workers["writer-lm"] = Worker("essay", partial(api.load, "writer-lm", device=device))
    return workers


def _itself(model: object) -> object:
    return model
