from decimal import Decimal

import pytest

from lastro.core.text.numbers import find_figures


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("R$ 1.500.000,00", ["1500000"]),
        ("$1,500,000.25", ["1500000.25"]),
        ("1,5 milhão", ["1500000"]),
        ("2 milhões e 300 mil", ["2300000"]),
        ("over $2M", ["2000000"]),
        ("50k", ["50000"]),
        ("5 m de altura", ["5"]),
        ("1.500", ["1500"]),
        ("0.125", ["0.125"]),
        ("vinte e cinco dias", ["25"]),
        ("forty-two, três", ["42", "3"]),
        ("um milhão", ["1000000"]),
        ("Setecentos e doze mil e quarenta", ["712040"]),
        ("dois milhoes e quinhentos mil", ["2500000"]),
        ("hum mil e duzentos reais", ["1200"]),
        ("um mil, duzentos e cinquenta; cinco mil, dez vezes", ["1250", "5000", "10"]),
        ("one thousand, two hundred; dois mil, três mil", ["1200", "2000", "3000"]),
        ("R$ 1.250 mil, R$ 1,250 mil, 2.5 milhões", ["1250000", "1250", "2500000"]),
        ("meio bilhão, um milhão e meio, 2 milhões e meio", ["500000000", "1500000", "2500000"]),
        ("half a million, a quarter of a million, a thousand", ["500000", "250000", "1000"]),
        ("one and a half million; a million and a half", ["1500000", "1500000"]),
        ("a hundred and twenty", ["120"]),
        ("two point five million, zero vírgula zero cinco", ["2500000", "0.05"]),
        ("dez por cento, meio por cento, dois e meio por cento", ["10", "0.5", "2.5"]),
        ("dez por cento e vinte dias, por cento e dez reais", ["10", "20", "110"]),
        ("os itens, umas coisas, non-stop, tens of new ones", []),
        ("doze reais e cinquenta centavos", ["12.5"]),
        ("entre mil e dois mil", ["1000", "2000"]),
        ("between one hundred and two hundred", ["100", "200"]),
        ("entre um milhão e dois milhões", ["1000000", "2000000"]),
        ("o segundo de milhões, the first of thousands, once due", []),
        ("El plazo es de ciento once días y la multa de dos millones", ["111", "2000000"]),
    ],
)
def test_the_likeliest_reading(text, values):
    assert [figure.values[0] for figure in find_figures(text)] == list(map(Decimal, values))
