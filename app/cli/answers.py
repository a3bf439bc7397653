"""Run a question in the terminal, and show its answer, its sources and the steps that led to it."""

import json
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from textwrap import indent
from typing import Any

from ...core.language import message
from ...graph.state import Citation, Execution, Output
from ...index.index import EmptyIndexError
from ..citation_labels import closest_previews, language_of, source_lines
from ..history import Caller, Thread
from ..turn_runner import Listener, Outcome, TurnRunner
from .terminal import counted, one_line, show, show_error, show_warning

STOPPED = "Stopped."
BAR = 20  # characters in the bar of a step that took all of a run's time
WIDTH = 80  # characters; a longer detail of a step is shown with one item to a line


def show_turn(
    runner: TurnRunner, request: dict[str, Any], *, explain: bool = False, thread: Thread | None = None
) -> Outcome:
    """Run a turn, showing the answer as it is written and then what backs it."""
    streamed = False

    def show_piece(piece: str) -> None:
        nonlocal streamed
        streamed = True
        show(piece, nl=False)

    outcome = run_turn(runner, request, show_piece, thread)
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


def caller_of(options: dict[str, Any]) -> Caller:
    return Caller("cli", options.get("groups", ()))


def run_turn(
    runner: TurnRunner,
    request: dict[str, Any],
    on_piece: Callable[[str], object] = lambda _: None,
    thread: Thread | None = None,
) -> Outcome:
    """Run a turn so that Ctrl-C stops it.

    Nodes run on other threads, which KeyboardInterrupt does not reach, so the first Ctrl-C sets the run's
    stop flag instead. A second one raises KeyboardInterrupt as usual.
    """
    stop = threading.Event()

    def interrupt(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    def explain(error: Exception) -> str:
        is_empty = isinstance(error, EmptyIndexError)  # often because the command ran in another folder
        return f"{error} Lastro looked in {runner.settings.home}." if is_empty else str(error)

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        return runner.run(request, caller_of(request), Listener(stop, on_piece, explain=explain), thread)
    finally:
        stop.set()  # the run must not go on after an error here, such as a closed pipe
        signal.signal(signal.SIGINT, previous)


def show_backing(output: Output, *, explain: bool, with_sources: bool = True) -> None:
    """Show what follows an answer: its doubtful sentences, its sources and, with `explain`, its steps."""
    if output["unbacked"]:
        show("\nNot backed by the sources:", fg="yellow", bold=True)
        for sentence in output["unbacked"]:
            show(f"  ! {one_line(sentence)}", fg="yellow")
    if with_sources and output["citations"]:
        show("\nSources:", bold=True)
        for source in source_lines(output["citations"]):
            show(f"  {source}")
    if output["closest"]:
        show(f"\n{message('closest', language_of(output))}", bold=True)
        for label, preview in closest_previews(output["closest"]):
            show(f"  - {label}")
            if preview:  # the log of runs keeps no text
                show(f"    {preview}", dim=True)
    execution = output["execution"]
    # A quoted answer is always fully grounded, so its score is not worth showing unasked.
    if (found := execution["groundedness"]) and (explain or found["checks"] != ["quotation"]):
        show(f"\nGroundedness: {found['score']:.0%} (checked: {', '.join(found['checks'])})", dim=True)
        show(f"Techniques: {', '.join(execution['techniques']) or 'none'}", dim=True)
    if explain:
        _show_steps(execution)


def show_passages(citations: Sequence[Citation]) -> None:
    for position, (citation, source) in enumerate(zip(citations, source_lines(citations), strict=True)):
        if position:
            show()
        show(f"{source}  score {citation['score']:.2f}", bold=True)
        show(indent(citation["passage"].strip(), "    "))


def show_problems(outcome: Outcome) -> None:
    """Show warnings and errors. The graph repeats an error among the warnings, but it is shown once."""
    output = outcome.output
    for warning in output["execution"]["warnings"]:
        if warning != output["answer"]:
            show_warning(warning)
    if outcome.ending == "stopped":
        show(STOPPED, err=True)
    elif outcome.has_failed:
        show_error(output["answer"])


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
        for line in _detail_lines(step["detail"]):
            show(f"  |    {line}", dim=True)


def _detail_lines(detail: dict[str, Any]) -> Iterator[str]:
    for name, value in _filled(detail):
        if len(line := f"{name}: {_text(value)}") <= WIDTH or not isinstance(value, list | dict):
            yield line
        else:
            yield f"{name}:"
            yield from (f"  {item}" for item in _items(value))


def _items(value: list[Any] | dict[str, Any]) -> list[str]:
    """Each item as text. Equal neighbours in a list are counted rather than repeated."""
    if isinstance(value, dict):
        return [
            f"{name}: {(_json if isinstance(item, dict) else _text)(item)}" for name, item in _filled(value)
        ]
    repeats = ((text, len(list(same))) for text, same in groupby(map(_text, value)))
    return [text if count == 1 else f"{text} (x{count})" for text, count in repeats]


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return ", ".join(_items(value))
    return one_line(value) if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _filled(fields: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in fields.items() if value not in (None, "", [], {})]
