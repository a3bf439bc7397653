from decimal import Decimal

import pytest

from lastro.core.numbers import find_figures


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("R$ 1.500.000,00", ["1500000"]),
        ("$1,500,000.25", ["1500000.25"]),
        ("1,5 milhão", ["1500000"]),
        ("2 milhões e 300 mil", ["2000000", "300000"]),
        ("over $2M", ["2000000"]),
        ("50k", ["50000"]),
        ("5 m de altura", ["5"]),
        ("1.500", ["1500"]),
        ("0.125", ["0.125"]),
        ("vinte e cinco dias", ["25"]),
        ("forty-two, três", ["42", "3"]),
        ("um milhão", ["1000000"]),
    ],
)
def test_the_likeliest_reading(text, values):
    assert [figure.values[0] for figure in find_figures(text)] == list(map(Decimal, values))
