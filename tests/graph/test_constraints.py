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


def test_spanish_is_answered_in_spanish_by_a_model_and_declined_in_english_without(ask):
    question = "¿Cuál es el horario de la piscina?"
    model = playing(analyze=analysis(language="es"), multi_query="1. piscina", answer="NO_EVIDENCE")
    out = ask(question)
    ask(question, model)

    assert out["execution"]["analysis"]["language"] == "es" and out["answer"].startswith("I found nothing")
    assert "Spanish" in prompts_for(model, "analyze")[0] and "Spanish" in prompts_for(model, "answer")[0]
