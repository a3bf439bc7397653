"""A figure is stored as its file shows it."""

from pathlib import Path

import pytest
from reportlab.pdfgen.canvas import Canvas

from lastro.core import Settings
from lastro.index.readers.common.number_formats import displayed
from lastro.index.readers.formats import read_file


def stored(name):
    return "\n".join(document.page_content for document in read_file(Path(name), Settings()))


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (12_345_678, "#,##0,", "12346"),
        (-450_000, "#,##0,;(#,##0,)", "(450)"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (-300, '#,##0.00" C";#,##0.00" D"', "300.00 D"),
        (-300, "0.00;[Red]0.00", "-300.00"),
        (0, '0.00;-0.00;"free"', "free"),
        (99, ";;;", ""),
    ],
)
def test_a_cell_follows_the_section_and_the_scale_of_its_format(value, form, shown):
    assert displayed(value, form) == shown


def test_a_web_page_keeps_its_own_numbers_and_letters():
    Path("a.html").write_text("<ol><li value=7>Term<li>Fee</ol><ol type=a><li>Cash<li>Card</ol>")

    assert stored("a.html").split() == ["7.", "Term", "8.", "Fee", "a.", "Cash", "b.", "Card"]


def test_quantities_that_rise_in_fives_are_not_line_numbers():
    page = Canvas("order.pdf")
    for row in range(12):
        page.drawString(50, 760 - 14 * row, str(5 + 5 * row))
        page.drawString(
            90, 760 - 14 * row, f"boxes of zinc bolts of model {chr(65 + row)} for the building site"
        )
    page.save()

    assert [number for number in range(5, 65, 5) if str(number) not in stored("order.pdf").split()] == []
