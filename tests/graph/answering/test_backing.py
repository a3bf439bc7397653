import pytest

from lastro.graph.answering.checks.checker import Checker

PASSAGES = [
    "O valor do contrato é de R$ 1.500.000,00, pago em dez parcelas. "
    "A empresa não reembolsa multas de trânsito. "
    "A Tatu Orbital pagará a multa à Capivara Lunar em 15 de março de 2023.",
    "| Item | Cost | Units |\n| --- | --- | --- |\n"
    "| Taxi | 45.50 | 2 |\n| Lunch | 120 | 3 |\n| Hotel | 300 | 1 |",
    "Interns may not travel alone. Acme shall pay Globex within 30 days. "
    "Acme and Globex signed the contract. The meal limit is $120 a day. "
    "Managers approve trips, but they do not approve hotels.",
]
SOURCES = [
    {"id": str(number), "source": "docs", "doc_id": "doc.md", "passage": passage, "metadata": {"year": 2019}}
    for number, passage in enumerate(PASSAGES, start=1)
]


def check(sentence, question="?"):
    return Checker(question, "pt" if "[1]" in sentence else "en", SOURCES).check(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "O contrato vale R$ 1,5 milhão [1].",
        "O valor é pago em 10 parcelas [1].",
        "The contract is worth R$ 1,500,000, in ten instalments [1].",
        "São dez parcelas de R$ 150.000,00, num valor de R$ 1.500.000,00 [1].",
        "A multa será paga em 15/03/2023 [1].",
        "A multa será paga à Capivara Lunar pela Tatu Orbital [1].",
        "Multas de trânsito não são reembolsadas [1].",
        "The total cost is 465.50 [2].",
        "Taxi and lunch cost 165.50 together [2].",
        "The hotel costs 180 more than lunch: 300 against 120 [2].",
        "Interns can't travel alone [3].",
        "Globex shall be paid by Acme within 30 days [3].",
        "Globex and Acme signed the contract [3].",
        "Managers approve trips [3].",
        "Em 2023, mais dez parcelas mensais, a multa vence em 2024 [1].",
        "In 2019 the meal limit is $120 [3].",
        "1. The meal limit is $120 a day [3]",
        "The limits are:",
        "Yes, there are some rules to follow [2][3]:",
        "Espero ter ajudado!",
        "Acme shall pay Globex within 30 days, about 4.3 weeks [3].",
        "Yes.",
        "The documents do not give a limit for hotels.",
    ],
)
def test_backed(sentence):
    assert check(sentence).problem is None


@pytest.mark.parametrize(
    ("sentence", "problem"),
    [
        ("The meal limit is $120 a day [7].", "not given"),
        ("The meal limit is $125 a day [3].", "$125"),
        ("Acme shall pay Globex within forty days [3].", "forty"),
        ("O contrato vale R$ 2 milhões [1].", "2 milhões"),
        ("O contrato vale R$ 1,5 bilhão [1].", "1,5 bilhão"),
        ("The total cost is 475.50 [2].", "475.50"),
        ("A empresa reembolsa multas de trânsito [1].", "opposite"),
        ("Interns may travel alone [3].", "opposite"),
        ("Managers don't approve trips [3].", "opposite"),
        ("Globex shall pay Acme within 30 days [3].", "swaps"),
        ("A Capivara Lunar pagará a multa à Tatu Orbital [1].", "swaps"),
        ("Acme shall pay Initech within 30 days [3].", "Initech"),
        ("Penguins are forbidden in the cafeteria [3].", "something else"),
        ("Acme shall pay Globex within 30 months [3].", "another unit"),
        ("O valor do contrato é de US$ 1.500.000,00 [1].", "another unit"),
        ("Sim, a empresa sempre reembolsa multas de trânsito [1].", "opposite"),
        ("Interns may always travel alone, in these cases:", "cites nothing"),
        ("The documents do not forbid it, so it is allowed.", "cites nothing"),
        ("Everyone gets a free bicycle.", "cites nothing"),
        ("The documents do not say, but it is 45 days.", "cites nothing"),
    ],
)
def test_unbacked(sentence, problem):
    verdict = check(sentence)

    assert problem in verdict.problem
    assert all(quotes == [] for _, quotes in verdict.backing)


def test_the_askers_figure_is_not_evidence():
    question = "Is the meal limit $500?"

    assert "500" in check("The meal limit is $500 [3].", question).problem
    assert check("A $500 meal is over the limit of $120 [3].", question).problem is None


@pytest.mark.parametrize("marker", [" [2]", ""])
def test_a_wrong_or_missing_marker_is_repointed(marker):
    verdict = check(f"The meal limit is $120 a day{marker}.")

    assert verdict.problem is None
    assert verdict.backing == [(SOURCES[2], ["The meal limit is $120 a day."])]


def among(question, sentence, *passages):
    sources = [
        {"id": text, "source": "docs", "doc_id": "d", "passage": text, "metadata": {}} for text in passages
    ]
    return Checker(question, "pt", sources).check(sentence).problem


def test_a_figure_from_another_row_or_clause_is_not_backed():
    table = "| Cidade | Diária |\n| --- | --- |\n| Santos | R$ 450 |\n| Recife | R$ 300 |"
    leave = "A licença-maternidade é de 180 dias, e a licença-paternidade, de 20 dias."

    assert "something else" in among("?", "A diária em Recife é de R$ 450 [1].", table)
    assert "something else" in among("?", "A licença-paternidade é de 180 dias [1].", leave)
    assert among("?", "A diária em Recife é de R$ 300 [1].", table) is None
    assert among("?", "A licença-paternidade é de 20 dias [1].", leave) is None


@pytest.mark.parametrize(
    "sentence", ["A multa é de 30% do saldo [1].", "A multa da Acme é de 30% do saldo [2]."]
)
def test_another_clients_figure_is_neither_backed_nor_repointed_to(sentence):
    contracts = ("A Acme paga multa de 15% do saldo.", "A Globex paga multa de 30% do saldo.")

    assert among("Qual a multa da Acme?", sentence, *contracts)


def test_a_translated_sentence_keeps_its_source():
    passages = ("Os estagiários podem trabalhar de casa.", "Employees may work from home.")
    sources = [
        {"id": text, "source": "docs", "doc_id": "d", "passage": text, "metadata": {}} for text in passages
    ]

    assert Checker("?", "en", sources).check("Interns may work from home [1].").backing[0][0] == sources[0]


@pytest.mark.parametrize(
    ("sentence", "source"),
    [
        ("A senha tem no máximo 14 caracteres [1].", "A senha tem pelo menos 14 caracteres."),
        ("A Aurora paga a Vale em 30 dias [1].", "A Vale pagará à Aurora em 30 dias."),
        (
            "São R$ 30 para empregados e R$ 45 para estagiários [1].",
            "São R$ 45 para empregados e R$ 30 para estagiários.",
        ),
    ],
)
def test_a_bound_a_party_or_two_figures_turned_around(sentence, source):
    assert among("?", sentence, source)
    assert among("?", f"{source} [1]", source) is None


def test_only_a_word_about_adding_lets_a_figure_be_a_total():
    source = "Taxis cost $40. Lunches cost $25."

    assert among("?", "Taxis and lunches cost $65 together [1].", source) is None
    assert "$65" in among("?", "Some taxis cost $65 [1].", source)


def test_portuguese_no_is_no_denial():
    assert (
        among(
            "?",
            "A diária é de R$ 500 em Recife, R$ 300 no interior [1].",
            "Recife: R$ 500.\nInterior: R$ 300.",
        )
        is None
    )


DAILY = "A diária é de R$ 340,00, paga em 45 (quarenta e cinco) dias. A multa é de 12%."
SPELT = "The fee is two hundred and fifty thousand euros, due in one year."
TABLE = "| Item | Fee (R$) |\n| --- | --- |\n| Visa | 340 |"


@pytest.mark.parametrize(
    ("sentence", "source"),
    [
        ("A diária é de trezentos e quarenta reais", DAILY),
        ("The daily rate is three hundred and forty Brazilian reais", DAILY),
        ("A diária é de 340 BRL", DAILY),
        ("A multa é de doze por cento", DAILY),
        ("Há uma multa de 12%, e um valor de R$ 340 é a diária", DAILY),
        ("Um dia dá uma diária de R$ 340", DAILY),
        ("One of the fees is €250,000", SPELT),
        ("The fee is a quarter of a million euros", SPELT),
        ("The fee is EUR 250k, due in one year", SPELT),
        ("The visa fee is 340 reais", TABLE),
        ("The fee is 90 US dollars", "The fee is $90."),
        ("The fee is $90", "The fee is 90 CAD."),
        ("O auxílio é de um mil, duzentos e cinquenta reais", "O auxílio é de R$ 1.250,00."),
        ("A reunião é no 5º dia útil, às 14:00", "A reunião é no quinto dia útil, às 14h."),
        ("It is paid on the fifth business day", "It is paid on the 5th business day."),
        ("O prazo é de um mês", "O prazo é de 30 dias."),
    ],
)
def test_a_figure_may_be_written_another_way(sentence, source):
    assert among("?", f"{sentence} [1].", source) is None


@pytest.mark.parametrize(
    ("sentence", "source"),
    [
        *(
            (f"A diária é de {amount}", DAILY)
            for amounts in (
                ["seiscentos reais", "mil reais", "meio milhão de reais", "um real", "340%"],
                ["$340", "¥340", "340 €", "CHF 340", "₹340", "340 usd"],
                ["340 libras", "340 pesos", "trezentos e quarenta dólares", "340 ienes"],
            )
            for amount in amounts
        ),
        ("A multa é de quinze por cento", DAILY),
        ("A multa é de um por cento", DAILY),
        ("A diária é paga em 45 meses", DAILY),
        ("A diária é paga em um ano", DAILY),
        ("O auxílio é de R$ 1.250 mil", "O auxílio é de R$ 1.250,00."),
        ("A reunião é no décimo dia útil", "A reunião é no quinto dia útil."),
        ("The fee is £250,000", SPELT),
        ("The fee is €200,000", SPELT),
        ("The visa fee is 340 Swiss francs", TABLE),
        ("The fee is 90 Canadian dollars", "The fee is US$ 90."),
    ],
)
def test_another_amount_currency_or_unit_fails_however_it_is_written(sentence, source):
    assert "Its source" in among("?", f"{sentence} [1].", source)
