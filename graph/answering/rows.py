"""Rows in an answer: shown as they are, or fitted into their share of a prompt."""

from collections.abc import Sequence

from ...core.evidence import Rows
from ...core.language import message
from ...core.text.markers import disarmed
from ...models.chat import estimate_tokens
from ...retrievers.packing import as_sources
from ...tools.database import cell, markdown_table
from .draft import Draft

SHOWN_ROWS = 25


def say_query(draft: Draft, name: str, result: Rows, language: str) -> None:
    query = disarmed(" ".join(result["metadata"]["query"].split()))
    draft.say(f"{message(name, language, query=query)} {draft.cite(result, [])}", "\n\n")


def show_rows(draft: Draft, result: Rows, language: str) -> None:
    """For an answer with no chat model. One row or one column is shown as a list, and more as a table."""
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


def say_if_cut(draft: Draft, result: Rows, used: int, language: str) -> None:
    total = len(result["metadata"]["rows"])
    if result["metadata"]["truncated"]:
        draft.say(message("rows_cut", language, used=used, total=total), "\n\n")
    elif used < total:
        draft.say(message("rows_in_part", language, used=used, total=total), "\n\n")


def within_budget(results: Sequence[Rows], budget: int) -> list[Rows]:
    """Each result with the rows that its share holds. What a small one leaves over goes to the larger."""
    fitted: dict[str, Rows] = {}
    for result in sorted(results, key=lambda result: len(result["passage"])):
        shown, lines, left = result, result["passage"].splitlines(), len(results) - len(fitted)
        # Three lines are a table's header and its first row.
        while (cost := estimate_tokens(as_sources([shown]))) > budget // left and len(lines) > 3:
            lines = lines[: max(3, min(len(lines) - 1, len(lines) * budget // left // cost))]
            shown: Rows = {**result, "compressed": "\n".join(lines)}
        fitted[result["id"]], budget = shown, max(0, budget - cost)
    return [fitted[result["id"]] for result in results]
