import unicodedata

import pytest

from lastro.core.text.folding import words
from lastro.core.text.terms import question_words, terms, topic, with_accents


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("pt", "autorizações autorizacao AUTORIZAÇÃO autorizacoes"),
        ("pt", "refeição refeições refeicoes"),
        ("pt", "viagem viagens"),
        ("pt", "responsável responsaveis"),
        ("pt", "salário SALARIOS"),
        ("pt", "transferência transferencias"),
        ("pt", "anual anuais"),
        ("pt", "papel papéis"),
        ("pt", "5ª 5º 5"),
        ("en", "policy Policies"),
        ("en", "café cafes"),
        ("en", "ﬁle ＦＩＬＥ fi\u00adles"),
    ],
)
def test_forms_of_a_word_are_one_term(language, forms):
    found = terms(f"{forms} {unicodedata.normalize('NFD', forms)}", language)
    assert found == found[:1] * 2 * len(forms.split())


def test_different_words_stay_apart():
    assert len(set(terms("C C++ C# 2023 2024 A320 A321", "en"))) == 7


@pytest.mark.parametrize(
    ("text", "expected"),
    [("“Ação”—§5º_ß ±2", "acao 5 ss 2"), ("Мир, β-cell", "мир β cell"), ("a東京b “C#”", "a 東 京 b c#")],
)
def test_signs_part_words_in_any_script(text, expected):
    assert words(text) == expected.split()


def test_function_words_go_and_acronyms_stay():
    assert terms("Is it in the budget?", "en") == ["budget"]
    assert sorted(terms("Is IT in the budget?", "en")) == ["budget", "it"]
    assert terms("IS IT IN THE BUDGET?", "en") == ["budget"]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Qual é o teto para refeições?", ["teto", "refeicoes"]),
        ("What is the limit, the daily limit?", ["limit", "daily"]),
        ('title:"x" and (y*', ["title", "x", "y"]),
        ("?!", []),
    ],
)
def test_a_question_becomes_its_distinct_content_words(question, expected):
    assert question_words(question) == expected


def test_a_topic_ignores_inflection_in_either_language():
    assert topic("as viagens") == topic("uma viagem") != topic("the meals") == topic("a meal")


REFERENCE = "As férias dos estagiários de São Paulo. Esta sala está livre."


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("ferias de estagiarios em Sao Paulo", "férias de estagiários em São Paulo"),
        ("qual o teto para refeicao?", "qual o teto para refeição?"),
        ("esta sala e do RH", "esta sala e do RH"),
        ("What are the shoes for?", "What are the shoes for?"),
    ],
)
def test_accents_come_back(typed, expected):
    assert with_accents(typed, REFERENCE) == expected
