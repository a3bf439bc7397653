"""What a step takes from the steps before it, and when it must not run."""

import json
import re
from collections.abc import Sequence
from typing import Any

from ...core.evidence import Evidence
from ...core.text import fold
from ...retrievers.requests import Request
from ...tools.asking import Earlier
from ...tools.tables import cell
from ..answering.packing import as_sources

Rankings = Sequence[list[Evidence] | None]

SHOWN_VALUES = 5


def is_ready(request: Request, rankings: Rankings) -> bool:
    return all(rankings[place] is not None for place in request["after"])


def obstacle(request: Request, requests: Sequence[Request], rankings: Rankings) -> str | None:
    """Why a step cannot run. On an empty or partial list it would give an answer that only looks whole."""
    for place in request["after"]:
        found, asked = rankings[place], requests[place]["text"]
        if found is None or "docs" == request["source"] == requests[place]["source"]:
            continue
        if not found or (found[0]["source"] != "docs" and not found[0]["metadata"]["rows"]):
            return f'"{asked}" gave nothing.'
        if found[0]["source"] != "docs" and found[0]["metadata"]["truncated"]:
            return f'the result of "{asked}" was cut. Raise LASTRO_MAX_ROWS, or ask for less.'
    return None


def earlier_for(request: Request, requests: Sequence[Request], rankings: Rankings) -> Earlier | None:
    """Rows become parameters, a list for each column. Passages are shown, for the model to read."""
    blocks, parameters = [], {}
    for place in request["after"]:
        found = rankings[place] or []
        blocks.append(f'Step {place} asked: "{requests[place]["text"]}"')
        if found[0]["source"] == "docs":
            blocks.append(f"It found these passages:\n{as_sources(found)}")
        else:
            own = _parameters(f"step{place}", found[0]["metadata"])
            blocks += ["Its result is in these parameters:", *(_shown(*pair) for pair in own.items())]
            parameters |= own
    return Earlier("\n".join(blocks), parameters) if blocks else None


def _parameters(prefix: str, result: dict[str, Any]) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for position, column in enumerate(result["columns"]):
        name = "_".join([prefix, *re.findall(r"[a-z0-9]+", fold(column))[:5]])
        name += f"_{position + 1}" * (name in parameters)
        cells = [row[position] for row in result["rows"]]
        # A cell can be a list itself, as from Cypher's collect(). NULL would make NOT IN match nothing.
        items = (item for value in cells for item in (value if isinstance(value, list) else [value]))
        parameters[name] = list({json.dumps(item): item for item in items if item is not None}.values())
        if len(cells) == 1 and not isinstance(cells[0], list):
            parameters[f"{name}_value"] = cells[0]
    return parameters


def _shown(name: str, value: Any) -> str:
    if not isinstance(value, list):
        return f"- {name}: one value, {cell([value], 200)[1:-1]}"
    return f"- {name}: a list of {len(value)}, such as {cell(value[:SHOWN_VALUES], 300)}"
