"""What leaves the server: JSON and events, with nothing about the machine that it runs on."""

import json
import re
from collections.abc import AsyncIterator, Mapping
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from fastapi.responses import Response, StreamingResponse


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
