"""Summarizing and writing. A request names one of the served models, never a path."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request
from fastapi.responses import JSONResponse, Response

from prosefold.support.errors import UserError
from prosefold.web import messages
from prosefold.web.essay_worker import EssayWorker, Event, Tell
from prosefold.web.lines import Lines
from prosefold.web.runners import Processes
from prosefold.web.summary_worker import Answer, Article, SummaryWorker

_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


def add_summary_routes(
    app: FastAPI, workers: Mapping[str, SummaryWorker], readers: Processes
) -> None:
    async def summaries(articles: list[Article], asked: messages.SummaryOptions) -> list[Answer]:
        return await _chosen(workers, asked.model).summarize(articles, asked.for_the_model())

    @app.post("/api/summarize", response_model=messages.SummaryAnswer)
    async def summarize(body: messages.SummarizeRequest) -> Response:
        (summary,) = await summaries([body.article()], body)
        return JSONResponse(summary)

    @app.post("/api/summarize/batch", response_model=messages.BatchAnswer)
    async def summarize_batch(body: messages.BatchRequest) -> Response:
        """A summary for each text, in order. A blank text gets an empty one."""
        return JSONResponse({"summaries": await summaries(list(body.texts), body)})

    @app.post("/api/summarize/file", response_model=messages.FileAnswer, openapi_extra=_FILE_BODY)
    async def summarize_file(
        request: Request, asked: Annotated[messages.FileRequest, Query()]
    ) -> Response:
        document = await readers.run(await request.body(), asked.name, asked.encoding)
        (summary,) = await summaries([document], asked)
        return JSONResponse(summary | {"text": document.text})

    @app.post("/api/document", response_model=messages.DocumentAnswer, openapi_extra=_FILE_BODY)
    async def read(request: Request, file: Annotated[messages.File, Query()]) -> Response:
        """A file's text and structure, which /api/summarize takes."""
        document = await readers.run(await request.body(), file.name, file.encoding)
        return JSONResponse(vars(document))


def add_essay_routes(app: FastAPI, workers: Mapping[str, EssayWorker]) -> None:
    async def events(body: messages.WriteRequest, tell: Tell) -> None:
        await _chosen(workers, body.model).write(body.topics, body.for_the_model(), tell)

    async def essays(body: messages.WriteRequest, tell: Tell) -> None:
        async def if_done(event: Event) -> None:
            if "done" in event:
                await tell(event["done"])

        await events(body, if_done)

    @app.post("/api/write", response_model=messages.WriteAnswer)
    async def write(body: messages.WriteRequest) -> Response:
        made: list[dict[str, Any]] = []

        async def keep(essay: dict[str, Any]) -> None:
            made.append(essay)

        await essays(body, keep)
        return JSONResponse(made[0] | {"essays": made})

    @app.post("/api/write/stream")
    async def write_stream(body: messages.WriteRequest) -> Response:
        """The same essays as JSON Lines, each as soon as it is written."""
        return Lines(lambda tell: essays(body, tell))

    @app.post("/api/write/live")
    async def write_live(body: messages.WriteRequest) -> Response:
        """JSON Lines: any download's `progress`, then each essay's `text` in pieces, and `done`."""
        return Lines(lambda tell: events(body, tell))


def _chosen[W](workers: Mapping[str, W], name: str | None) -> W:
    if not workers or name not in (None, *workers):
        raise UserError(f"no such model is served; for this task: {', '.join(workers) or 'none'}")
    return workers[name or next(iter(workers))]
