"""Every refusal has one shape, OpenAI's, so that its clients show the message."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from ...core import LastroError
from .replies import json_response

_TYPES = {401: "authentication_error", 429: "rate_limit_error", 503: "server_error"}


class Problem(BaseModel):
    message: str
    type: str


class Refusal(BaseModel):
    error: Problem


REFUSALS: dict[int | str, dict[str, Any]] = {"4XX": {"model": Refusal}, 503: {"model": Refusal}}


def problem(status: int, message: str) -> dict[str, Any]:
    return {"error": {"message": message, "type": _TYPES.get(status, "invalid_request_error")}}


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return json_response(problem(status, message), status, headers)


def _http(_: Request, error: HTTPException) -> Response:
    return refusal(error.status_code, error.detail, error.headers)


def _invalid(request: Request, error: RequestValidationError) -> Response:
    if request.method == "POST" and "json" not in request.headers.get("content-type", ""):
        return refusal(415, "Send JSON, with the header Content-Type: application/json.")
    return refusal(422, " ".join(dict.fromkeys(map(_explain, error.errors()[:5]))))


def _explain(found: Mapping[str, Any]) -> str:
    name = ".".join(map(str, found["loc"][1:]))[:100]
    if name == "groups":
        return "A caller's groups come from its API key, so leave `groups` out."
    if ".content." in name:
        return "A message's content must be text."
    if found["type"] == "json_invalid":
        return "The body is not valid JSON."
    return f"`{name or 'body'}`: {found['msg'].removeprefix('Value error, ').rstrip('.')}."


def _unavailable(request: Request, error: LastroError) -> Response:
    return refusal(503, request.app.state.runner.explain(error))


HANDLERS: dict[Any, Any] = {HTTPException: _http, RequestValidationError: _invalid, LastroError: _unavailable}
