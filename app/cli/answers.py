"""Show the graph's output to a person."""

from collections.abc import Sequence
from pathlib import PurePath
from textwrap import indent
from typing import Any

from langgraph.graph.state import CompiledStateGraph

from ...core.evidence import heading_of
from ...graph.answering.versions import edition, standing
from ...graph.state import Citation, Output
from ...tools.tables import cell
from .explanation import show_groundedness, show_steps
from .terminal import one_line, show, show_error, show_warning
from .turns import run_turn

STOPPED = "Stopped."  # the answer of a run that Ctrl-C ended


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
            show(f"  ! {one_line(sentence)}", fg="yellow")
    if request.get("search_only"):
        show_passages(output["citations"])
    elif output["citations"]:
        show("\nSources:", bold=True)
        for source in _sources(output["citations"]):
            show(f"  {source}")
    show_groundedness(output["execution"], even_if_quoted=explain)
    if explain:
        show_steps(output["execution"])
    show_problems(output)
    return output


def show_passages(citations: Sequence[Citation]) -> None:
    for position, (citation, source) in enumerate(zip(citations, _sources(citations), strict=True)):
        if position:
            show()
        show(f"{source}  score {citation['score']:.2f}", bold=True)
        show(indent(citation["passage"].strip(), "    "))


def show_problems(output: Output) -> None:
    """The graph gives an error as the answer and as a warning. It is shown once."""
    for warning in output["execution"]["warnings"]:
        if warning != output["answer"]:
            show_warning(warning)
    if has_failed(output) and output["answer"] == STOPPED:
        show(STOPPED, err=True)
    elif has_failed(output):
        show_error(output["answer"])


def has_failed(output: Output) -> bool:
    return output["execution"]["status"] == "failed"


def _sources(citations: Sequence[Citation]) -> list[str]:
    headings = [_place(citation) for citation in citations]
    return [
        one_line(f"[{citation['id']}] {_name(citation, citations)}" + (f" ({heading})" if heading else ""))
        for citation, heading in zip(citations, headings, strict=True)
    ]


def _place(citation: Citation) -> str:
    """Where a passage stands, or the query behind some rows."""
    metadata = citation["metadata"]
    if citation["source"] == "docs":
        places = (f"{name} {metadata[name]}" for name in ("page", "slide", "sheet") if name in metadata)
        validity = standing(metadata, "en") or edition(metadata, "en")
        return ", ".join(filter(None, [heading_of(metadata), *places, validity]))
    given = ", ".join(f"{name} = {cell(value, 80)}" for name, value in metadata["parameters"].items())
    return "; ".join(filter(None, [metadata["query"], given]))


def _name(citation: Citation, citations: Sequence[Citation]) -> str:
    """Its doc_id, with as much of its path as tells it from other cited files that have the same one."""
    doc_id, own = citation["doc_id"], _path(citation)
    others = {_path(other) for other in citations if other["doc_id"] == doc_id} - {own}
    if not own or not others:
        return doc_id
    size = 1
    while any(other[-size:] == own[-size:] for other in others):
        size += 1
    ending = PurePath(*own[-size:]).as_posix()
    return ending if ending.endswith(f"/{doc_id}") else f"{doc_id}, in {ending}"


def _path(citation: Citation) -> tuple[str, ...]:
    return PurePath(str(citation["metadata"].get("path", ""))).parts
