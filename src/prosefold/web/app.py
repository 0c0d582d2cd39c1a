"""The application: the page, the routes of each task, and the guard before them."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from prosefold import __version__
from prosefold.documents.reading import read_document
from prosefold.support.limits import MOST_FILE_BYTES, MOST_WAITING
from prosefold.web import messages, model_routes
from prosefold.web.essay_worker import EssayWorker
from prosefold.web.guard import Guard
from prosefold.web.problems import refusal_for
from prosefold.web.runners import Processes
from prosefold.web.summary_worker import SummaryWorker

if TYPE_CHECKING:
    from prosefold.lab.comparison.ratings import Ratings

Worker = SummaryWorker | EssayWorker

_STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {  # the system's own table may be wrong, as Windows' often is
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
_READERS = 2  # processes, so that one long file keeps no other waiting


def create_app(
    workers: Mapping[str, Worker],
    ratings: Ratings | None = None,
    token: str | None = None,
    most_waiting: int = MOST_WAITING,
) -> Guard:
    """`workers` are by the names that requests use, each task's default first."""
    summarizers = {name: w for name, w in workers.items() if isinstance(w, SummaryWorker)}
    writers = {name: w for name, w in workers.items() if isinstance(w, EssayWorker)}
    readers = Processes(read_document, _READERS)

    @asynccontextmanager
    async def with_processes(_: FastAPI) -> AsyncIterator[None]:
        await asyncio.gather(*(worker.warm_up() for worker in summarizers.values()))
        yield
        readers.close()
        for worker in summarizers.values():
            worker.close()

    problems: Any = {status: {"model": messages.Problem} for status in (413, 422, 503)}
    app = FastAPI(
        title="prosefold", version=__version__, responses=problems,
        lifespan=with_processes, docs_url=None, redoc_url=None,  # both would load from a CDN
    )  # fmt: skip
    app.add_middleware(_Refusing)
    for kind in (RequestValidationError, HTTPException):  # FastAPI would answer these its own way
        app.add_exception_handler(kind, _refuse)
    model_routes.add_summary_routes(app, summarizers, readers)
    model_routes.add_essay_routes(app, writers)

    @app.get("/api/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/api/models")
    async def models() -> dict[str, Any]:
        """The models for each task, the default first, and whether there are outputs to rate."""
        return {
            "summary": list(summarizers),
            "essay": list(writers),
            "count_sentences": [name for name, w in summarizers.items() if w.counts_sentences],
            "most_file_bytes": MOST_FILE_BYTES,
            "rating": ratings is not None,
        }

    if ratings:
        from prosefold.web.rating_routes import add_rating_routes

        add_rating_routes(app, ratings)
    for path in _STATIC.iterdir():
        if path.suffix in _MEDIA_TYPES:
            _add_file(app, f"/{path.name}", path)
    _add_file(app, "/", _STATIC / "index.html")
    return Guard(app, token, most_waiting)


def _add_file(app: FastAPI, address: str, path: Path) -> None:
    async def send_file(_: Request) -> Response:
        return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])

    app.add_route(address, send_file, include_in_schema=False)


async def _refuse(_: Request, error: Exception) -> Response:
    return refusal_for(error).response()


class _Refusing:
    """Answers for any exception. A handler for all would have it logged too, with users' text."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self.app(scope, receive, send)
        except Exception as error:
            if scope["type"] != "http":
                raise
            await refusal_for(error).response()(scope, receive, send)
