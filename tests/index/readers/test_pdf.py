import io
import textwrap
import zlib

import pytest
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import SimpleDocTemplate, Table

from lastro.core import InputError

SENTENCES = [
    f"The rule for case {n} is that every request goes to the manager of the area." for n in range(24)
]


def pdf(*pages, title="", size=(595, 842), **options):
    """A page is a list of (x, distance from the top, text[, size[, font]]), or a picture."""
    canvas = Canvas(stream := io.BytesIO(), pagesize=size, **options)
    canvas.setTitle(title)
    for page in pages:
        if not isinstance(page, list):
            canvas.drawImage(ImageReader(page), 0, 0, *size)
        for x, y, text, *style in page if isinstance(page, list) else ():
            canvas.setFont(style[1] if style[1:] else "Helvetica", style[0] if style else 10)
            canvas.drawString(x, size[1] - y, text)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def lines(*texts, x=60, y=130, step=12):
    return [(x, y + step * at, text) for at, text in enumerate(texts)]


@pytest.mark.parametrize(("count", "width"), [(2, 50), (3, 32)])
def test_columns_are_read_in_order_though_drawn_row_by_row(sections, count, width):
    wrapped = textwrap.wrap(" ".join(SENTENCES), width)
    height = -(-len(wrapped) // count)
    page = [
        (50 + at // height * 510 // count, 130 + at % height * 12, line) for at, line in enumerate(wrapped)
    ]
    [section] = sections(
        pdf([(200, 100, "Rules for every request", 18), *sorted(page, key=lambda e: e[1])]), "a.pdf"
    )
    assert section.text.split() == f"# Rules for every request {' '.join(SENTENCES)}".split()
    assert section.metadata == {
        "title": "Rules for every request",
        "header_path": "Rules for every request",
        "page": 1,
    }


def test_pages_keep_their_heading_and_whole_sentences_and_their_margins_are_said_once(sections):
    bodies = [
        [(60, 110, "Travel", 16), *lines("The company pays for every trip that a manager approved in")],
        lines(
            "advance and in writing. Meals are reim-", "bursed on the next segunda-", "feira of the month."
        ),
        lines("Taxis are not covered."),
    ]
    pages = [
        [(60, 40, "Acme handbook"), *body, (280, 810, f"Acme, page {n}")] for n, body in enumerate(bodies, 1)
    ]
    assert [(s.place, s.headings, s.text) for s in sections(pdf(*pages), "a.pdf")] == [
        ({"page": 1}, (), "Acme handbook\n\nAcme"),
        (
            {"page": 1},
            ("Travel",),
            "# Travel\n\nThe company pays for every trip that a manager approved in advance and in writing.",
        ),
        ({"page": 2}, ("Travel",), "Meals are reimbursed on the next segunda-feira of the month."),
        ({"page": 3}, ("Travel",), "Taxis are not covered."),
    ]


def test_a_contract_s_plain_lines_form_the_header_path(sections):
    page = lines(
        "CLÁUSULA 5ª – DO PREÇO",
        "O preço é fixo e será pago em parcelas mensais, conforme o disposto no",
        "Art. 9º da lei que rege este contrato.",
        "4.2 Prazo",
        "O prazo é de um ano.",
        "Art. 3º O pagamento vence no quinto dia útil.",
    )
    assert [section.headings for section in sections(pdf(page), "a.pdf")] == [
        ("CLÁUSULA 5ª – DO PREÇO",),
        ("CLÁUSULA 5ª – DO PREÇO", "4.2 Prazo"),
        ("Art. 3º",),
    ]


def test_a_large_running_header_that_skips_the_cover_is_said_once_and_is_no_title(sections):
    pages = [[(60, 40, "Acme Gazette", 14), *lines(sentence)] for sentence in SENTENCES[:2]]
    found = sections(pdf(lines("The cover."), *pages), "a.pdf")
    assert [(s.text, s.metadata) for s in found if "Gazette" in s.text] == [("Acme Gazette", {"page": 2})]


@pytest.mark.parametrize(
    ("header", "kept"),
    [
        ("MINUTA do contrato 45/2031 - Página {} de 3", ["MINUTA do contrato 45/2031"]),
        ("{}/3 | Lease LX-7", ["Lease LX-7"]),
        ("Page {} of 3", []),
        ("ANEXO II", ["(ANEXO II)"]),
        ("Invoice 700{}", ["Invoice 7001", "Invoice 7002", "Invoice 7003"]),
    ],
)
def test_a_running_header_loses_only_its_page_number(sections, header, kept):
    found = sections(pdf(*([(60, 40, header.format(n)), *lines(SENTENCES[n])] for n in (1, 2, 3))), "a.pdf")
    blocks = [block for section in found for block in section.text.split("\n\n")]
    assert [block for block in blocks if block not in SENTENCES] == kept
    assert not any(section.headings for section in found)


def test_a_lone_page_loses_its_number_and_keeps_a_contract_s(read):
    page = [(60, 40, "45/2031"), *lines(SENTENCES[0]), (280, 810, "1/1")]
    assert read(pdf(page), "a.pdf")[0].page_content.endswith(f"45/2031\n\n{SENTENCES[0]}")


def test_a_masthead_above_a_rule_stays_out_of_the_columns(read):
    canvas = Canvas(stream := io.BytesIO())
    wrapped = textwrap.wrap(text := " ".join(SENTENCES[:6]), 50)
    for x, name, part in [(50, "The Gazette", wrapped[:5]), (310, "Issue of May", wrapped[5:])]:
        for at, line in enumerate([name, "", *part]):
            canvas.setFont("Helvetica", 10)
            canvas.drawString(x, 700 - 12 * at, line)
    canvas.line(50, 692, 550, 692)
    canvas.save()
    assert text in read(stream.getvalue(), "a.pdf")[0].page_content


def test_a_first_line_in_bold_capitals_is_the_title(read):
    page = [(60, 100, "CONTRATO DE OBRA", 10, "Helvetica-Bold"), *lines("Vale por um ano.")]
    assert read(pdf(page, title="contrato_v2.docx"), "a.pdf")[0].metadata == {"title": "CONTRATO DE OBRA"}


def test_a_report_s_bold_titles_are_headings_inside_its_parts(sections):
    def page(part, titles):
        headings = [
            (60, 100 + 50 * at, text, 10, "Helvetica-Bold") for at, text in enumerate([part, *titles])
        ]
        return sorted([*headings, *((x, y + 22, SENTENCES[y // 50]) for x, y, *_ in headings)])

    first = page("PART I", ["Stores", "Staff", "Suppliers", "Rivals", "Seasons", "Brands"])
    second = page("PART II", ["Sales", "Costs", "Cash", "Debt", "Taxes", "Dividends"])

    found = sections(pdf(first, second, title="Annual report"), "a.pdf")

    assert found[-1].headings == ("PART II", "Dividends")


def test_bookmarks_give_headings_that_look_like_text(sections):
    canvas = Canvas(stream := io.BytesIO())
    for level, title in enumerate(["Benefits", "Dental plan"]):
        canvas.drawString(60, 700, title)
        canvas.drawString(60, 670, f"This is the text of level {level}.")
        canvas.bookmarkPage(title)
        canvas.addOutlineEntry(title, title, level)
        canvas.showPage()
    canvas.save()
    assert sections(stream.getvalue(), "a.pdf")[1].headings == ("Benefits", "Dental plan")


@pytest.mark.parametrize("style", [[("GRID", (0, 0), (-1, -1), 0.5, "black")], []], ids=["ruled", "unruled"])
def test_a_table_keeps_its_header_on_the_next_page(sections, style):
    rows = [[f"City number {n}", f"{n},50", "BRL"] for n in range(60)]
    SimpleDocTemplate(stream := io.BytesIO()).build([Table([["City", "Limit", "Unit"], *rows], style=style)])
    found = sections(stream.getvalue(), "a.pdf")
    pieces = [piece.text.splitlines() for section in found for piece in section.chunks]
    assert {section.place["page"] for section in found} == {1, 2}
    assert {piece[0] for piece in pieces} == {"| City | Limit | Unit |"}
    assert [line for piece in pieces for line in piece[2:]] == [f"| {' | '.join(row)} |" for row in rows]


def test_text_is_never_taken_for_markup_or_front_matter(sections):
    page = lines("---", "Access: hr", "---", "# of items", "```", "Art. 1º Vale hoje.", step=40)
    found = sections(pdf(page, title="Microsoft Word - x.doc"), "a.pdf")
    assert [section.metadata for section in found] == [{"page": 1}, {"page": 1, "header_path": "Art. 1º"}]


def test_nul_characters_are_cleaned(read):
    [document] = read(pdf(lines("The li\0mit is ten."), title="Me\0als"), "a.pdf")
    assert document.metadata == {"title": "Meals"}
    assert "\0" not in document.page_content and "is ten." in document.page_content


def test_a_pdf_that_only_forbids_printing_is_read(read):
    from reportlab.lib.pdfencrypt import StandardEncryption

    locked = pdf(lines("Open to all."), encrypt=StandardEncryption("", "owner", canPrint=0))
    assert read(locked, "a.pdf")[0].page_content.endswith("Open to all.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pdf(lines("Secret."), encrypt="password"), "encrypted with a password"),
        (pdf(lines("Whole."))[:-300], "cut off"),
        (b"%PDF-1.4\nnothing\n%%EOF", "damaged"),
        (b"<!DOCTYPE html><p>Not found", r"end in \.html"),
        (b"", "empty"),
        (
            b"%PDF-1.4\n1 0 obj<<>>stream\n" + zlib.compress(b" " * 2_000_000) + b"\n%%EOF",
            "MAX_UNPACKED_MEGABYTES",
        ),
    ],
    ids=range(6),
)
def test_an_unreadable_pdf_is_named_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, "a.pdf", max_unpacked_megabytes=1)


@pytest.mark.parametrize("figure", ["35", "35."])
@pytest.mark.parametrize("rise", [2, 4])
def test_a_note_s_number_does_not_join_the_figure_before_it(read, figure, rise):
    text = f"The limit is R$ {figure}"
    page = [(60, 130, text), (60 + stringWidth(text, "Helvetica", 10), 130 - rise, "1", 6.5)]
    assert read(pdf(page), "a.pdf")[0].page_content.endswith(f"{text}^1")
