"""What a PDF shows only by where it puts things: signs, accents, margins, directions and tables."""

import io
import random
import re
import textwrap
from pathlib import Path

import pytest
import reportlab
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, NameObject
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table

from lastro.core import InputError, Settings
from lastro.index.readers.pdf import reader

PROSE = (
    "Every lift in a public building shall be inspected by a licensed engineer twice in each calendar year "
    "and the operator shall keep the records for 7 years and show them to any officer who asks for them "
) * 4 + "in writing."
STYLES = {
    "unruled": [],
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
    "columns": [
        ("BOX", (0, 0), (-1, -1), 0.5, "black"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.5, "black"),
        ("LINEAFTER", (0, 0), (-1, -1), 0.5, "black"),
    ],
    "open sides": [
        ("LINEABOVE", (0, 0), (-1, 0), 0.5, "black"),
        ("LINEBELOW", (0, -1), (-1, -1), 0.5, "black"),
        ("LINEAFTER", (0, 0), (-2, -1), 0.5, "black"),
    ],
    "shaded": [("BACKGROUND", (x, y), (x, y), "lightblue") for x in range(3) for y in (1, 2)],
}
registerFont(TTFont("Vera", Path(reportlab.__file__).with_name("fonts") / "Vera.ttf"))


@pytest.fixture
def blocks(tmp_path):
    def blocks(source):
        path.write_bytes(source.getpdfdata() if isinstance(source, Canvas) else source)
        return [block for block in reader.convert(path, Settings()).blocks if '{"page"' not in block]

    path = tmp_path / "a.pdf"
    return blocks


def page(*texts):
    """Each text is x, the distance from the top, the words, and maybe their size."""
    canvas = Canvas(io.BytesIO(), pagesize=(600, 800))
    for x, y, text, *size in texts:
        canvas.setFont("Helvetica", size[0] if size else 10)
        canvas.drawString(x, 800 - y, text)
    return canvas


def prose(x=90, width=80, text=PROSE):
    return [(x, 130 + 14 * at, line) for at, line in enumerate(textwrap.wrap(text, width))]


def write(canvas, *runs, y=700):
    """A line of runs. Each is a text, or a text with its rise and its font."""
    line = canvas.beginText(60, y)
    for text, rise, font in ((run, 0, "Helvetica") if isinstance(run, str) else run for run in runs):
        line.setFont(font, 7 if rise else 11)
        line.setRise(rise)
        line.textOut(text)
    canvas.drawText(line)
    return canvas


def raised(text, rise=4):
    return text, rise, "Helvetica"


def draw_table(canvas, rows, style, *more):
    table = Table(rows, [170, 110, 110][: len(rows[0])], style=[*STYLES[style], *more])
    table.drawOn(canvas, 60, 560 - table.wrapOn(canvas, 500, 500)[1])
    return canvas


def cells(block):
    return [
        [cell.strip() for cell in line[1:-1].split("|")] for line in block.splitlines() if "---" not in line
    ]


def mapped(text, meanings, font="Vera"):
    """A line in a font of this name, whose letters the file says to be other characters."""
    file = PdfWriter(clone_from=io.BytesIO(write(page(), (text, 0, "Vera")).getpdfdata()))
    [source] = (
        each for each in file.pages[0]["/Resources"]["/Font"].values() if "/ToUnicode" in each.get_object()
    )
    source = source.get_object()
    codes = source["/ToUnicode"].get_data()
    for letter, meaning in meanings.items():
        target = b"<%s>" % meaning.encode("utf-16-be").hex().encode() if meaning else b"<0000>"
        codes = codes.replace(b"<%04X>" % ord(letter), target)
    source["/ToUnicode"].set_data(codes)
    source[NameObject("/BaseFont")] = NameObject(f"/ABCDEF+{font}")
    file.write(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (["10", raised("6"), " cells"], "10^6 cells"),
        (["10", raised("-3"), " g"], "10^-3 g"),
        (["(35)", raised("1"), " and 12%", raised("2")], "(35)^1 and 12%^2"),
        (["101", raised("2", -2), " of H", raised("2", -2), "O"], "101_2 of H2O"),
        (["3", raised("1"), "/", raised("2", -1), " in"], "3 1/2 in"),
        (["the 1", raised("st"), " day"], "the 1st day"),
        ([("−", 0, "Symbol"), "20 and 5 ", ("µ", 0, "Symbol"), "g"], "−20 and 5 µg"),
    ],
)
def test_raised_lowered_and_symbol_letters_keep_the_figure(blocks, runs, text):
    assert blocks(write(page(), *runs)) == [text]


def test_a_stacked_fraction_keeps_apart_from_its_whole_number(blocks):
    canvas = page((60, 130, "2"), (67, 126, "1", 7), (67, 133.4, "3", 7), (75, 130, "cups"))
    assert blocks(canvas) == ["2 1/3 cups"]


@pytest.mark.parametrize(
    ("drawn", "meanings", "font", "text"),
    [
        ("X20 Yg Z 3", {"X": "\uf02d", "Y": "\uf06d", "Z": "\uf0b1"}, "F3", "−20 μg ± 3"),
        ("X20 m", {"X": "\uf0a3"}, "SymbolMT", "≤20 μ"),
        ("X20 m", {"X": "\xad"}, "SegoeUISymbol", "-20 m"),
        ("X Y", {"X": "\uf0fe", "Y": "\xa8"}, "Wingdings-Regular", "☑ ☐"),
    ],
)
def test_a_font_s_private_signs_are_spelled(blocks, drawn, meanings, font, text):
    assert blocks(mapped(drawn, meanings, font)) == [text]


def test_a_sign_that_cannot_be_read_beside_a_figure_is_marked(blocks, caplog):
    assert blocks(mapped("Keep it at X20 degrees", {"X": ""})) == ["Keep it at \ufffd20 degrees"]
    assert "which sign" in caplog.text


@pytest.mark.parametrize(
    ("shown", "read"),
    [
        (".(FE) 15% DC 4,500 BA", "AB 4,500 CD 15% (EF)."),
        ("DC xy zw 12-34 BA FE", "EF AB xy zw 12-34 CD"),
        ("the word DC BA is 25", "the word AB CD is 25"),
        ("DC -20 BA", "AB -20 CD"),
    ],
)
@pytest.mark.parametrize("alphabet", ["אבגדהו", "بتثجحخ"])
def test_right_to_left_text_is_stored_as_it_is_read(blocks, shown, read, alphabet):
    letters = dict(zip("ABCDEF", alphabet, strict=True))
    assert blocks(mapped(shown, letters)) == [read.translate(str.maketrans(letters))]


@pytest.mark.parametrize("accent_first", [True, False])
def test_an_accent_drawn_on_its_own_joins_its_letter(blocks, accent_first):
    texts, x = [], 60
    for letter, accent in zip("Acao e `a` tres", " ¸˜  ´       ˆ ", strict=True):
        width = stringWidth(letter, "Helvetica", 10)
        both = [(x + (width - 3.3) / 2, 130, accent.strip()), (x, 130, letter)]
        texts += both if accent_first else both[::-1]
        x += width
    assert blocks(page(*texts)) == ["Ação é `a` três"]


@pytest.mark.parametrize("angle", [0, 10, 45])
def test_a_watermark_on_a_lone_page_stays_out_of_the_sentences(blocks, angle):
    canvas = page(*prose())
    canvas.translate(120, 580)
    canvas.rotate(angle)
    canvas.setFont("Helvetica", 70)
    canvas.drawString(0, 0, "Draft 2")
    assert blocks(canvas) == ["Draft 2", PROSE]


@pytest.mark.parametrize(("x", "step", "first"), [(60, 1, 1), (60, 1, 95), (520, 1, 1), (60, 5, 5)])
def test_line_numbers_are_left_out(blocks, x, step, first):
    lines = prose(width=45)
    numbers = [(x, y, str(first + at)) for at, (_, y, _) in enumerate(lines) if at % step == 0]
    assert blocks(page(*lines, *numbers)) == [PROSE]


def test_the_numbers_of_a_court_s_paper_are_left_out_where_there_is_little_text(blocks):
    numbers = [(40, 100 + 24 * at, str(at + 1)) for at in range(28)]
    assert blocks(page((90, 148, "It is so ordered."), *numbers)) == ["It is so ordered."]


def test_the_numbers_of_a_table_s_rows_are_kept(blocks):
    rows = [["Year", "Duty"], *([str(n), "paint the hall and mend the roof again"] for n in range(1, 6))]
    assert cells(*blocks(draw_table(page(), rows, "unruled"))) == rows


@pytest.mark.parametrize("style", STYLES)
def test_a_table_keeps_its_empty_cells_and_its_wrapped_labels(blocks, style):
    rows = [["Work", "Hours", "Cost"], ["Fittings", "", "1,900"], ["Tiling of the\nsmall room", "8", "640"]]
    rows += [["Electrics", "-", "-"], ["Waste", "", "95"]]
    found = cells(*blocks(draw_table(page(), rows, style)))
    assert found == [[cell.replace("\n", " ") for cell in row] for row in rows]


def test_rows_in_small_letters_are_not_taken_for_wrapped_lines(blocks):
    rows = [["Term", "Meaning"], ["cache", "a store"], ["API", "a way in"], ["queue", "a line"]]
    assert cells(*blocks(draw_table(page(), rows, "unruled"))) == rows


def test_figures_that_look_like_years_stay_in_their_rows(blocks):
    rows = [
        ["Year", "Units", "Since"],
        ["2029", "1999", "2001"],
        ["2030", "2100", "2005"],
        ["2031", "2050", "2007"],
    ]
    assert cells(*blocks(draw_table(page(), rows, "unruled"))) == rows


def test_a_table_of_words_ruled_between_columns_has_rows(blocks):
    rows = [["Name", "Role"], ["Ana", "Clerk"], ["Rui", "Judge"], ["Eva", "Usher"]]
    assert cells(*blocks(draw_table(page(), rows, "columns"))) == rows


@pytest.mark.parametrize("values", [["120", "90", "75"], ["Monday", "Friday", "Sunday"]])
def test_a_note_under_a_row_stays_with_it(blocks, values):
    note = "Includes breakfast, the cleaning of the room and a place in the car park"
    rows = [
        ["Room", "Wing", "Offer"],
        *([name, "East", value] for name, value in zip("ABC", values, strict=True)),
    ]
    tops = (130, 145, 175, 190)
    texts = [
        (60 + 150 * at, y, cell) for y, row in zip(tops, rows, strict=True) for at, cell in enumerate(row)
    ]
    rows[1][0] += f" {note}"
    assert cells(*blocks(page(*texts, (70, 156, note, 8)))) == rows


def test_a_statement_keeps_its_years_over_every_section(blocks):
    texts = [(255, 100, "Ten months"), (415, 100, "Full year"), (60, 130, "Sales:"), (60, 160, "Costs:")]
    for at, year in enumerate(["2030", "2031"] * 2):
        x = 230 + 80 * at
        texts += [(x, 115, year), (x - 15, 145, "$"), (x, 145, f"1,00{at}"), (x, 175, f"(20{at})")]
    assert cells(*blocks(page(*texts, (70, 145, "Goods"), (70, 175, "Wages")))) == [
        ["", "Ten months 2030", "Ten months 2031", "Full year 2030", "Full year 2031"],
        ["Sales:", "", "", "", ""],
        ["Goods", "$ 1,000", "$ 1,001", "$ 1,002", "$ 1,003"],
        ["Costs:", "", "", "", ""],
        ["Wages", "(200)", "(201)", "(202)", "(203)"],
    ]


@pytest.mark.parametrize("style", ["unruled", "grid"])
def test_a_sideways_table_beside_upright_prose_is_a_table(blocks, style):
    rows = [["Machine", "Day", "Week"], ["Digger", "480", "2,400"], ["Roller", "330", "1,650"]]
    canvas = page(*prose())
    canvas.translate(700, 0)
    canvas.rotate(90)
    text, table = blocks(draw_table(canvas, rows, style))
    assert (text, cells(table)) == (PROSE, rows)


def test_framed_columns_of_prose_are_no_table(blocks):
    lines = textwrap.wrap(PROSE, 45)
    texts = [(60 + 250 * (at // 10), 130 + 14 * (at % 10), line) for at, line in enumerate(lines)]
    canvas = page((60, 100, "News of the month."), *texts)
    canvas.rect(50, 690, 500, 30)
    canvas.grid([50, 300, 550], [500, 690])
    assert blocks(canvas) == ["News of the month.", PROSE]


FIGURES = st.builds(
    lambda form, number: form.format(number),
    st.sampled_from(["{:,}", "-{}", "({:,})", "$ {:,}.50", "{},25", "{}%", "0.{}", "{},50 €"]),
    st.integers(0, 10**7),
)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(FIGURES, FIGURES), min_size=2, max_size=6),
    st.sampled_from(list(STYLES)),
    st.sampled_from(["LEFT", "CENTER", "RIGHT"]),
    st.sampled_from([0, 90, 270]),
    st.tuples(st.integers(1, 999), st.integers(-99, 99)),
    st.booleans(),
)
def test_every_figure_is_stored_unchanged(blocks, figures, style, alignment, angle, power, is_stamped):
    rows = [
        ["Item", "Before", "After"],
        *([name, *pair] for name, pair in zip("ABCDEF", figures, strict=False)),
    ]
    base, exponent = map(str, power)
    canvas = write(
        page(), f"It is {base}", raised(exponent), " at ", ("−", 0, "Symbol"), f"{base} degrees.", y=770
    )
    canvas.translate(300, 400)
    canvas.rotate(angle)
    canvas.translate(-300, -400)
    draw_table(canvas, rows, style, ("ALIGN", (1, 0), (-1, -1), alignment))
    canvas.rotate(30)
    canvas.setFont("Helvetica", 50)
    canvas.drawString(300, 350, "COPY 1" * is_stamped)
    found = blocks(canvas)
    assert f"It is {base}^{exponent} at −{base} degrees." in found
    assert [cells(block) for block in found if block.startswith("|")] == [rows]


def mutated(seed):
    """A sound file in which some of the numbers and the lines that draw the page are changed."""
    chance = random.Random(seed)
    canvas = page(*prose(), *((60, 130 + 14 * at, str(at + 1)) for at in range(11)), (62, 130, "´"))
    rows = [
        ["Item", "2030", "2031"],
        ["Costs:", "", ""],
        ["Rent\nof it", "$ 10", "(20)"],
        ["Tax", "-", "5 %"],
    ]
    draw_table(write(canvas, "10", raised("6")), rows, chance.choice(list(STYLES)))
    file = PdfWriter(clone_from=io.BytesIO(canvas.getpdfdata()))
    lines, rate = file.pages[0].get_contents().get_data().splitlines(), chance.choice([0.01, 0.05, 0.3])

    def changed(number):
        odd = [0, -1, 1e-4, 1e9, float(number[0]) + chance.uniform(-20, 20), chance.uniform(0, 800)]
        return b"%.4f" % chance.choice(odd) if chance.random() < rate else number[0]

    kept = (line if chance.random() > rate else chance.choice(lines) for line in lines)
    (content := DecodedStreamObject()).set_data(re.sub(rb"(?<![\w.])\d+(\.\d+)?", changed, b"\n".join(kept)))
    file.pages[0].replace_contents(content)
    file.write(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("seed", [*range(20), 214, 336])
def test_a_page_drawn_at_random_is_read_and_is_not_called_damaged(blocks, caplog, monkeypatch, seed):
    def no_ocr(*_, **__):
        raise InputError("There is no OCR here.")

    monkeypatch.setattr(reader, "read_page", no_ocr)
    try:
        blocks(mutated(seed))
    except InputError as error:
        assert "no OCR" in str(error)
    assert "damaged" not in caplog.text
