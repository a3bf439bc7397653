import pytest

from lastro.core import Settings
from lastro.graph.sources import rank_sources
from lastro.index import Index
from lastro.tools.linking import meanings
from support.company import graph_database, sql_database


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    return [sql_database(tmp_path_factory.mktemp("sql")), graph_database(tmp_path_factory.mktemp("graph"))]


@pytest.fixture(scope="module")
def view(handbook_home):
    return Index(Settings(home=handbook_home)).view()


@pytest.mark.parametrize(
    ("question", "source"),
    [
        ("Qual é o teto para refeições?", "docs"),
        ("what is the policy on travel expenses?", "docs"),
        ("How much can I spend on a hotel?", "docs"),
        ("How many days a week can employees work remotely?", "docs"),
        ("How many vacation days do employees get?", "docs"),
        ("Como funciona o reembolso de despesas?", "docs"),
        ("Who approves expenses?", "docs"),
        ("Does the company offer a dental plan?", "docs"),
        ("how much did Ana spend on meals?", "sql"),
        ("Quanto a Ana gastou com refeições?", "sql"),
        ("What is the average amount of hotel expenses?", "sql"),
        ("Quantos funcionários há em cada departamento?", "sql"),
        ("Who directed The Harbour?", "graph"),
        ("Quais filmes foram lançados depois de 2000?", "graph"),
    ],
)
def test_the_right_source_comes_first(view, databases, question, source):
    assert rank_sources(question, view, databases)[0] == source


def test_only_plausible_sources_are_listed(view, databases):
    assert rank_sources("How long must a password be?", view, databases) == ["docs"]
    assert rank_sources("How much did Ana spend on meals?", view, databases) == ["sql"]
    assert "docs" in rank_sources("Are meal expenses reimbursed?", view, databases)
    assert "graph" not in rank_sources("How many expenses were rejected?", view, databases)


def test_there_is_always_a_source(view, databases):
    assert rank_sources("?", view, databases) == ["docs"]
    assert rank_sources("?", None, databases) == ["sql"]
    assert rank_sources("Who directed The Harbour?", None, []) == ["docs"]


def test_a_saved_query_wins_over_the_documents(view, tmp_path):
    saved = {"description": "The cap", "questions": ["Qual é o teto para refeições?"], "sql": "SELECT 120"}

    assert rank_sources(saved["questions"][0], view, [sql_database(tmp_path, queries=[saved])]) == ["sql"]


def test_the_encoder_is_not_used_when_words_settle_it(view, databases, monkeypatch):
    monkeypatch.setattr(meanings, "_encode", lambda *_: pytest.fail("the encoder was used"))

    assert rank_sources("How many employees are in Recife?", view, databases)[0] == "sql"
    assert rank_sources("Qual é o teto para refeições?", view, databases)[0] == "docs"
