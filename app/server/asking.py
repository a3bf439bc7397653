"""POST /ask and POST /search."""

from typing import Any

from fastapi import APIRouter, Request, Response

from .errors import REFUSALS, Refusal
from .keys import TheCaller, TheRunner
from .replies import event, event_stream, json_response
from .runner import result_of
from .shapes import Answer, Question

_RESPONSES: dict[int | str, dict[str, Any]] = {
    **REFUSALS,
    200: {"model": Answer, "content": {"text/event-stream": {}}},
    422: {"model": Refusal | Answer, "description": "The request, the question or an option is wrong."},
    503: {"model": Answer, "description": "The store or a model failed, and `answer` says how."},
}
router = APIRouter(responses=_RESPONSES)


@router.post("/ask")
async def ask(question: Question, connection: Request, caller: TheCaller, runner: TheRunner) -> Response:
    """Answer a question, with what backs each sentence."""
    events = runner.start(connection, question.request, caller, question.thread_id)
    if question.stream:
        return event_stream(
            event(value.output if name == "result" else value, name) async for name, value in events
        )
    output, status = await result_of(events)
    return json_response(output, status)


@router.post("/search")
async def search(question: Question, connection: Request, caller: TheCaller, runner: TheRunner) -> Response:
    """The best passages, however weak, in `citations`."""
    return await ask(question.model_copy(update={"search_only": True}), connection, caller, runner)
