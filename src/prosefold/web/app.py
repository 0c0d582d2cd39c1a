"""The routes. A request names one of the models that the server was started with, never a path."""

import json
from collections.abc import AsyncIterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response, StreamingResponse
from fastapi.staticfiles import StaticFiles

from prosefold.corpus.example import Example
from prosefold.corpus.outputs import json_line, table_lines
from prosefold.lab.comparison.ratings import Ratings
from prosefold.support.errors import UserError
from prosefold.support.files import decode
from prosefold.support.limits import MOST_WAITING
from prosefold.web import messages
from prosefold.web.guard import Guard
from prosefold.web.worker import ModelFailed, Worker
from prosefold.write.writer import Brief, as_source, briefs_for

_SEARCH = {"words", "beam", "temperature"}
_FAILED = "the model failed on this input"


def create_app(
    workers: Mapping[str, Worker], ratings: Ratings | None, most_waiting: int = MOST_WAITING
) -> FastAPI:
    problems: Any = {status: {"model": messages.Problem} for status in (413, 422, 503)}
    app = FastAPI(
        title="prosefold", version=version("prosefold"), responses=problems,
        docs_url=None, redoc_url=None,  # both would load from a CDN
    )  # fmt: skip
    app.add_middleware(Guard, most_waiting=most_waiting)
    for kind in (UserError, RequestValidationError, ModelFailed, OSError, 400):
        app.add_exception_handler(kind, _problem)

    @app.get("/api/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/api/models")
    async def models() -> dict[str, Any]:
        """The models for each task, the default first, and whether there are outputs to rate."""
        names = {t: [n for n, w in workers.items() if w.task == t] for t in ("summary", "essay")}
        return names | {"rating": ratings is not None}

    @app.post("/api/text")
    async def text(request: Request) -> dict[str, str]:
        """A text file's bytes, in any usual encoding, to its text."""
        return {"text": decode(await request.body(), "this file")}

    app.include_router(_model_routes(workers))
    if ratings:
        app.include_router(_rating_routes(ratings))
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _model_routes(workers: Mapping[str, Worker]) -> APIRouter:
    routes = APIRouter(prefix="/api")

    def worker(task: str, name: str | None) -> Worker:
        names = [known for known, worker in workers.items() if worker.task == task]
        if not names or name not in (None, *names):
            raise UserError(f"no such model is served; for this task: {', '.join(names) or 'none'}")
        return workers[name or names[0]]

    async def essays(body: messages.WriteRequest, briefs: list[Brief]) -> list[dict[str, Any]]:
        made = await worker("essay", body.model).results(briefs, body.model_dump(include=_SEARCH))
        return [essay.to_dict() for essay in made]

    @routes.post("/summarize", response_model=messages.SummaryAnswer)
    async def summarize(body: messages.SummarizeRequest) -> Response:
        options = body.model_dump(include=_SEARCH | {"seed"})
        (summary,) = await worker("summary", body.model).results([body.text], options)
        return JSONResponse(summary.to_dict())

    @routes.post("/write", response_model=messages.WriteAnswer)
    async def write(body: messages.WriteRequest) -> Response:
        made = await essays(body, _briefs(body))
        return JSONResponse(made[0] | {"essays": made})

    @routes.post("/write/stream")
    async def write_stream(body: messages.WriteRequest) -> Response:
        """The same essays as JSON Lines, each as soon as it is written."""
        first, *others = _briefs(body)
        opening = await essays(body, [first])  # so that a mistake still gets its status

        async def lines() -> AsyncIterator[str]:
            yield json_line(opening[0])
            try:
                for brief in others:
                    yield json_line((await essays(body, [brief]))[0])
            except ModelFailed:
                yield json.dumps({"detail": _FAILED}) + "\n"

        return StreamingResponse(lines(), media_type="application/x-ndjson")

    return routes


def _rating_routes(ratings: Ratings) -> APIRouter:
    routes = APIRouter(prefix="/api/rate")

    @routes.post("/next")
    async def next_item(body: messages.Rater) -> dict[str, Any]:
        """The next output for this rater, without its system's name."""
        return ratings.next_for(body.rater)

    @routes.post("")
    async def rate(body: messages.Rating) -> dict[str, Any]:
        """Saves a rating, and gives the next output."""
        ratings.add(body.rater, body.item, body.scores)
        return ratings.next_for(body.rater)

    @routes.get("/ratings.csv")
    async def all_ratings() -> Response:
        return Response("".join(table_lines(ratings.rows(), ",")), media_type="text/csv")

    @routes.get("/means.csv")
    async def means() -> Response:
        """Each system's means, and the agreement between raters."""
        return Response("".join(table_lines(ratings.means(), ",")), media_type="text/csv")

    return routes


def _briefs(body: messages.WriteRequest) -> list[Brief]:
    if not (source := as_source(body.topics)):
        raise UserError("give at least one topic")
    return list(
        briefs_for([Example("", source, label=body.sentiment or "")] * body.samples, body.seed)
    )


async def _problem(request: Request, error: Exception) -> Response:
    """One short line, which never echoes the input."""
    status, message = 422, str(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = first["loc"][1] if len(first["loc"]) > 1 else None
        cause = "it is blank" if first["type"] == "string_pattern_mismatch" else first["msg"]
        named = isinstance(field, str)
        message = f"{field:.40}: {cause}" if named else "send a JSON object, as application/json"
    elif isinstance(error, ModelFailed):
        status, message = 500, _FAILED
    elif isinstance(error, OSError):
        status, message = 507, f"this could not be saved ({error.strerror}); try again"
    elif not isinstance(error, UserError):
        message = "the body is not JSON in UTF-8"
    return JSONResponse({"detail": message[:300]}, status)
