"""The measure of the benchmark of PDF tables is fair to plain text, and notices a misplaced figure."""

import pytest
from pdf_tables import labelled_rows, outcome

EVIDENCE = "Year ended\n2021\n2022\nSales\n$\n1,200 $\n(35)\nTax\n-\n7\nOne figure\n9\nNote 3"


def test_the_rows_come_from_the_labels():
    assert [row[2:] for row in labelled_rows("a.pdf", 1, EVIDENCE)] == [
        ("Sales", ("1,200", "(35"), ("2021", "2022")),
        ("Tax", ("", "7"), ("2021", "2022")),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("| | 2021 | 2022 |\n| --- | --- | --- |\n| Sales | $ 1,200 | (35) |", "in cells"),
        ("2021 2022\nSales $ 1,200 (35 )", "in order"),
        ("2021 2022 Sales\n$ 1,200 (35) Tax", "in order"),
        ("2021 2022\n\n| Cost | 1 | 2 |\n| Sales | 1,200 | (35) |", "in order"),
        ("| | 2020 | 2021 | 2022 |\n| Sales | 1,200 | (35) | |", "under another year"),
        ("Sales 1,200 (35)\n2021 2022", "with no header"),
        ("2021 2022\nSales 1,200 35", "parted from its figures"),
        ("2021 2022\nSales 1 2\nTax 1,200 (35)", "parted from its figures"),
    ],
)
def test_outcomes(text, expected):
    assert outcome(next(labelled_rows("a.pdf", 1, EVIDENCE)), text) == expected
