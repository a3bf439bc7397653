import pytest

from lastro.core import Settings
from lastro.index import Index
from lastro.retrievers.question.follow_ups import completed
from lastro.retrievers.question.spelling import corrected
from lastro.retrievers.question.splitting import split_question
from lastro.retrievers.search import listed_questions
from lastro.retrievers.techniques.rewrite import with_glossary


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        (
            "Qual é o teto de refeição e quantos dias de férias tenho?",
            ["Qual é o teto de refeição?", "quantos dias de férias tenho?"],
        ),
        ("Who approves trips? How long is leave?", ["Who approves trips?", "How long is leave?"]),
        ("Compare the fine of Acme and Globex", ["the fine of Acme", "the fine of Globex"]),
        ("Qual a diferença entre férias e recesso?", ["férias", "recesso"]),
        (
            "Which bridge is older, Tay or Forth?",
            ["Which bridge is older Tay", "Which bridge is older Forth"],
        ),
        ("Who approves trips and when do they do it?", []),
        ("What is the policy on food and drink?", []),
        ("I work in Recife. What is my hotel limit?", []),
    ],
)
def test_splitting(question, parts):
    assert split_question(question) == parts


@pytest.mark.parametrize(
    ("earlier", "question", "whole"),
    [
        (["Quantos dias de férias?"], "E para estagiários?", "Quantos dias de férias para estagiários?"),
        (["Qual a multa da Vale?"], "E da Petrobras?", "Qual a multa da Petrobras?"),
        (["What was the limit in 2023?"], "What about in 2024?", "What was the limit in 2024?"),
        (["Qual a diária em São Paulo?", "E em Recife?"], "e no interior", "Qual a diária no interior?"),
        (["What is the fee of Acme Corp?"], "When does it expire?", "When does it expire (Acme Corp)?"),
        (["Qual a multa da Vale?"], "E qual é o prazo?", "qual é o prazo (Vale)?"),
        (["What is the fee?"], "Is it possible to park?", "Is it possible to park?"),
        (["Qual a multa?"], "Quantos dias de férias eu tenho?", "Quantos dias de férias eu tenho?"),
        ([], "E para estagiários?", "E para estagiários?"),
    ],
)
def test_follow_ups(earlier, question, whole):
    assert completed(question, earlier) == whole


@pytest.mark.parametrize(
    ("question", "expanded"),
    [
        ("How much pto do I get?", "How much pto (paid time off) do I get?"),
        ("How much paid time off?", "How much paid time off (PTO)?"),
        ("Is it run by IT?", "Is it run by IT (information technology)?"),
        ("Is PTO paid time off?", "Is PTO paid time off?"),
        ("What about laptops?", "What about laptops?"),
    ],
)
def test_glossary(question, expanded):
    assert with_glossary(question, {"PTO": "paid time off", "IT": "information technology"}) == expanded


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Can I work remtoely?", "Can I work remotely?"),
        ("prazo de reenbolso da Odette", "prazo de reembolso da Odette"),
        ("bolsa de estagoi", "bolsa de estágio"),
        ("Is there a planet in the clever house?", "Is there a planet in the clever house?"),
    ],
)
def test_typos_are_corrected_and_real_words_are_not(handbook_home, typed, meant):
    assert corrected(Index(Settings(home=handbook_home)).view(), typed) == meant


def test_only_the_questions_are_taken_from_a_list():
    reply = "Here are the sub-queries:\n\n1. Who signed?\n\n2) **When?**\n- who signed\n3. The original?"

    assert listed_questions([reply], known=["the original"]) == ["Who signed?", "When?"]
