"""A limit on the documents is applied or declined. One that is the question's subject is answered."""

import pytest
from langchain_core.documents import Document

from lastro.core import Settings
from lastro.graph import build_graph
from lastro.index import Index
from support.roles import analysis, playing, prompts_for

TEXTS = {
    "kiwi.md": "# Supply Agreement with Kiwi Ltd\n\nThe price is $40,000.\n\n## Notice\n\n"
    "Either party may end this agreement with 60 days of notice.",
    "lynx.md": "# Supply Agreement with Lynx Ltd\n\nThe price is $900,000.\n\n## Notice\n\n"
    "Either party may end this agreement with 15 days of notice.",
    "lei.md": "# Lei 77 de 2019\n\nArt. 1º Os contratos acima de R$ 200 mil exigem seguro-garantia.\n\n"
    "Art. 2º Os contratos anteriores a 2015 seguem a regra antiga.",
    "travel.md": "# Travel Policy\n\nFlights longer than six hours may be booked in business class.",
    "viajes.md": "# Viajes\n\nEl hotel se paga con la tarjeta de la empresa, y el límite es de 90 euros.",
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("bare"))
    Index(settings).ingest([Document(text, id=name) for name, text in TEXTS.items()])
    return lambda question, llm=None: build_graph(settings, llm=llm).invoke({"question": question})


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("What is the notice in agreements above half a million?", "above half a million"),
        ("What is the notice in agreements signed before 2020?", "before 2020"),
        ("List the agreements under $100,000", "under $100,000"),
    ],
)
def test_with_no_such_field_a_limit_on_documents_is_declined(ask, question, words):
    for llm in (None, playing(self_query={"conditions": [], "search_text": "notice"})):
        out = ask(question, llm)

        assert (out["execution"]["status"], out["citations"]) == ("no_evidence", [])
        assert f'"{words}"' in out["answer"] and "no field" in out["answer"]


@pytest.mark.parametrize(
    ("question", "fact"),
    [
        ("O que exigem os contratos acima de duzentos mil reais?", "seguro-garantia"),
        ("Contratos acima de R$ 500 mil exigem seguro-garantia?", "seguro-garantia"),
        ("Que regra seguem os contratos anteriores a 2015?", "regra antiga"),
        ("Which class may be booked on flights longer than six hours?", "business class"),
    ],
)
def test_a_comparison_that_the_text_answers_is_answered(ask, question, fact):
    assert fact in ask(question)["answer"]


def test_the_refusal_names_the_fields(handbook):
    out = handbook().invoke({"question": "Qual é a multa dos contratos na casa de 1 milhão?"})

    assert out["citations"] == [] and "Não consegui aplicar" in out["answer"] and "signed_on" in out["answer"]


def test_french_is_answered_in_french_by_a_model_and_declined_in_english_without(ask):
    question = "Quels sont les horaires de la piscine ?"
    model = playing(analyze=analysis(language="fr"), multi_query="1. piscine", answer="NO_EVIDENCE")
    out = ask(question)
    ask(question, model)

    assert out["execution"]["analysis"]["language"] == "fr" and out["answer"].startswith("I found nothing")
    assert "Spanish" in prompts_for(model, "analyze")[0] and "French" in prompts_for(model, "answer")[0]


@pytest.fixture(scope="module")
def ask_with_fields(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("fields"))
    contracts = [
        Document(
            f"# Contract with {client}\n\n## Warranty\n\nThe warranty period is {months} months.",
            id=client,
            metadata={"document_type": "contract", "client": client, "value": value, "year": year},
        )
        for client, value, year, months in [("Oakline", 2_400_000, 2018, 3), ("Fernway", 750_000, 2021, 6)]
    ]
    rules = (
        "# Purchasing\n\n## Approval\n\nThe board approves a contract above $500,000.\n\n"
        "## Prices\n\nContracts longer than two years are adjusted for inflation."
    )
    Index(settings).ingest([*contracts, Document(rules, id="rules", metadata={"document_type": "policy"})])
    return lambda question: build_graph(settings).invoke({"question": question})


@pytest.mark.parametrize(
    ("documents", "words"),
    [
        ("contracts cheaper than the Oakline one", "cheaper than the Oakline one"),
        ("contracts signed after the oakline contract", "signed after the oakline contract"),
        ("the contract predating 2020", "2020"),
        ("sub-900k contracts", "sub-900k"),
    ],
)
def test_a_limit_that_is_no_plain_value_is_declined(ask_with_fields, documents, words):
    out = ask_with_fields(f"What is the warranty period in {documents}?")

    assert out["citations"] == [] and f'could not apply "{words}"' in out["answer"]


@pytest.mark.parametrize(
    ("question", "fact"),
    [
        ("Who approves a contract of $600,000?", "The board"),
        ("How are contracts longer than two years adjusted?", "for inflation"),
        ("What is the warranty period in a contract of $750,000?", "6 months"),
        ("What is the warranty period in the contract above about 2 million?", "3 months"),
    ],
)
def test_a_rule_about_contracts_is_not_lost_to_a_filter(ask_with_fields, question, fact):
    out = ask_with_fields(question)

    assert fact in out["answer"] and len(out["citations"]) == 1
