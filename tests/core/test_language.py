import pytest

from lastro.core.language import detect_language, is_foreign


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
        ("Офис открывается в семь часов.", True),
        ("办公室七点开门。", True),
    ],
)
def test_any_language_but_english_is_foreign(text, foreign):
    assert is_foreign(text) is foreign
