import pytest

from lastro.core.text.terms import with_accents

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
