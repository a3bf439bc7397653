import pytest

from lastro.graph.answering.checks.checker import Checker

TEXT = "Payables were $25,309 in 2016 and $34,616 in 2017. Sales cost $111,934. A night is R$ 1.200,50."
SOURCE = {"id": "1", "source": "docs", "doc_id": "report", "passage": TEXT, "metadata": {}, "document": 1}


def problems(*sentences):
    checker = Checker("What do 3 nights cost, and how long do payables wait?", "en", [SOURCE])
    return [checker.check(f"{sentence} [1]").problem for sentence in sentences]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Payables wait 365 × ((25,309 + 34,616) / 2) / 111,934 = 97.70 days."],
        ["Payables rose ($34,616 − $25,309) / $25,309 = 36.8%."],
        ["The nights cost 3 nights x R$ 1.200,50 = R$ 3.601,50."],
        [
            "Average payables were (25,309 + 34,616) / 2 = 29,962.5.",
            "Payables wait 365 × 29,962.5 / 111,934 = 97.7 days.",
        ],
    ],
)
def test_a_sum_that_shows_its_working_passes(sentences):
    assert problems(*sentences) == [None] * len(sentences)


@pytest.mark.parametrize(
    "sentence",
    [
        "Payables wait 365 × ((25,309 + 34,616) / 2) / 111,934 = 93.86 days.",
        "Payables wait 365 × ((25,309 + 40,000) / 2) / 111,934 = 106.48 days.",
        "Payables were 25,309 / (2 - 2) = 77.",
    ],
)
def test_a_wrong_result_or_an_invented_figure_fails(sentence):
    assert "does not give" in problems(sentence)[0]
