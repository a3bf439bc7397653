"""Rows in an answer: shown as they are, or fitted into their share of a prompt."""

from collections.abc import Sequence

from ...core.evidence import Passage
from ...core.language import message
from ...models.chat import estimate_tokens
from ...tools.database import cell, markdown_table
from .draft import Draft
from .markers import disarmed
from .packing import as_sources

SHOWN_ROWS = 25


def is_empty(result: Passage) -> bool:
    """An aggregate of no rows is one row all the same: of NULL, or of an empty list."""
    return all(value is None or value == [] for row in result["metadata"]["rows"] for value in row)


def say_query(draft: Draft, name: str, result: Passage, language: str) -> None:
    query = disarmed(" ".join(result["metadata"]["query"].split()))
    draft.say(f"{message(name, language, query=query)} {draft.cite(result, [])}", "\n\n")


def show_result(draft: Draft, result: Passage, language: str) -> None:
    """With no chat model. One row or one column is a list, and anything larger a table."""
    columns, rows = result["metadata"]["columns"], result["metadata"]["rows"]
    shown = rows[:SHOWN_ROWS]
    table = markdown_table(columns, shown)
    if len(columns) == 1 and len(rows) == 1:
        text = f" {cell(rows[0][0])} "
    elif len(columns) == 1:
        text = "".join(f"\n- {cell(row[0])}" for row in shown) + " "
    elif len(rows) == 1:
        pairs = [
            pair for pair in zip(columns, rows[0], strict=True) if pair[1] is not None or len(columns) < 3
        ]
        text = "".join(f"\n- {cell(name)}: {cell(value)}" for name, value in pairs) + " "
    else:
        text = f"\n\n{table}\n\n"
    lead = cell(result["metadata"]["description"]).rstrip(".:")
    draft.say(disarmed(f"{lead}:{text}") + draft.cite(result, [table]), "\n\n")
    draft.quoted += 1
    say_if_cut(draft, result, len(shown), language)


def say_if_cut(draft: Draft, result: Passage, used: int, language: str) -> None:
    total = len(result["metadata"]["rows"])
    if result["metadata"]["truncated"]:
        draft.say(message("rows_cut", language, used=used, total=total), "\n\n")
    elif used < total:
        draft.say(message("rows_in_part", language, used=used, total=total), "\n\n")


def within(results: Sequence[Passage], budget: int) -> list[Passage]:
    """Each result with the rows that its share holds. What a small one leaves over goes to the larger."""
    fitted: dict[str, Passage] = {}
    for left, result in zip(
        range(len(results), 0, -1), sorted(results, key=lambda result: len(result["passage"])), strict=True
    ):
        shown, lines = result, result["passage"].splitlines()
        while (cost := estimate_tokens(as_sources([shown]))) > budget // left and len(lines) > 3:
            lines = lines[: max(3, min(len(lines) - 1, len(lines) * budget // left // cost))]
            shown: Passage = {**result, "compressed": "\n".join(lines)}
        fitted[result["id"]], budget = shown, max(0, budget - cost)
    return [fitted[result["id"]] for result in results]
