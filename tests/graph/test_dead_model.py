"""A run whose chat model fails gives what a run with none gives."""

from datetime import date

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from lastro.app.demo import with_databases
from lastro.core import ModelError, Settings
from lastro.graph import build_graph
from support.roles import analysis, playing
from support.scripted import ScriptedModel

REQUESTS = [
    {"question": "How many days a week can I work remotely?"},
    {"question": "Resuma o acordo de transporte de pinguins"},
    {"question": "Summarise the rules on submarines"},
    {"question": "Liste os contratos de 2023"},
    {"question": "Qual é o teto para refeições e quantos dias de férias eu tenho?"},
    {"question": "Who won the chess championship?"},
    {"question": "How many invoices are there?"},
    {"question": "What is the average amount of the open invoices?"},
    {"question": "Who reports to Odete Cometa?"},
    {"question": "Obrigado!"},
    {"question": "Qual é a multa?", "filters": {"client": "Tatu Orbital"}, "as_of": "2024-01-01", "top_k": 2},
    {"question": "passwords", "search_only": True},
]
DOWN = ConnectionError("refused")


def dying_after(**first):
    """It analyses the question, in a way that rules would not, and then goes down."""
    steps = ("self_query", "decompose", "hyde", "multi_query", "plan", "query", "answer", "direct_answer")
    return playing(analyze=analysis(**first), **dict.fromkeys(steps, DOWN))


def outcome(out):
    execution = {name: out["execution"][name] for name in ("status", "strategy", "analysis", "techniques")}
    return out["answer"], out["citations"], out["closest"], execution, len(out["messages"])


@pytest.fixture
def company(copied_handbook):
    settings = with_databases(Settings(llm_retries=0), date(2030, 3, 15))
    return lambda llm=None, **more: build_graph(settings, llm=llm, **more)


def test_a_model_that_fails_at_any_point_leaves_no_trace_but_a_warning(company):
    plain = company()
    expected = [outcome(plain.invoke(request)) for request in REQUESTS]
    models = {
        "down": ScriptedModel(lambda _: DOWN),
        "refusing every prompt": ScriptedModel(lambda _: ModelError("No.")),
        "down at a later step": dying_after(complexity="compound", has_constraints=True, language="pt"),
    }
    for name, model in models.items():
        graph = company(model)
        for request, without in zip(REQUESTS, expected, strict=True):
            out = graph.invoke(request)
            assert outcome(out) == without, (name, request)
            assert out["execution"]["warnings"], (name, request)


def test_a_model_that_fails_only_at_the_answer_summarises_no_guess(company):
    request = {"question": "Summarise the rules on submarines"}
    model = playing(analyze=analysis(task="summarize"), multi_query="1. rules", answer="")

    assert outcome(company(model).invoke(request)) == outcome(company().invoke(request))


def test_the_next_turn_of_a_thread_tries_the_model_again(company):
    replies = iter([DOWN, "You are welcome!"])
    graph = company(ScriptedModel(lambda _: next(replies)), checkpointer=InMemorySaver())
    answers = [graph.invoke({"question": "Thanks"}, {"configurable": {"thread_id": "1"}}) for _ in range(2)]

    assert [each.text for each in answers[1]["messages"]][1::2] == ["You are welcome.", "You are welcome!"]
