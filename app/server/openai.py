"""OpenAI's routes, so that its clients can ask Lastro as they would a model."""

import re
import time
import uuid
from collections.abc import AsyncIterator, Mapping
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field, model_validator

from ...core.text.folding import fold
from ...graph.state import Output
from ..citation_labels import closest_pieces, source_lines, title
from .asking import Message, Options, conversation
from .guard import TheCaller, ThePool
from .pool import Event, Result
from .replies import REFUSALS, event, event_stream, json_response, problem
from .safe_markdown import SafeAnswer, safe_answer, safe_line

# Front ends send keys of their own, which are ignored. One that was meant for Lastro must not be.


# Each option's other spellings, as `_bare` gives them. Case, marks and one slip of the hand are allowed for.
_SPELLINGS = {
    "filters": ("filters", "filter", "filtros", "filtro", "metadatafilter", "searchfilter", "where"),
    "as_of": ("asof", "asofdate", "asat"),
    "top_k": ("topk",),
    "strategy": ("strategy", "strategies", "estrategia"),
    "techniques": ("techniques", "technique", "tecnicas"),
    "groups": ("groups", "group", "grupos"),
}
_NEIGHBOURS = {"topp", "topa", "topn", "stop"}  # sampling options that are as near to `top_k`


def check_keys(body: Mapping[str, Any]) -> None:
    for key in sorted(body.keys() - Options.model_fields.keys()):
        if (meant := _meant(key)) == "groups":
            raise ValueError(f"a caller's groups come from its API key, so leave `{key}` out")
        if meant:
            raise ValueError(f"there is no option `{key}`, so it would be ignored. Write `{meant}`")
        inner = body[key] if _bare(key) in ("extrabody", "lastro", "modelkwargs", "options") else None
        if key == "metadata" and isinstance(body[key], dict):  # its own values are plain text
            inner = {name: value for name, value in body[key].items() if isinstance(value, dict)}
        for meant in filter(None, map(_meant, inner if isinstance(inner, dict) else ())):
            if (key, meant) != ("options", "top_k"):  # there it is Ollama's, for sampling
                raise ValueError(f"`{meant}` would be ignored inside `{key}`. Options go beside `messages`")


def _meant(key: str) -> str | None:
    if (bare := _bare(key)) in _NEIGHBOURS:
        return None
    if bare.endswith(("filter", "filters")):
        return "filters"
    return next((name for name, forms in _SPELLINGS.items() if any(_is_near(bare, f) for f in forms)), None)


def _bare(key: str) -> str:
    return re.sub(r"[\W_]", "", fold(key))


def _is_near(key: str, form: str) -> bool:
    """Whether one letter added, dropped, changed or moved makes the one the other."""

    def shortened(word: str) -> set[str]:
        return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}

    return abs(len(key) - len(form)) <= 1 and len(key) > 3 and not shortened(key).isdisjoint(shortened(form))


MODEL = {"id": "lastro", "object": "model", "created": 0, "owned_by": "lastro"}
RULE = "\n\n---\n"  # parts an answer from its sources

router = APIRouter(prefix="/v1", responses=REFUSALS)


class StreamOptions(BaseModel):
    include_usage: bool = False


class ChatRequest(Options):
    """Sampling options, tools and system messages are accepted and ignored."""

    model: str = "lastro"
    messages: list[Message] = Field(min_length=1)
    stream: bool | None = False
    stream_options: StreamOptions | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, body: Any) -> Any:
        if isinstance(body, dict):
            check_keys(body)
        return body


@router.get("/models")
async def models(_: TheCaller) -> dict[str, Any]:
    return {"object": "list", "data": [MODEL]}


@router.get("/models/lastro")
async def model(_: TheCaller) -> dict[str, Any]:
    return MODEL


@router.post("/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
async def complete(chat: ChatRequest, connection: Request, caller: TheCaller, pool: ThePool) -> Response:
    """The message ends with its sources. `lastro` holds the whole output, as /ask returns it."""
    messages = [_without_sources(message) for message in chat.messages]
    events = pool.start(connection, conversation(messages) | chat.options, caller)
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": MODEL["id"]}
    if chat.stream:
        # The status line waits for the first token, so that an early failure is an HTTP error.
        first = await anext(each async for each in events if each[0] != "step")
        if first[0] == "result":
            _raise_if_failed(first[1])
        with_usage = bool(chat.stream_options and chat.stream_options.include_usage)
        return event_stream(_chunks(first, events, head | {"object": "chat.completion.chunk"}, with_usage))

    *earlier, (_, result) = [each async for each in events]
    _raise_if_failed(result)
    output, pieces = result.output, [value["text"] for name, value in earlier if name == "token"]
    # In the stream's own pieces, so that both ways give one text.
    answer = "".join(
        map(SafeAnswer().add, pieces if "".join(pieces) == output["answer"] else [output["answer"]])
    )
    message = {"role": "assistant", "content": answer + _backing(output)}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    return json_response(
        head | {"object": "chat.completion", "choices": choices, "usage": _usage(output), "lastro": output}
    )


async def _chunks(
    first: Event, events: AsyncIterator[Event], head: dict[str, Any], with_usage: bool
) -> AsyncIterator[str]:
    def chunk(delta: dict[str, str], finish: str | None = None, **more: Any) -> str:
        return event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more})

    yield chunk({"role": "assistant", "content": ""})
    (name, value), answer = first, SafeAnswer()
    while name != "result":
        if name == "token":
            yield chunk({"content": answer.add(value["text"])})
        name, value = await anext(events)
    output, status = value
    if status != 200:
        yield event(problem(503, safe_answer(output["answer"])))
        return
    yield chunk({"content": answer.add(output["answer"] if first[0] == "result" else "") + _backing(output)})
    yield chunk({}, "stop", lastro=output)
    if with_usage:
        yield event(head | {"choices": [], "usage": _usage(output)})
    yield "data: [DONE]\n\n"


def _raise_if_failed(result: Result) -> None:
    if result.status != 200:
        status = 400 if result.status == 422 else result.status
        raise HTTPException(status, safe_answer(result.output["answer"]))


def _backing(output: Output) -> str:
    """Most clients show only the message, so it says all that a reader must know."""
    closest = [f"{label}: “{piece}”" for label, piece in closest_pieces(output["closest"])]
    blocks = []
    for name, lines in (
        ("unbacked", output["unbacked"]),
        ("sources", source_lines(output["citations"])),
        ("closest", closest),
        ("warnings", [line for line in output["execution"]["warnings"] if line != output["answer"]]),
    ):
        if lines:
            blocks.append("\n".join([title(name, output), *(f"- {safe_line(line)}" for line in lines)]))
    return RULE + "\n\n".join(blocks) if blocks else ""


def _without_sources(message: Message) -> Message:
    if message.role != "assistant":
        return message
    return Message(role="assistant", content=message.text.rpartition(RULE)[0] or message.text)


def _usage(output: Output) -> dict[str, int]:
    steps = output["execution"]["steps"]
    read, written = sum(step["tokens_in"] for step in steps), sum(step["tokens_out"] for step in steps)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
