"""Show the graph's output to a person."""

import json
from collections.abc import Sequence
from textwrap import indent
from typing import Any

from langgraph.graph.state import CompiledStateGraph

from ...core.evidence import heading_of
from ...graph.state import Citation, Execution, Output
from .terminal import counted, show, show_error, show_warning
from .turns import run_turn

BAR = 20  # characters, for a step that took all of the time


def show_turn(
    graph: CompiledStateGraph, request: dict[str, Any], *, explain: bool = False, thread: str | None = None
) -> Output:
    """Run a turn, showing the answer as it is written and then what backs it."""
    streamed = False

    def show_piece(piece: str) -> None:
        nonlocal streamed
        streamed = True
        show(piece, nl=False)

    output = run_turn(graph, request, show_piece, thread)
    if streamed:
        show()
    elif not has_failed(output) and not output["citations"]:
        show(output["answer"] or "Nothing was found.")

    if output["unbacked"]:
        show("\nNot backed by the sources:", fg="yellow", bold=True)
        for sentence in output["unbacked"]:
            show(f"  ! {_one_line(sentence)}", fg="yellow")
    if request.get("search_only"):
        show_passages(output["citations"])
    elif output["citations"]:
        show("\nSources:", bold=True)
        for citation in output["citations"]:
            show(f"  {_source(citation)}")
    if explain:
        _show_steps(output["execution"])
    show_problems(output)
    return output


def show_passages(citations: Sequence[Citation]) -> None:
    for position, citation in enumerate(citations):
        if position:
            show()
        show(f"{_source(citation)}  score {citation['score']:.2f}", bold=True)
        show(indent(citation["passage"].strip(), "    "))


def show_problems(output: Output) -> None:
    """The graph gives an error as the answer and as a warning. It is shown once."""
    for warning in output["execution"]["warnings"]:
        if warning != output["answer"]:
            show_warning(warning)
    if has_failed(output):
        show_error(output["answer"])


def has_failed(output: Output) -> bool:
    return output["execution"]["status"] == "failed"


def _source(citation: Citation) -> str:
    heading = heading_of(citation["metadata"])
    return _one_line(f"[{citation['id']}] {citation['doc_id']}" + (f" ({heading})" if heading else ""))


def _show_steps(execution: Execution) -> None:
    steps = execution["steps"]
    total = sum(step["ms"] for step in steps)
    method = " + ".join(filter(None, [execution["strategy"], *execution["techniques"]])) or "no strategy"
    calls = counted(sum(step["llm_calls"] for step in steps), "model call")
    show(f"\nSteps: {method}, {execution['status']}, {total:,.0f} ms, {calls}", bold=True)
    for step in steps:
        bar = "#" * round(BAR * step["ms"] / (total or 1))
        line = f"  +- {step['node']:<14}{step['ms']:>9,.1f} ms  {bar:<{BAR}}"
        if step["llm_calls"]:
            line += f"  {counted(step['llm_calls'], 'call')}, "
            line += f"{step['tokens_in']:,} tokens in, {step['tokens_out']:,} out"
        show(line.rstrip())
        for name, value in step["detail"].items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            show(f"  |    {name}: {_one_line(text)}", dim=True)


def _one_line(text: str) -> str:
    return " ".join(text.split())
