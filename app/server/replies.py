"""What leaves the server: JSON and events, with nothing about the machine that it runs on."""

import json
import re
from collections.abc import AsyncIterator, Mapping
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response, StreamingResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from ...core import LastroError


def for_remote(output: Mapping[str, Any]) -> Any:
    """A caller learns neither where the files lie nor which other groups may read them."""
    shared = {
        key: [{**found, "metadata": _shared(found["metadata"])} for found in output[key]]
        for key in ("citations", "closest")
    }
    return {**output, **shared}


def json_response(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(_json(value), status, headers, media_type="application/json")


def event(value: Any, name: str | None = None) -> str:
    return (f"event: {name}\n" if name else "") + f"data: {_json(value)}\n\n"


def event_stream(events: AsyncIterator[str]) -> Response:
    # The header keeps nginx from holding the events back.
    return StreamingResponse(events, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


def _json(value: Any) -> str:
    """Half a surrogate pair cannot be encoded, and some clients take the others for a line's end."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub(r"[\x85\u2028\u2029\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _shared(metadata: Mapping[str, Any]) -> dict[str, Any]:
    def is_path(value: Any) -> bool:
        return isinstance(value, str) and any(
            kind(value).is_absolute() for kind in (PurePosixPath, PureWindowsPath)
        )

    return {
        name: value
        for name, value in metadata.items()
        if name != "access" and not (name in ("path", "source", "file_path") and is_path(value))
    }


# Every refusal has one shape, OpenAI's, so that its clients show the message.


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
    return refusal(503, request.app.state.pool.explain(error))


HANDLERS: dict[Any, Any] = {HTTPException: _http, RequestValidationError: _invalid, LastroError: _unavailable}
