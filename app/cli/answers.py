"""Show the graph's output to a person."""

from collections.abc import Sequence
from textwrap import indent
from typing import Any

from ...graph.state import Citation, Output
from ..citations import closest_pieces, source_lines, title
from ..history.threads import Thread
from ..turns import Outcome, Turns
from .explanation import show_groundedness, show_steps
from .interrupting import run_turn
from .terminal import one_line, show, show_error, show_warning

STOPPED = "Stopped."


def show_turn(
    turns: Turns, request: dict[str, Any], *, explain: bool = False, thread: Thread | None = None
) -> Outcome:
    """Run a turn, showing the answer as it is written and then what backs it."""
    streamed = False

    def show_piece(piece: str) -> None:
        nonlocal streamed
        streamed = True
        show(piece, nl=False)

    outcome = run_turn(turns, request, show_piece, thread)
    output = outcome.output
    if streamed:
        show()
    elif not outcome.has_failed and not output["citations"]:
        show(output["answer"] or "Nothing was found.")

    if request.get("search_only"):
        show_passages(output["citations"])
    show_backing(output, explain=explain, with_sources=not request.get("search_only"))
    show_problems(outcome)
    return outcome


def show_backing(output: Output, *, explain: bool, with_sources: bool = True) -> None:
    if output["unbacked"]:
        show("\nNot backed by the sources:", fg="yellow", bold=True)
        for sentence in output["unbacked"]:
            show(f"  ! {one_line(sentence)}", fg="yellow")
    if with_sources and output["citations"]:
        show("\nSources:", bold=True)
        for source in source_lines(output["citations"]):
            show(f"  {source}")
    if output["closest"]:
        show(f"\n{title('closest', output)}", bold=True)
        for label, piece in closest_pieces(output["closest"]):
            show(f"  - {label}")
            if piece:  # the log of runs keeps no text
                show(f"    {piece}", dim=True)
    show_groundedness(output["execution"], even_if_quoted=explain)
    if explain:
        show_steps(output["execution"])


def show_passages(citations: Sequence[Citation]) -> None:
    for position, (citation, source) in enumerate(zip(citations, source_lines(citations), strict=True)):
        if position:
            show()
        show(f"{source}  score {citation['score']:.2f}", bold=True)
        show(indent(citation["passage"].strip(), "    "))


def show_problems(outcome: Outcome) -> None:
    """The graph gives an error as the answer and as a warning. It is shown once."""
    output = outcome.output
    for warning in output["execution"]["warnings"]:
        if warning != output["answer"]:
            show_warning(warning)
    if outcome.ending == "stopped":
        show(STOPPED, err=True)
    elif outcome.has_failed:
        show_error(output["answer"])
