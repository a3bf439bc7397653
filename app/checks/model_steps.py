"""Run every step that calls a chat model, through the real graph, on a throwaway index."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from langchain_core.documents import Document

from ...core import LastroError, ModelError, Settings
from ...core.trace import warn
from ...graph import build_graph
from ...graph.state import Output
from ...index import Index
from ...index.view import View
from ...models.chat import open_chats
from .encoders import embedder_name, reranker_of
from .findings import Finding, attempt
from .sample import ANSWER, ASIDE, FACT, QUESTION


class ModelStep(NamedTuple):
    name: str
    node: str  # where its model call is logged
    request: dict[str, Any]  # an input that reaches it; steps with the same one share a run
    judge: Callable[[Output], str]  # says what was right, or raises what was wrong


def _judge_analysis(output: Output) -> str:
    analysis = output["execution"]["analysis"]
    if not (analysis and analysis["needs_grounding"] and analysis["language"] == "en"):
        raise ModelError(
            f"An English question that needs documents was described as {json.dumps(analysis)}. "
            "Set LASTRO_LLM_FAST to a stronger model."
        )
    return "It described the question rightly."


def _judge_answer(output: Output) -> str:
    reply = f"The reply was {output['answer'][:200]!r}. Set LASTRO_LLM to a stronger model."
    if not any(ANSWER in citation["quotes"] for citation in output["citations"]):
        raise ModelError(f"The answer carried no valid citation. {reply}")
    if FACT not in output["answer"]:
        raise ModelError(f"The answer left out the figure that its source gives. {reply}")
    if output["unbacked"]:
        warn(f"It added something that no source backs: {output['unbacked'][0][:200]!r}.")
    return "The answer carried a valid citation."


_GROUNDED = {"question": QUESTION, "strategy": "simple_rag"}
STEPS = (
    ModelStep("analysis", "analyze", _GROUNDED, _judge_analysis),
    ModelStep("cited answer", "synthesize", _GROUNDED, _judge_answer),
    ModelStep("direct answer", "direct_answer", {"question": "Hello!"}, lambda _: "It replied."),
)


def check_model_steps(settings: Settings, view: View | None) -> Iterator[Finding]:
    try:
        chats = open_chats(settings)
    except LastroError as error:
        yield Finding("chat model", "failed", str(error))
        return
    if chats is None:
        yield Finding("chat model", "note", "There is none, so answers are quoted. LASTRO_LLM sets one.")
        return
    yield Finding(
        "chat model", "ok", f"{chats.main.name} is set to answer, and {chats.fast.name} to analyse."
    )

    # The encoders that the user already has, so that nothing more is downloaded.
    encoders = {"embedder": embedder_name(settings, view), "reranker": reranker_of(settings, view).model}
    with TemporaryDirectory(prefix="lastro-check-", ignore_cleanup_errors=True) as home:
        yield from _run_steps(settings.model_copy(update={"home": Path(home), **encoders}))


def _run_steps(settings: Settings) -> Iterator[Finding]:
    try:
        Index(settings).ingest([Document(ANSWER), Document(ASIDE)])
    except LastroError as error:
        yield Finding(
            "model steps", "failed", f"They were not tried, since nothing could be indexed. {error}"
        )
        return
    graph, outputs = build_graph(settings), {}
    for step in STEPS:
        if (key := json.dumps(step.request)) not in outputs:
            outputs[key] = graph.invoke(step.request)
        yield attempt(step.name, partial(_verdict, step, outputs[key]))


def _verdict(step: ModelStep, output: Output) -> str:
    execution = output["execution"]
    logged, last = {each["node"]: each for each in execution["steps"]}, execution["steps"][-1]["node"]
    if execution["status"] == "failed" and last == step.node:
        raise ModelError(output["answer"])
    if execution["status"] == "failed" and step.node not in logged:
        raise ModelError(f"It was not reached, since `{last}` failed first: {output['answer']}")
    if step.node not in logged or not logged[step.node]["llm_calls"]:
        raise ModelError("The run did not call the model for this step.")
    if last == step.node:
        for warning in execution["warnings"]:
            warn(warning)
    return f"{step.judge(output)} ({logged[step.node]['ms']:,.0f} ms)"
