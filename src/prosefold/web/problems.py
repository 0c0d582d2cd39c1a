"""Whatever goes wrong, as a status and one plain line that never echoes the input."""

import logging
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from prosefold.support.errors import UserError
from prosefold.support.files import sound

log = logging.getLogger("prosefold")

_NOT_JSON = "send a JSON object in UTF-8, as application/json"
_CAUSES = {  # by pydantic's name for the fault
    "missing": "it is missing",
    "extra_forbidden": "there is no such field",
    "string_pattern_mismatch": "it is blank",
    "string_too_short": "it is blank",
    "string_too_long": "give at most {max_length:,} characters",
    "too_long": "give at most {max_length:,}",
    "greater_than_equal": "give {ge:g} or more",
    "less_than_equal": "give {le:g} or less",
    "string_type": "give text",
    "string_unicode": "it has half of a character, such as a cut emoji",
    "int_type": "give a whole number",
    "int_parsing": "give a whole number",
    "float_type": "give a number",
    "float_parsing": "give a number",
    "finite_number": "give a number",
    "list_type": "give a list",
    "value_error": "{error}",
}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}


class Refusal(Exception):
    def __init__(self, status: int, detail: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(status, detail, headers)  # so that it can come from another process
        self.status, self.detail, self.headers = status, sound(detail[:300]), headers

    def response(self) -> JSONResponse:
        headers = self.headers or _HEADERS.get(self.status)
        return JSONResponse({"detail": self.detail}, self.status, headers)


STOPPING = Refusal(503, "the server is stopping; try again later")


def refusal_for(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, UserError):
        return Refusal(422, str(error))
    if isinstance(error, RequestValidationError):
        return Refusal(422, _in_plain_words(error.errors()[0]))
    if isinstance(error, HTTPException):
        return _about_the_route(error)
    log.error("a request failed: %s", type(error).__name__)  # its message may quote the user's text
    return Refusal(500, "prosefold failed on this input; try another input or model")


def _in_plain_words(fault: dict[str, Any]) -> str:
    field = fault["loc"][1] if len(fault["loc"]) > 1 else None
    if not isinstance(field, str):
        return _NOT_JSON
    cause = _CAUSES.get(fault["type"], "it is not as /openapi.json describes it")
    return f"{field:.40}: {cause.format_map(fault.get('ctx', {}))}"


def _about_the_route(error: HTTPException) -> Refusal:
    if error.status_code == 404:
        return Refusal(404, "there is nothing at this address; /openapi.json lists the routes")
    if error.status_code == 405:
        allowed = (error.headers or {}).get("Allow", "another method")
        return Refusal(405, f"this address takes only {allowed}", {"allow": allowed})
    return Refusal(422, _NOT_JSON)
