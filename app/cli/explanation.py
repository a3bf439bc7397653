"""Show how an answer came about: its checks, and with --explain each step."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from ...graph.state import Execution
from .terminal import counted, one_line, show

BAR = 20  # characters, for a step that took all of the time
WIDTH = 80  # of a detail, past which its items take a line each


def show_groundedness(execution: Execution, *, even_if_quoted: bool) -> None:
    if (found := execution["groundedness"]) and (even_if_quoted or found["checks"] != ["quotation"]):
        show(f"\nGroundedness: {found['score']:.0%} (checked: {', '.join(found['checks'])})", dim=True)
        show(f"Techniques: {', '.join(execution['techniques']) or 'none'}", dim=True)


def show_steps(execution: Execution) -> None:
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
        for line in _lines(step["detail"]):
            show(f"  |    {line}", dim=True)


def _lines(detail: dict[str, Any]) -> Iterator[str]:
    for name, value in _filled(detail):
        if len(line := f"{name}: {_text(value)}") <= WIDTH or not isinstance(value, list | dict):
            yield line
        else:
            yield f"{name}:"
            yield from (f"  {item}" for item in _items(value))


def _items(value: list[Any] | dict[str, Any]) -> list[str]:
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
