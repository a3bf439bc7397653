import pytest

from lastro.core import Settings
from lastro.index import Index
from lastro.retrievers.question.follow_ups import completed
from lastro.retrievers.question.numbered_parts import find_part
from lastro.retrievers.question.small_talk import without_courtesies
from lastro.retrievers.question.spelling import corrected
from lastro.retrievers.question.splitting import split_question
from lastro.retrievers.question.wording import unambiguous
from lastro.retrievers.search import listed_questions
from lastro.retrievers.techniques.rewrite import with_glossary


def test_a_word_of_one_language_is_not_taken_for_the_same_letters_in_another():
    assert "do" in unambiguous("Qual é a multa do contrato?", "words.of")
    assert "do" not in unambiguous("What do the contracts say?", "words.of")


@pytest.mark.parametrize(
    ("message", "question"),
    [
        ("Bom dia, Lastro! Qual é a multa? Muito obrigada.", "Qual é a multa?"),
        ("Hi there, what is the fee, please?", "what is the fee"),
        ("hello.txt says what?", "hello.txt says what?"),
    ],
)
def test_courtesies_around_a_question_are_dropped(message, question):
    assert without_courtesies(message) == question


@pytest.mark.parametrize(
    ("question", "text", "numbers"),
    [
        ("O que dizem os arts. 1º a 3º da lei?", "arts. 1º a 3º", ["1", "2", "3"]),
        ("art. 5º, I e II da lei", "art. 5º, I e II", ["5"]),
        ("Show paragraph (a) of the section 4", "paragraph (a) of the section 4", ["4"]),
        ("In section 5 I can see what?", "section 5", ["5"]),
    ],
)
def test_a_reference_to_numbered_parts(question, text, numbers):
    part = find_part(question)

    assert (part.text, part.numbers) == (text, numbers)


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
        (["When can I eat?"], "And in Recife?", "When can I eat in Recife?"),
        (["Qual a multa?"], "É possível pagar depois?", "É possível pagar depois?"),
        (["articles 4 and 5 of the lease"], "And the next one?", "article 6 of the lease"),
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
