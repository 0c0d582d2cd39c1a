"""Rating a comparison's outputs. Only the two exports name the systems."""

from collections.abc import Iterable
from typing import Any

from fastapi import FastAPI
from fastapi.responses import Response

from prosefold.corpus.outputs import Row, table_lines
from prosefold.lab.comparison.ratings import Conflict, Ratings
from prosefold.web import messages
from prosefold.web.problems import Refusal


def add_rating_routes(app: FastAPI, ratings: Ratings) -> None:
    @app.post("/api/rate/next")
    async def item(body: messages.Place) -> dict[str, Any]:
        """An output for this rater, with the scores that they gave it, if any."""
        return ratings.show(body.rater, body.position)

    @app.post("/api/rate")
    async def rate(body: messages.Rating) -> dict[str, Any]:
        """Saves a rating, and answers as /api/rate/next does."""
        try:
            ratings.add(body.rater, body.item, body.scores, body.saves)
        except Conflict as conflict:
            raise Refusal(409, str(conflict)) from conflict
        except OSError as error:
            raise Refusal(507, f"this could not be saved ({error.strerror}); try again") from error
        return ratings.show(body.rater, body.position)

    @app.get("/api/rate/ratings.csv")
    async def all_ratings() -> Response:
        return _csv(ratings.rows()) if ratings.given else _header_alone(ratings.columns)

    @app.get("/api/rate/means.csv")
    async def means() -> Response:
        """Each system's means, and the agreement between raters."""
        return _csv(ratings.means())


def _csv(rows: Iterable[Row]) -> Response:
    return Response("".join(table_lines(rows, ",")), media_type="text/csv")


def _header_alone(columns: list[str]) -> Response:
    return Response(f"\ufeff{','.join(columns)}\r\n", media_type="text/csv")
