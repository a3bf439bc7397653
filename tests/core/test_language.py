import pytest

from lastro.core.language.detection import detect_language, identify_language, is_foreign


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("What is the limit for meals?", "en"),
        ("Qual é o teto para refeições?", "pt"),
        ("QUAL E O TETO PARA REFEICOES", "pt"),
        ("Who signed the São João contract?", "en"),
        ("férias", "pt"),
        ("VPN 2024", None),
        ("", None),
    ],
)
def test_the_language_is_told_when_there_is_a_sign(text, language):
    assert detect_language(text) == language


@pytest.mark.parametrize(
    ("text", "foreign"),
    [
        ("The office of José Conceição in São Paulo is closed.", False),
        ("XK-2291 4471-B 0078 ZETA", False),
        ("Alice Brown, Carl Davis, Erin Fox", False),
        ("", False),
        ("O limite é de cento e vinte reais.", True),
        (
            "Die Mitarbeiter dürfen zwei Tage pro Woche zu Hause arbeiten, wenn sie es vorher melden. " * 3,
            True,
        ),
        ("La oficina abre a las siete.", True),
        ("Was ist in an der Kasse zu tun?", True),
        ("Офис открывается в семь часов.", True),
        ("办公室七点开门。", True),
    ],
)
def test_any_language_but_english_is_foreign(text, foreign):
    assert is_foreign(text) is foreign


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("es", "¿Cuánto dura la garantía?|cual es el plazo de entrega|Cuántos días de vacaciones tengo"),
        ("es", "Quién aprueba los viajes|¿Política de viajes?|Se puede trabajar desde casa los viernes"),
        ("es", "Qué pasa con la multa por retraso de entrega|El contrato con Acme se renueva cada año."),
        (
            "es",
            "resume el contrato con Brumaverde|y en 2024|lista los contratos de más de dos mil euros",
        ),
        ("fr", "Quel est le plafond des repas ?|Combien de jours de congé par an|Où est la cantine"),
        ("it", "Qual è il limite per i pasti?|Quanti giorni di ferie ho?|Chi approva le trasferte"),
        ("de", "Wie hoch ist die Strafe?|Wer genehmigt eine Reise|Was kostet das Essen in der Kantine"),
        ("pt", "multa por atraso|o que se come lá|Quando vence o contrato de Los Angeles?|Qual o prazo"),
        (
            "pt",
            "viagem para La Paz e El Salvador|está sobre a mesa|Onde fica a sede da Dell",
        ),
        ("en", "IL-6 plays a role in sepsis"),
        ("pt", "prato à la carte é pago"),
        (
            "en",
            "Is the per diem non-refundable?|Who is Juan de la Cruz?|What is a la carte|Who is an MIT fellow",
        ),
        (None, "Los Angeles office hours|per diem|Las Vegas LA UN|en route|los angeles office"),
    ],
)
def test_neighbours_are_told_apart(language, texts):
    assert {text: identify_language(text) for text in texts.split("|")} == dict.fromkeys(
        texts.split("|"), language
    )


def test_another_language_gets_no_portuguese_rules():
    assert detect_language("Qual è la penale per il ritardo?") is None
