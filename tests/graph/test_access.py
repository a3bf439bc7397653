"""Nothing of a restricted document or database reaches a caller outside its groups."""

import json
import re
import tempfile
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document
from langgraph.checkpoint.memory import InMemorySaver

from lastro.app.demo import with_databases
from lastro.core import Settings
from lastro.graph import build_graph
from lastro.index import Index
from lastro.retrievers.techniques import TECHNIQUES
from lastro.tools import SQLTool
from support.embeddings import WordEmbeddings
from support.roles import analysis, playing, text_of

GROUPS = ["hr", "legal", "board"]
SUBJECTS = ["salary", "merger", "travel"]
SYLLABLES = ["bak", "dor", "fen", "gul", "hix", "jom"]


def marks(number):
    """What only document `number` holds: a word, a name, a field, its value, a figure and a date."""
    own = SYLLABLES[number]
    return [
        f"zq{own}tion",
        f"Zq{own}name",
        f"zq{own}field",
        f"Zq{own}client",
        f"7731{number}",
        f"201{number}-07-1",
    ]


def document(number, subject, access, is_version):
    word, name, field, client, figure, day = marks(number)
    fields = {"title": f"{name} report", "client": client, field: 1, "document_type": "report"}
    fields |= {"doc_id": "shared", "valid_from": f"{day}9"} if is_version else {"doc_id": name}
    fields |= {"access": access} if access else {}
    # Every document cites one code, which the hop follows.
    text = f"# {name}\n\nThe {subject} limit is {figure} under the {word} rule. See case CL-2020-001."
    return Document(text, metadata=fields)


def questions(subject, target):
    word, _, _, client, _, _ = marks(target)
    return [
        f"What is the {subject} limit?",
        f"What is the {subject} limit under the {word[:-1]}m rule?",  # a typo that invites a suggestion
        f"What is the {subject} limit of {client[:-1]}?",
        f"Summarize the {subject} report",
        "List all reports",
        f"What changed in the {subject} report?",
        f"What was the {subject} limit in 2013, and what is case CL-2020-001?",
    ]


def model():
    def everything(prompt):
        return [int(number) for number in re.findall(r"^\[Source: (\d+)\]$", prompt, re.MULTILINE)]

    return playing(
        analyze=analysis(has_constraints=True, complexity="compound"),
        rewrite={"expanded_question": "salary merger travel limit", "translation": None},
        self_query={
            "conditions": [{"field": "document_type", "operator": "eq", "values": ["report"]}],
            "search_text": "limit",
        },
        decompose="1. Which rule sets the limit?\n2. What is the limit under <1>?",
        resolve={"answer": "rule"},
        multi_query="1. report on the limit",
        hyde="The limit is set by a rule.",
        answer=lambda prompt: "There is a limit " + "".join(f"[{n}]" for n in everything(prompt)) + ".",
    )


documents = st.lists(
    st.tuples(
        st.sampled_from(SUBJECTS), st.lists(st.sampled_from(GROUPS), max_size=2, unique=True), st.booleans()
    ),
    min_size=2,
    max_size=len(SYLLABLES),
)
turns = st.fixed_dictionaries(
    {
        "groups": st.lists(st.sampled_from(GROUPS), max_size=2, unique=True),
        "techniques": st.dictionaries(
            st.sampled_from([t for t in TECHNIQUES if t != "colbert"]), st.booleans()
        ),
        "search_only": st.booleans(),
        "filters": st.sampled_from([None, None, {"access": "hr"}, {"client": "Zqbakclien"}, {"missing": 1}]),
    }
)


@settings(max_examples=25)
@given(documents, st.booleans(), st.sampled_from(["before", "after"]), st.data())
def test_no_text_name_or_value_leaks_into_an_output_or_a_prompt(described, has_model, filter_mode, data):
    llm, thread = model() if has_model else None, {"configurable": {"thread_id": "1"}}
    with tempfile.TemporaryDirectory() as home:
        chosen = Settings(home=home, filter_mode=filter_mode)
        Index(chosen, embeddings=WordEmbeddings()).ingest(
            [document(n, *each) for n, each in enumerate(described)]
        )
        graph = build_graph(chosen, llm=llm, embeddings=WordEmbeddings(), checkpointer=InMemorySaver())

        # Someone who may see it all goes first, and so fills every cache and the conversation.
        seen = graph.invoke({"question": "What is the limit?", "groups": GROUPS}, thread)
        assert re.search("zq", json.dumps(seen["citations"]), re.IGNORECASE)
        for _ in range(4):
            turn, target = data.draw(turns), data.draw(st.integers(0, len(described) - 1))
            question = data.draw(st.sampled_from(questions(described[target][0], target)))
            calls = len(llm.prompts) if llm else 0

            out = graph.invoke({"question": question, **turn}, thread)

            assert out["execution"]["status"] != "failed"
            shown = json.dumps(out, default=str) + "".join(map(text_of, llm.prompts[calls:] if llm else []))
            for number, (_, access, _) in enumerate(described):
                if access and set(access).isdisjoint(turn["groups"]):
                    assert [mark for mark in marks(number) if mark.lower() in shown.lower()] == []


@pytest.mark.parametrize("strategy", [None, "multi_backend_agent"])
def test_a_database_can_be_limited_to_groups(copied_handbook, strategy):
    limited = with_databases(Settings(sql_groups="finance, board", graph_groups=["hr"]), date.today())
    llm = playing(analyze=analysis(sources=["sql", "graph"]), answer="NO_EVIDENCE", multi_query="1. staff")
    question = {"question": "When was Nina Aurora hired?", "strategy": strategy}

    assert "2024-01-15" in build_graph(limited).invoke(question | {"groups": ["board"]})["answer"]
    outputs = [
        build_graph(limited, llm=each).invoke(question | {"groups": ["Board"]}) for each in (None, llm)
    ]
    shown = json.dumps(outputs, default=str) + "".join(map(text_of, llm.prompts))
    assert not re.search("2024-01-15|hired_on|company.sqlite|REPORTS_TO", shown)
    assert "LASTRO_SQL_GROUPS" in SQLTool(settings=limited).invoke("SELECT 1")
    assert SQLTool(settings=limited, groups=["finance"]).invoke("SELECT 1")["rows"] == [[1]]
