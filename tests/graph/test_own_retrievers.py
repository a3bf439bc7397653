"""The user's own LangChain retrievers as sources, and what callbacks see of a run."""

import json
import threading
from datetime import date
from typing import Any

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.checkpoint.memory import InMemorySaver

from lastro.app.demo import with_databases
from lastro.core import Settings, SettingsError
from lastro.graph import build_graph
from lastro.models import LocalEmbeddings
from support.roles import analysis, number_of, playing
from support.scripted import ScriptedModel

BICYCLES = "Where can I park my bicycle?"
RACK = "Bicycles can be parked in the Zephyr rack, behind the canteen."
REMOTE = "How many days a week can I work remotely?"


class Wiki(BaseRetriever):
    """Returns the same for every question: its `pages`, or what calling them gives."""

    pages: Any
    asked: list = []  # noqa: RUF012

    def _get_relevant_documents(self, query, *, run_manager):
        self.asked.append((query, run_manager.metadata))
        return self.pages() if callable(self.pages) else self.pages


def wiki(text=RACK, **metadata):
    return Wiki(pages=[Document(text, metadata={"source": "Parking", **metadata})])


@pytest.fixture
def beside_handbook(handbook_home):
    def build(retriever, llm=None, checkpointer=None, **settings):
        settings = Settings(home=handbook_home, **settings)
        return build_graph(settings, llm=llm, retrievers={"wiki": retriever}, checkpointer=checkpointer)

    return build


def cited(out):
    return [(citation["source"], citation["doc_id"]) for citation in out["citations"]]


class Runs(BaseCallbackHandler):
    def __init__(self):
        self.started, self.documents = [], []

    def on_retriever_start(self, serialized, query, *, name, metadata, **_):
        self.started.append(("retriever", name, metadata["langgraph_node"]))

    def on_retriever_end(self, documents, **_):
        self.documents += documents

    def on_tool_start(self, serialized, given, *, metadata, **_):
        self.started.append(("tool", serialized["name"], metadata["langgraph_node"]))


def test_a_callback_sees_each_retriever_and_what_it_found(beside_handbook):
    runs = Runs()

    beside_handbook(wiki()).invoke({"question": REMOTE}, {"callbacks": [runs]})

    assert sorted(runs.started) == [("retriever", "docs", "retrieve"), ("retriever", "wiki", "retrieve")]
    assert "policies/remote-work.md" in {document.metadata.get("doc_id") for document in runs.documents}


def test_a_callback_sees_a_tool_run_for_each_query(copied_handbook):
    steps = [
        {"source": "sql", "question": "Count the clients"},
        {"source": "graph", "question": "Count people"},
    ]
    model = playing(
        analyze=analysis(sources=["sql", "graph"]),
        plan={"steps": steps},
        query=lambda prompt: {
            "query": "SELECT count(*) FROM clients"
            if "Count the clients" in prompt
            else "MATCH (n) RETURN count(n)"
        },
        answer="Both were counted [1][2].",
    )
    runs = Runs()

    build_graph(with_databases(Settings(), date.today()), llm=model).invoke(
        {"question": "How many?"}, {"callbacks": [runs]}
    )

    assert sorted(runs.started) == [("tool", "cypher", "retrieve"), ("tool", "sql", "retrieve")]


def test_each_source_answers_its_own_question_and_is_cited_by_name(beside_handbook):
    graph = beside_handbook(wiki())

    parking, remote = graph.invoke({"question": BICYCLES}), graph.invoke({"question": REMOTE})
    both = graph.invoke({"question": f"{BICYCLES} {REMOTE}"})

    assert (parking["answer"], cited(parking)) == (f"{RACK} [1]", [("wiki", "Parking")])
    assert cited(remote) == [("docs", "policies/remote-work.md")]
    assert set(cited(both)) == {*cited(parking), *cited(remote)}
    assert parking["execution"]["warnings"] == []
    assert json.dumps({key: value for key, value in parking.items() if key != "messages"})


def test_a_model_reads_and_cites_it(beside_handbook):
    model = playing(answer=lambda prompt: f"Park it in the Zephyr rack [{number_of('Zephyr', prompt)}].")

    out = beside_handbook(wiki(), model).invoke({"question": BICYCLES})

    assert (cited(out), out["citations"][0]["quotes"], out["unbacked"]) == ([("wiki", "Parking")], [RACK], [])


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Where is the Zephyr rack?", "behind the canteen"),
        ("What is the notice period in the Quillfeather contract?", "45 days"),
        ("Quantos dias de férias tem um estagiário?", "vinte dias"),
        ("Who won the 1970 World Cup?", None),
    ],
)
def test_a_vector_store_answers_with_nothing_ingested(question, expected):
    texts = [
        RACK,
        "The Quillfeather contract can be ended with a notice period of 45 days.",
        "Cada estagiário tem direito a vinte dias de férias por ano.",
    ]
    store = InMemoryVectorStore.from_texts(texts, LocalEmbeddings())

    out = build_graph(retrievers={"notes": store.as_retriever()}).invoke({"question": question})

    assert out["execution"]["status"] == ("answered" if expected else "no_evidence")
    assert (expected or "nothing") in out["answer"] and out["execution"]["warnings"] == []
    assert not Settings().home.exists()


def test_it_gets_the_name_that_the_index_is_not_searched_for(beside_handbook):
    retriever, question = wiki(), "What is the penalty for delay in the Tatu Orbital contract?"

    out = beside_handbook(retriever).invoke({"question": question, "techniques": {"self_query": False}})

    assert [asked for asked, _ in retriever.asked] == [question]
    assert cited(out) == [("docs", "contracts/tatu-orbital.md")]


def test_the_end_of_a_long_document_is_read(beside_handbook):
    text = "".join(f"## Floor {number}\n\nDesk {number} faces the east window.\n\n" for number in range(400))

    out = beside_handbook(wiki(f"{text}## Parking\n\n{RACK}")).invoke({"question": BICYCLES})

    assert RACK in out["answer"] and out["citations"][0]["metadata"]["header_path"] == "Parking"


@pytest.mark.parametrize("technique", ["parent", "compress", "feedback", "hop", "decompose", "rewrite"])
def test_it_lasts_through_each_technique(beside_handbook, technique):
    out = beside_handbook(wiki()).invoke({"question": BICYCLES, "techniques": {technique: True}})

    assert cited(out) == [("wiki", "Parking")]


@pytest.mark.parametrize(
    ("metadata", "given", "is_seen"),
    [
        ({"access": ["hr"]}, {}, False),
        ({"access": "hr"}, {"groups": ["h"]}, False),
        ({"access": "hr"}, {"groups": ["hr"]}, True),
        ({"access": []}, {"groups": ["hr"]}, False),
        ({"access": 7}, {}, False),
        ({"acess": ["hr"]}, {}, False),
        ({"year": 2023}, {"filters": {"year": 2023}}, True),
        ({"year": 2021}, {"filters": {"year": {"$gte": 2023}}}, False),
        ({}, {"filters": {"year": 2023}}, False),
        ({}, {"filters": {"year": {"$ne": 2023}}}, False),
        ({"valid_to": "2020-12-31"}, {}, False),
        ({"valid_to": "2020-12-31"}, {"as_of": "2020-06-01"}, True),
        ({"valid_from": "2021-01-01"}, {"as_of": "2020-06-01"}, False),
        ({"is_active": False}, {}, False),
    ],
)
def test_groups_filters_and_dates_hold_for_what_it_returns(beside_handbook, metadata, given, is_seen):
    states = beside_handbook(wiki(**metadata)).stream({"question": BICYCLES, **given}, stream_mode="values")

    assert ("Zephyr" in str(list(states))) == is_seen


def test_access_in_a_documents_front_matter_holds(beside_handbook):
    graph = beside_handbook(wiki(f"---\naccess: [hr]\n---\n{RACK}"))

    assert "Zephyr" not in str(graph.invoke({"question": BICYCLES}))
    assert graph.invoke({"question": BICYCLES, "groups": ["hr"]})["answer"] == f"{RACK} [1]"


@pytest.mark.parametrize(("time", "euros"), [("", 45), (" in 2021", 30)])
def test_the_questions_date_picks_the_version(time, euros):
    pages = [
        Document("The meal allowance is 45 euros.", metadata={"valid_from": "2023-01-01"}),
        Document(
            "The meal allowance is 30 euros.", metadata={"valid_from": "2020-01-01", "valid_to": "2022-12-31"}
        ),
    ]

    out = build_graph(retrievers={"wiki": Wiki(pages=pages)}).invoke(
        {"question": f"What was the meal allowance{time}?"}
    )

    assert out["answer"] == f"The meal allowance is {euros} euros. [1]"


@pytest.mark.parametrize(("party", "status"), [("Globex", "answered"), ("Acme", "no_evidence")])
def test_another_partys_contract_does_not_answer(beside_handbook, party, status):
    retriever = wiki("The penalty for late delivery is 7% of the contract's value.", client="Globex")
    question = {"question": f"What is the penalty for late delivery in the contract with {party}?"}

    for graph in (beside_handbook(retriever), build_graph(retrievers={"wiki": retriever})):
        assert graph.invoke(question)["execution"]["status"] == status


def test_several_are_asked_at_once_and_a_shared_page_is_one_hit():
    meeting = threading.Barrier(2)

    def pages():
        meeting.wait(10)
        return wiki().pages

    graph = build_graph(retrievers={"one": Wiki(pages=pages), "two": Wiki(pages=pages)})

    assert len(graph.invoke({"question": BICYCLES, "search_only": True})["citations"]) == 1


def test_a_restricted_retriever_is_not_even_asked_and_its_answers_leave_the_thread(beside_handbook):
    retriever = wiki().model_copy(update={"metadata": {"access": ["hr"]}})
    graph = beside_handbook(retriever, checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}

    graph.invoke({"question": BICYCLES, "groups": ["hr"], "filters": {"source": "Parking"}}, thread)
    [(_, told)] = retriever.asked
    again = graph.invoke({"question": "thanks", "groups": ["hr"]}, thread)
    outsider = graph.invoke({"question": BICYCLES}, thread)

    assert (told["lastro_groups"], told["lastro_filters"]) == (["hr"], {"$and": [{"source": "Parking"}]})
    assert "Zephyr" in str(again["messages"]) and "Zephyr" not in str(outsider)
    assert len(retriever.asked) == 1


@pytest.mark.parametrize(
    ("pages", "named"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: threading.Event().wait(5), "LASTRO_QUERY_TIMEOUT"),
        (["plain text"], "other than Documents"),
    ],
)
def test_one_that_fails_gives_a_warning_and_the_rest_answer(beside_handbook, pages, named):
    out = beside_handbook(Wiki(pages=pages), query_timeout=1).invoke({"question": REMOTE})

    [warning] = out["execution"]["warnings"]
    assert "three days" in out["answer"] and "`wiki`" in warning and named in warning


def test_a_password_in_its_error_is_hidden(beside_handbook):
    def pages():
        raise RuntimeError("postgresql://reader:hunter2@db/wiki is down")

    [warning] = beside_handbook(Wiki(pages=pages)).invoke({"question": REMOTE})["execution"]["warnings"]

    assert "is down" in warning and "hunter2" not in warning


def test_a_model_that_it_calls_stays_out_of_the_answers_stream(beside_handbook):
    retriever = Wiki(pages=lambda: [Document(ScriptedModel(["ignored"]).invoke("x") and RACK)])

    pieces = beside_handbook(retriever).stream({"question": BICYCLES}, stream_mode="messages")

    assert "".join(piece.text for piece, _ in pieces) == f"{RACK} [1]"


@pytest.mark.parametrize(
    ("retrievers", "named"),
    [
        ([wiki()], "maps names"),
        ({"wiki": Wiki(pages=[], metadata={"Access": ["hr"]})}, "spell it `access`"),
        ({"docs": wiki()}, "another name"),
        ({"my: wiki": wiki()}, "one word"),
        ({"wiki": InMemoryVectorStore(None)}, "as_retriever"),
    ],
)
def test_a_wrong_argument_names_its_fix(retrievers, named):
    with pytest.raises(SettingsError, match=named):
        build_graph(retrievers=retrievers)
