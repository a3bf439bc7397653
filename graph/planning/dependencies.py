"""What a step takes from the steps before it, and when it must not run."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...core.text.folding import fold
from ...retrievers.search import Rankings, Request
from ...tools.database import cell
from ...tools.text_to_query import Earlier
from ..answering.packing import as_sources, description
from ..answering.results import is_empty

SHOWN_VALUES = 5


def is_ready(request: Request, rankings: Rankings) -> bool:
    return all(rankings[place] is not None for place in request["after"])


def obstacle(request: Request, requests: Sequence[Request], rankings: Rankings) -> str | None:
    """Why a step cannot run. On an empty or partial list it would give an answer that only looks whole."""
    for place in request["after"]:
        found, asked = rankings[place], requests[place]["text"]
        if found is None or "docs" == request["source"] == requests[place]["source"]:
            continue
        if not found or (found[0]["source"] != "docs" and is_empty(found[0])):
            return f'"{asked}" gave nothing.'
        if found[0]["source"] != "docs" and found[0]["metadata"]["truncated"]:
            return f'the result of "{asked}" was cut. Raise LASTRO_MAX_ROWS, or ask for less.'
    return None


def earlier_for(request: Request, requests: Sequence[Request], rankings: Rankings) -> Earlier | None:
    """Rows become parameters, a list for each column. Passages are shown, for the model to read."""
    blocks, parameters, inputs, passages = [], {}, [], {}
    for place in request["after"]:
        found = rankings[place] or []
        blocks.append(f'Step {place} asked: "{requests[place]["text"]}"')
        if found[0]["source"] == "docs":
            blocks.append(f"It found these passages:\n{as_sources(found)}")
            passages |= {each["id"]: f"{description(each)}\n{each['passage']}" for each in found}
        else:
            own = _parameters(f"step{place}", found[0]["metadata"])
            blocks += ["Its result is in these parameters:", *(_shown(*pair) for pair in own.items())]
            parameters |= own
            inputs += [*found[0].get("inputs", []), found[0]["id"]]
    return Earlier("\n".join(blocks), parameters, inputs, passages) if blocks else None


def _parameters(prefix: str, result: dict[str, Any]) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for position, (column, cells) in enumerate(_columns(result)):
        name = "_".join([prefix, *re.findall(r"[a-z0-9]+", fold(column))[:5]])
        name += f"_{position + 1}" * (name in parameters)
        # A cell can be a list itself, as from Cypher's collect(). NULL would make NOT IN match nothing.
        items = (item for value in cells for item in (value if isinstance(value, list) else [value]))
        parameters[name] = list({json.dumps(item): item for item in items if item is not None}.values())
        if len(cells) == 1 and not isinstance(cells[0], list):
            parameters[f"{name}_value"] = cells[0]
    return parameters


def _columns(result: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """A column of whole nodes, which no database could bind, gives one for each property."""
    for position, column in enumerate(result["columns"]):
        cells = [row[position] for row in result["rows"]]
        nodes = [value["properties"] for value in cells if isinstance(value, dict) and "properties" in value]
        names = dict.fromkeys(name for node in nodes for name in node)
        yield from [(f"{column} {name}", [node.get(name) for node in nodes]) for name in names] or [
            (column, cells)
        ]


def _shown(name: str, value: Any) -> str:
    if not isinstance(value, list):
        return f"- {name}: one value, {cell([value], 200)[1:-1]}"
    return f"- {name}: a list of {len(value)}, such as {cell(value[:SHOWN_VALUES], 300)}"
