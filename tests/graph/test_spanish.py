"""Spanish is read by the same rules as English and Portuguese, from its own vocabulary."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from lastro.core.text.terms import topic

CONTRACT = """# Contrato de servicios con {client}

Este contrato se celebra entre Talleres Norvia, S.L. y {client}, S.A., que acuerdan las siguientes cláusulas.

## PRIMERA. Objeto

El proveedor se encarga del mantenimiento de los ascensores del cliente.

## SEGUNDA. Duración

El contrato tiene una duración de {months} meses desde la fecha de su firma.

## TERCERA. Penalización

Por cada día de retraso, el proveedor pagará una penalización de {penalty} euros.
"""
RULES = """# Reglamento interno

## Artículo 1. Jornada

La jornada de trabajo empieza a las ocho y termina a las cuatro de la tarde.

## Artículo 2. Vacaciones

El personal tiene derecho a veintidós días de vacaciones por año.
"""


def contract(client, year, value, **terms):
    fields = {"document_type": "contrato", "cliente": client, "fecha": f"{year}-03-01", "valor": value}
    return CONTRACT.format(client=client, **terms), fields


@pytest.fixture
def ask(over):
    documents = {
        "altamar": contract("Altamar", 2023, 250_000, months="doce", penalty=300),
        "brisol": contract("Brisol", 2024, 80_000, months="treinta", penalty=150),
        "reglamento": RULES,
    }
    graph = over(documents, checkpointer=InMemorySaver())

    def ask(question, thread=None):
        return graph.invoke({"question": question}, {"configurable": {"thread_id": thread or question}})

    return ask


def cited(out):
    return {citation["doc_id"] for citation in out["citations"]}


def test_limits_become_filters(ask):
    out = ask("lista los contratos de más de 100.000 euros")

    assert cited(out) == {"altamar"} and out["answer"].startswith("Encontré 1")
    assert cited(ask("¿Cuántos contratos hay de menos de cien mil euros?")) == {"brisol"}
    assert cited(ask("¿Qué contratos son anteriores a 2024?")) == {"altamar"}


def test_a_named_contract_answers(ask):
    out = ask("¿Cuál es la penalización por retraso en el contrato con Brisol?")

    assert cited(out) == {"brisol"} and "150 euros" in out["answer"]


def test_a_numbered_part_is_read(ask):
    answer = ask("¿Qué dice la cláusula segunda del contrato con Altamar?")["answer"]

    assert "doce meses" in answer and "penalización" not in answer
    assert "veintidós días" in ask("¿Qué dice el artículo 2 del Reglamento interno?")["answer"]


def test_a_follow_up_varies_the_last_question(ask):
    assert cited(ask("¿Qué contratos se firmaron en 2023?", "thread")) == {"altamar"}
    assert cited(ask("¿y en 2024?", "thread")) == {"brisol"}


def test_what_is_not_found_is_said_in_spanish(ask):
    out = ask("¿Cuál es el horario de la piscina?")

    assert out["execution"]["status"] == "no_evidence" and out["answer"].startswith("No encontré nada")


def test_spanish_function_words_keep_their_topic_in_english():
    assert topic("¿Cuáles son los plazos que hay?") == topic("plazos")
    assert topic("Is my son covered?") > topic("covered")
