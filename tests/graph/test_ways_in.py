import asyncio
import json
from typing import TypedDict

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from lastro.core import Settings
from lastro.graph import build_graph

MEALS, REMOTE = "Qual é o teto para refeições?", "How many days a week can I work remotely?"
THREAD = {"configurable": {"thread_id": "1"}}


def nodes(out):
    return [step["node"] for step in out["execution"]["steps"]]


def test_output_has_the_documented_shape_in_plain_json(handbook):
    out = handbook().invoke({"question": MEALS})

    assert set(out) == {"answer", "citations", "closest", "unbacked", "execution", "messages"}
    assert [(message.type, message.text) for message in out.pop("messages")] == [
        ("human", MEALS),
        ("ai", out["answer"]),
    ]
    assert json.loads(json.dumps(out)) == out
    citation, execution = out["citations"][0], out["execution"]
    assert set(citation) == {"id", "source", "doc_id", "document", "passage", "quotes", "score", "metadata"}
    assert (citation["id"], citation["source"], citation["doc_id"]) == (1, "docs", "politicas/refeicoes.md")
    assert citation["metadata"]["header_path"] == "Política de Refeições e Despesas > Teto para refeições"
    assert 0 < citation["score"] < 1
    assert (execution["status"], execution["strategy"], execution["warnings"]) == (
        "answered",
        "simple_rag",
        [],
    )
    assert execution["analysis"] == {
        "needs_grounding": True,
        "complexity": "simple",
        "language": "pt",
        "sources": ["docs"],
        "constraints": False,
    }
    assert nodes(out) == ["analyze", "route", "retrieve", "merge", "rerank", "synthesize"]
    for step in execution["steps"]:
        assert set(step) == {"node", "ms", "llm_calls", "tokens_in", "tokens_out", "detail"}
        assert step["detail"]


def test_every_way_in_gives_the_same_answer(handbook):
    graph, question = handbook(), {"question": REMOTE}
    expected = graph.invoke(question)["answer"]

    async def streamed():
        return "".join([chunk.text async for chunk, _ in graph.astream(question, stream_mode="messages")])

    assert "three days" in expected
    assert graph.invoke({"messages": [HumanMessage(REMOTE)]})["answer"] == expected
    assert (
        graph.invoke({"messages": [{"role": "user", "content": [{"type": "text", "text": REMOTE}]}]})[
            "answer"
        ]
        == expected
    )
    assert asyncio.run(graph.ainvoke(question))["answer"] == expected
    assert asyncio.run(streamed()) == expected
    assert "".join(chunk.text for chunk, _ in graph.stream(question, stream_mode="messages")) == expected


def test_a_batch_keeps_its_questions_apart(handbook):
    outs = handbook().batch([{"question": question} for question in (MEALS, REMOTE, "") * 3])

    assert [out["execution"]["status"] for out in outs] == ["answered", "answered", "failed"] * 3
    assert all("R$ 120,00" in out["answer"] for out in outs[::3])
    assert all("three days" in out["answer"] for out in outs[1::3])


def test_every_update_is_plain_json(handbook):
    for update in handbook().stream({"question": MEALS}, stream_mode="updates"):
        [values] = update.values()
        values.pop("messages", None)
        assert json.loads(json.dumps(values)) == values


def test_turn_two_inherits_nothing_but_the_messages(over):
    graph = over(
        {
            "secret": ("The bonus pool is 900 dollars.", {"access": ["hr"], "team": "a"}),
            "open": ("The office opens at nine.", {"team": "b"}),
        },
        checkpointer=InMemorySaver(),
    )
    options = {"groups": ["hr"], "filters": {"team": "a"}, "top_k": 1, "techniques": {"rerank": False}}

    first = graph.invoke({"question": "How big is the bonus pool?", **options}, THREAD)
    second = graph.invoke({"messages": [("user", "When does the office open?")]}, THREAD)
    third = graph.invoke({"question": "How big is the bonus pool?"}, THREAD)

    assert "900" in first["answer"]
    assert [citation["doc_id"] for citation in second["citations"]] == ["open"]
    assert nodes(second).count("analyze") == 1
    assert "rerank" in second["execution"]["techniques"]
    assert (third["execution"]["status"], third["citations"]) == ("no_evidence", [])
    assert "Ask again" in third["messages"][1].text  # in place of the answer that was written for `hr`
    assert "hr" not in str(third["messages"][1].response_metadata)
    assert len(third["messages"]) == 6 and "900" not in str(
        [each.text for each in second["messages"] + third["messages"]]
    )


def test_a_failed_turn_leaves_no_options_and_shows_no_old_answer(handbook):
    graph = handbook(checkpointer=InMemorySaver())
    graph.invoke({"question": MEALS}, THREAD)

    failed = graph.invoke({"question": " ", "search_only": True, "filters": {"client": "x"}}, THREAD)
    after = graph.invoke({"question": REMOTE}, THREAD)

    assert (failed["execution"]["status"], failed["citations"], nodes(failed)) == ("failed", [], ["analyze"])
    assert "three days" in after["answer"]


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({}, "question is empty"),
        ({"question": " \n\0"}, "question is empty"),
        ({"messages": []}, "question is empty"),
        ({"question": 7}, "must be text"),
        ({"question": "a" * 8001}, "LASTRO_MAX_QUESTION_CHARACTERS"),
        ({"question": MEALS, "strategy": "fast"}, "simple_rag"),
        ({"question": MEALS, "top_k": 0}, "top_k"),
        ({"question": MEALS, "top_k": "3"}, "top_k"),
        ({"question": MEALS, "techniques": ["rerank"]}, "true or false"),
        ({"question": MEALS, "techniques": {"magic": True}}, "rerank"),
        ({"question": MEALS, "filters": {"year": {"$near": 1}}}, "$gte"),
        ({"question": MEALS, "filters": "year=1"}, "A filter is a map"),
        ({"question": MEALS, "groups": [1]}, "groups"),
        ({"question": MEALS, "filter": {"year": 2023}}, "Did you mean `filters`?"),
        ({"question": MEALS, "AsOf": "2023-01-01"}, "Did you mean `as_of`?"),
        ({"question": MEALS, "where": {"year": 2023}}, "no key named 'where'"),
    ],
)
def test_bad_input_is_a_failed_run_that_names_the_fix(handbook, given, named):
    out = handbook().invoke(given)

    assert out["execution"]["status"] == "failed"
    assert named in out["answer"]


def test_as_a_node_of_another_graph_it_refuses_only_a_near_miss(handbook):
    class Ticket(TypedDict, total=False):
        question: str
        answer: str
        customer: str
        filter: dict

    outer = StateGraph(Ticket).add_node("lastro", handbook()).add_edge(START, "lastro").compile()

    assert "three days" in outer.invoke({"question": REMOTE, "customer": "Ana"})["answer"]
    assert "`filters`" in outer.invoke({"question": REMOTE, "filter": {"year": 1}})["answer"]


def test_an_empty_index_says_what_to_do_and_creates_nothing():
    out = build_graph().invoke({"question": MEALS})

    assert out["execution"]["status"] == "no_evidence"
    assert "lastro ingest" in out["answer"]
    assert not Settings().home.exists()


def test_wrong_settings_fail_the_run_and_not_the_import(monkeypatch):
    monkeypatch.setenv("LASTRO_TOP_K", "many")

    assert "LASTRO_TOP_K" in build_graph().invoke({"question": MEALS})["answer"]


def test_search_returns_the_top_hits_however_weak(handbook):
    out = handbook().invoke({"question": "Who won the 1970 World Cup?", "search_only": True, "top_k": 12})

    scores = [citation["score"] for citation in out["citations"]]
    assert [citation["id"] for citation in out["citations"]] == list(range(1, 13))
    assert scores == sorted(scores, reverse=True) and 0 <= scores[-1] <= scores[0] <= 1
    assert out["answer"] == ""


@pytest.mark.parametrize(
    "question", [REMOTE, f"{MEALS} {REMOTE}", "What is the notice period of the amendment?"]
)
def test_a_deeper_search_has_the_same_top(handbook, question):
    def top(k):
        return handbook().invoke({"question": question, "search_only": True, "top_k": k})["citations"]

    assert top(400)[:5] == top(5)


@pytest.mark.parametrize(
    ("message", "reply"), [("Olá, bom dia!", "Olá!"), ("thanks a lot", "You are welcome")]
)
def test_a_courtesy_needs_no_index(message, reply):
    out = build_graph().invoke({"question": message})

    assert out["answer"].startswith(reply)
    assert nodes(out) == ["analyze", "route", "direct_answer"]


def test_a_greeting_before_a_question_is_still_a_question(handbook):
    assert "R$ 120,00" in handbook().invoke({"question": f"Bom dia! {MEALS}"})["answer"]


def test_a_forced_direct_answer_says_that_it_needs_a_model(handbook):
    out = handbook().invoke({"question": REMOTE, "strategy": "direct_answer"})

    assert out["execution"]["status"] == "needs_model"
    assert "LASTRO_LLM" in out["answer"]
