"""The tiny corpus that the chat model is checked on, and the judges of what it did in each step.

The facts are made up, so a model cannot answer without reading them. A judge takes the graph's output, and
returns what was right or raises what was wrong.
"""

import json
from typing import Any

from langchain_core.documents import Document

from ...core import ModelError
from ...core.settings import FieldNote
from ...core.trace import warn
from ...graph.state import Output

LANGUAGE = "en"
QUESTION = "How many keys does the Tern Island lighthouse keep in its safe?"
ANSWER = "The Tern Island lighthouse keeps 37 keys in its safe."
ASIDE = "The ferry to the mainland does not sail when there is fog."
UNANSWERED = "What is the fare of the ferry to the mainland?"
FACT = "37"
FIELDS = {"keys": FieldNote(description="How many keys the safe holds", type="number")}
YEAR = 2021
FILTERED = f"In the documents of the year {YEAR}, how many keys does the Tern Island lighthouse keep?"
KEEPER = "Valdoro"
TWO_STEPS = "Who is the keeper of the Tern Island lighthouse, and in which town was that person born?"
SHIPS = "How many ships passed Tern Island in all, and how many keys does its lighthouse keep?"
SHIPS_IN_ALL = 61
DATABASE = """
CREATE TABLE passages (island TEXT, day DATE, ships INTEGER);
INSERT INTO passages VALUES
    ('Tern Island', '2021-05-01', 19), ('Tern Island', '2021-05-02', 42), ('Gull Rock', '2021-05-01', 7);
"""

DOCUMENTS = (
    Document(ANSWER, metadata={"year": YEAR}),
    Document(f"# Ferry\n\n{ASIDE}\n\n# Mail\n\nThe mail boat comes on Fridays.", metadata={"year": 2019}),
    Document(f"The keeper of the Tern Island lighthouse is Ines {KEEPER}.", metadata={"year": 2019}),
    Document(f"Ines {KEEPER} was born in Port Sorrel.", metadata={"year": 2019}),
)

STRONGER = "Set LASTRO_LLM_FAST to a stronger model."
STRONGER_MAIN = "Set LASTRO_LLM to a stronger model."


def analysis(output: Output) -> str:
    found = output["execution"]["analysis"]
    if "overruled" in _detail(output, "analyze"):
        raise ModelError(f"A question that needs documents was described as needing none. {STRONGER}")
    if not (found and found["needs_grounding"] and found["language"] == LANGUAGE):
        raise ModelError(
            f"An English question that needs documents was described as {json.dumps(found)}. {STRONGER}"
        )
    return "It described the question rightly."


def wordings(output: Output) -> str:
    if len(_detail(output, "retrieve")["searches"]) < 2:
        warn("It wrote nothing new to search for.")
    return search(output)


def search(output: Output) -> str:
    if not any(ANSWER in citation["passage"] for citation in output["citations"]):
        raise ModelError(f"The passage that answers the question was lost. {STRONGER}")
    return "The right passage came through."


def filter_of(output: Output) -> str:
    if {citation["metadata"]["year"] for citation in output["citations"]} != {YEAR}:
        found = json.dumps(_detail(output, "self_query")["filter"])
        raise ModelError(f"A question about the documents of {YEAR} gave the filter {found}. {STRONGER}")
    return "It found the question's filter."


def sub_queries(output: Output) -> str:
    if not _detail(output, "decompose")["sub_queries"]:
        raise ModelError(f"A question of two parts was not split. {STRONGER}")
    return "It split the question."


def resolution(output: Output) -> str:
    if not any(KEEPER in request["text"] for request in _detail(output, "retrieve")["searches"]):
        raise ModelError(f"The name that the first sub-query found did not reach the second. {STRONGER}")
    return "One sub-query's result reached the next."


def answer(output: Output) -> str:
    reply = f"The reply was {output['answer'][:200]!r}. {STRONGER_MAIN}"
    if not any(ANSWER in citation["quotes"] for citation in output["citations"]):
        raise ModelError(f"The answer carried no valid citation. {reply}")
    if FACT not in output["answer"]:
        raise ModelError(f"The answer left out the figure that its source gives. {reply}")
    if output["unbacked"]:
        warn(f"Part of it was not backed: {output['unbacked'][0][:200]!r}.")
    return "The answer carried a valid citation."


def refusal(output: Output) -> str:
    if output["execution"]["status"] != "no_evidence":
        warn(f"It answered what the sample does not say: {output['answer'][:200]!r}. {STRONGER_MAIN}")
        return "It was not tried."
    return "It found no answer where there is none, and looked through the outline."


def verdicts(output: Output) -> str:
    detail = _detail(output, "verify")
    if len(detail["unsupported"]) == detail["sentences"]:
        raise ModelError(f"It rejected all of the answer {output['answer'][:200]!r}. {STRONGER}")
    return "It accepted what the source says."


def plan(output: Output) -> str:
    steps = _detail(output, "plan")["steps"]
    if {step["source"] for step in steps} != {"docs", "sql"}:
        raise ModelError(f"A question for two sources was planned as {json.dumps(steps)}. {STRONGER_MAIN}")
    return "It planned a step for each source."


def rows(output: Output) -> str:
    results = [citation["metadata"] for citation in output["citations"] if citation["source"] == "sql"]
    if not any(SHIPS_IN_ALL in row for result in results for row in result["rows"]):
        queries = json.dumps([result["query"] for result in results])
        raise ModelError(f"Its queries, {queries}, did not give the right total. {STRONGER_MAIN}")
    return "Its query gave the right rows."


def _detail(output: Output, node: str) -> dict[str, Any]:
    return [step for step in output["execution"]["steps"] if step["node"] == node][-1]["detail"]
