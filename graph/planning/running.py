"""Run one step on its database. A step that fails leaves the others to answer."""

from typing import Any, NamedTuple

from ...core import QueryError, UnavailableError
from ...core.evidence import CERTAIN, Passage
from ...core.trace import told, warn
from ...models.assistant import Assistant
from ...tools.database import Database, markdown_table
from ...tools.text_to_query import Answer, Earlier, NeedsModelError, ask
from ..state import Gap


class Outcome(NamedTuple):
    evidence: list[Passage]  # the rows, even if there are none; nothing, if no query ran
    gaps: list[Gap]
    detail: dict[str, Any]


def run_step(
    place: int, question: str, earlier: Earlier | None, database: Database, assistant: Assistant
) -> Outcome:
    detail: dict[str, Any] = {"source": database.source, "text": question}
    try:
        answer = ask(question, database, assistant, earlier)
    except NeedsModelError:
        return Outcome([], [Gap(place=place, status="needs_model")], detail)
    except (QueryError, UnavailableError) as error:
        warn(cause := told(error))
        return Outcome([], [Gap(place=place, status="failed")], detail | {"error": cause})
    if answer is None:
        return Outcome([], [Gap(place=place, status="no_evidence")], detail)
    result = answer.result
    detail |= {"query": result["query"], "rows": len(result["rows"]), "repaired": list(answer.failures)}
    return Outcome([_as_evidence(place, question, answer, database)], [], detail)


def _as_evidence(place: int, question: str, answer: Answer, database: Database) -> Passage:
    return Passage(
        id=f"step:{place}",
        source=database.source,
        doc_id=database.name,
        passage=markdown_table(answer.result["columns"], answer.result["rows"]),
        score=CERTAIN,
        metadata={
            "description": answer.description or question,
            **answer.result,
            "parameters": answer.parameters,
        },
        inputs=answer.inputs,
        document=0,
        parent=0,
    )
