"""What is drawn or filled in on a PDF's page: strikes, rules, shading, watermarks and form fields."""

import io
import os
import shutil
import subprocess

import pypdfium2
import pytest
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, FloatObject, NameObject, TextStringObject
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import SimpleDocTemplate, Table

from lastro.core import Settings
from lastro.index.readers.pdf import reader

WHOLE, IN_FORCE = "The rent is 900 750 euros a month.", "The rent is 750 euros a month."
START, END = (60 + stringWidth(text, "Helvetica", 12) for text in ("The rent is ", "The rent is 900"))


def needs(program):
    return pytest.mark.skipif(not (shutil.which(program) or os.environ.get("CI")), reason=f"needs {program}")


@pytest.fixture
def blocks(tmp_path, caplog):
    """The text of a canvas, a writer or a file's bytes, which must be read with no warning."""

    def blocks(source):
        if isinstance(source, PdfWriter):
            source.write(path)
        else:
            path.write_bytes(source.getpdfdata() if isinstance(source, Canvas) else source)
        found = reader.convert(path, Settings()).blocks
        assert not caplog.text
        return [block for block in found if block and '{"page"' not in block]

    path = tmp_path / "a.pdf"
    return blocks


def page(*texts):
    canvas = Canvas(io.BytesIO(), pagesize=(600, 600))
    for x, y, text in texts:
        canvas.drawString(x, y, text)
    return canvas


def writer(canvas):
    return PdfWriter(clone_from=io.BytesIO(canvas.getpdfdata()))


def annotated(canvas, kind, **keys):
    def value(each):
        if isinstance(each, str):
            return NameObject(each) if each.startswith("/") else TextStringObject(each)
        return ArrayObject(map(FloatObject, each))

    keys |= {"Type": "/Annot", "Subtype": f"/{kind}"}
    file = writer(canvas)
    file.add_annotation(0, DictionaryObject({NameObject(f"/{key}"): value(v) for key, v in keys.items()}))
    return file


def inside_a_form(canvas):
    canvas.beginForm("strike")
    canvas.line(0, 0, (END - START) / 2, 0)
    canvas.endForm()
    canvas.transform(2, 0, 0, 2, START, 403.5)
    canvas.doForm("strike")


STRIKES = {
    "line": lambda c: c.line(START, 403.5, END, 403.5),
    "rectangle": lambda c: c.rect(START, 403, END - START, 0.6, stroke=0, fill=1),
    "double": lambda c: c.lines([(START, 402.4, END, 402.4), (START, 404.8, END, 404.8)]),
    "crooked": lambda c: c.line(START - 1, 403, END + 1, 405),
    "inside a form": inside_a_form,
}
OTHER_LINES = {
    "underline": lambda c: c.line(START, 398.7, END, 398.7),
    "line to write on": lambda c: c.line(START, 400.5, END, 400.5),
    "overline": lambda c: c.line(START, 410, END, 410),
    "grid line": lambda c: c.line(20, 403.5, 580, 403.5),
    "table's rule": lambda c: c.grid([58, 260], [380, 403.5, 430]),
    "highlight": lambda c: (c.setLineWidth(12), c.line(START, 403.5, END, 403.5)),
    "white": lambda c: (c.setStrokeGray(1), c.line(START, 403.5, END, 403.5)),
    "slanted": lambda c: c.lines([(300, 100, 400, 200), (400, 200, 500, 150)]),
}


@pytest.mark.parametrize("name", [*STRIKES, *OTHER_LINES])
@pytest.mark.parametrize(("drawn", "shown"), [(0, 0), (90, 90), (0, 270), (180, 0)])
def test_only_a_line_through_text_strikes_it_however_the_page_is_turned(blocks, name, drawn, shown):
    canvas = page()
    canvas.translate(300, 300)
    canvas.rotate(drawn)
    canvas.translate(-300, -300)
    canvas.drawString(60, 400, WHOLE)
    (STRIKES | OTHER_LINES)[name](canvas)
    (file := writer(canvas)).pages[0].rotate(shown)
    assert blocks(file) == [IN_FORCE if name in STRIKES else WHOLE]


def test_a_strike_inside_a_word_takes_only_its_letters(blocks):
    canvas, start = page((60, 400, "Clause 127b")), 60 + stringWidth("Clause 1", "Helvetica", 12)
    canvas.line(start, 403.5, start + 6.7, 403.5)
    assert blocks(canvas) == ["Clause 17b"]


def test_a_page_that_is_all_struck_out_is_not_taken_for_a_scan(blocks):
    canvas = page((60, 400, "Kept."))
    canvas.showPage()
    canvas.drawString(60, 400, WHOLE)
    canvas.line(60, 403.5, 250, 403.5)
    for x in range(30):
        canvas.circle(60 + 9 * x, 100, 4)
    assert blocks(canvas) == ["Kept."]


@pytest.mark.parametrize("shown", [0, 90])
@pytest.mark.parametrize(
    ("kind", "keys", "text"),
    [
        ("StrikeOut", {}, IN_FORCE),
        (
            "StrikeOut",
            {"Rect": (0, 0, 600, 600), "QuadPoints": (START, 411, END, 411, START, 397, END, 397)},
            IN_FORCE,
        ),
        ("Redact", {}, IN_FORCE),
        ("Line", {"L": (START, 404, END, 403)}, IN_FORCE),
        ("Underline", {}, WHOLE),
        ("Highlight", {}, WHOLE),
        ("FreeText", {"Contents": "Too much?"}, WHOLE),
    ],
)
def test_an_annotation_strikes_the_text_that_it_marks(blocks, kind, keys, text, shown):
    canvas = page((60, 400, WHOLE), (60, 386, "it is paid in advance, by transfer."))
    file = annotated(canvas, kind, **{"Rect": (START, 397, END, 411)} | keys)
    file.pages[0].rotate(shown)
    assert " ".join(blocks(file)) == f"{text} it is paid in advance, by transfer."


@needs("chromium")
def test_a_browser_s_strikes_are_told_from_its_underlines_and_borders(blocks, tmp_path):
    (source := tmp_path / "a.html").write_text("""<p>The fee is <s>ten</s> <u>twelve</u> euros.
    <h1><del>Old heading</del></h1><p style="font-size: 7px">Small <s>wrong</s> print.
    <table border=1 cellspacing=0><tr><td>Room<td>Fee<tr><td>Hall<td><s>1,200</s>
    <tr><td>Attic<td>80</table>""")
    options = ["--headless", "--no-sandbox", "--no-pdf-header-footer", "--disable-background-networking"]
    files = [f"--user-data-dir={tmp_path}/profile", f"--print-to-pdf={tmp_path}/b.pdf", source]
    subprocess.run(["chromium", *options, *files], check=True, capture_output=True)
    assert blocks((tmp_path / "b.pdf").read_bytes()) == [
        "The fee is twelve euros.",
        "Small print.",
        "| Room | Fee |\n| --- | --- |\n| Hall |  |\n| Attic | 80 |",
    ]


def test_a_scan_keeps_its_fields_and_loses_what_is_struck_out(blocks):
    printed = page((60, 400, WHOLE), (60, 350, "Tenant:")).getpdfdata()
    canvas = page()
    canvas.drawImage(ImageReader(pypdfium2.PdfDocument(printed)[0].render(scale=3).to_pil()), 0, 0, 600, 600)
    canvas.acroForm.textfield(name="a", value="Iara Luz", x=120, y=344, height=20)
    file = annotated(canvas, "StrikeOut", Rect=(START, 397, END, 411))
    assert " ".join(blocks(file)) == f"{IN_FORCE} Tenant: Iara Luz"


def filled_form():
    labels = ["Tenant", "Monthly rent", "City", "Notes", "Guarantor", "Door code", "Pets", "Term"]
    canvas = page(*((60, 550 - 40 * at, label) for at, label in enumerate(labels)))
    form, box = canvas.acroForm, {"x": 200, "width": 200, "height": 24}
    form.textfield(name="a", value="João Araújo", y=541, **box)
    form.textfield(name="b", value="1.250,00", y=506, **box)
    form.choice(name="c", value="POA", options=[("Recife", "REC"), ("Porto Alegre", "POA")], y=462, **box)
    form.textfield(
        name="d", value="Two keys\nOne card", y=410, fieldFlags="multiline", **box | {"height": 34}
    )
    form.textfield(name="e", value="Unseen", y=382, annotationFlags="hidden", **box)
    form.textfield(name="f", value="4321", y=342, fieldFlags="password", **box)
    for x, pet, term in ((200, "Cat", "Short"), (300, "Dog", "Long")):
        form.checkbox(name=pet, checked=pet == "Cat", x=x, y=308, size=12)
        form.radio(name="term", value=term, selected=term == "Long", x=x, y=268, size=12)
        canvas.drawString(x + 16, 310, pet)
        canvas.drawString(x + 16, 270, term)
    return writer(canvas)


@pytest.mark.parametrize("change", ["none", "no appearances", "no list of fields", "turned"])
def test_a_form_s_values_stand_beside_their_labels(blocks, change):
    file = filled_form()
    for widget in file.pages[0]["/Annots"] if change == "no appearances" else ():
        del widget.get_object()["/AP"]
    if change == "no list of fields":
        del file.root_object["/AcroForm"]
    file.pages[0].rotate(90 * (change == "turned"))
    assert blocks(file) == [
        "Tenant João Araújo",
        "Monthly rent 1.250,00",
        "City Porto Alegre",
        "Notes Two keys One card",
        "Guarantor",
        "Door code",
        "Pets [x] Cat [ ] Dog",
        "Term [ ] Short [x] Long",
    ]


def test_a_value_follows_the_label_above_it_or_else_its_field_s_name(blocks):
    canvas = page((60, 500, "Given name"), (300, 500, "Family name"))
    for x, y, name, value in ((60, 475, "a", "Iara"), (300, 475, "b", "Luz"), (60, 300, "Deposit", "300")):
        canvas.acroForm.textfield(name=name, value=value, x=x, y=y, width=200, height=20)
    assert blocks(canvas) == ["Given name Iara Family name Luz", "Deposit: 300"]


@pytest.mark.parametrize("is_ruled", [True, False])
def test_fields_under_headings_fill_a_table(blocks, is_ruled):
    canvas = page((62, 505, "Item"), (262, 505, "Cost"))
    for y, *values in ((480, "Taxi", "40"), (460, "Hotel", "310")):
        for x, value in zip((61, 261), values, strict=True):
            canvas.acroForm.textfield(name=value, value=value, x=x, y=y + 1, width=190, height=18)
    if is_ruled:
        canvas.grid([60, 260, 460], [460, 480, 500, 520])
    assert blocks(canvas) == ["| Item | Cost |\n| --- | --- |\n| Taxi | 40 |\n| Hotel | 310 |"]


def test_typewriter_text_fills_the_blank_in_a_sentence(blocks):
    canvas = page((60, 400, "I, ______________ , accept the terms."))
    file = annotated(
        canvas, "FreeText", Rect=(72, 397, 160, 413), IT="/FreeTextTypeWriter", Contents="Iara Luz"
    )
    assert blocks(file) == ["I, Iara Luz , accept the terms."]


def test_a_watermark_is_said_once_and_stays_out_of_the_sentences(blocks):
    canvas, sentences = page(), [f"The {thing} belongs to the landlord." for thing in ("roof", "yard")]
    for sentence in sentences:
        canvas.drawString(200, 300, sentence)
        canvas.rotate(45)
        canvas.setFont("Helvetica", 40)
        canvas.drawString(330, 0, "NOT SIGNED")
        canvas.showPage()
    assert blocks(canvas) == ["NOT SIGNED", *sentences]


def test_a_table_of_shaded_rows_keeps_its_header_its_last_row_and_its_signs(blocks):
    rows = [
        ["", "", "2030", "", "2031"],
        *([name, "$", "10", "$", "20"] for name in ("Rent", "Tax", "Gas", "Fee")),
    ]
    style = [
        ("BACKGROUND", (x, y), (x, y), "lightblue" if y % 2 else "white") for x in range(5) for y in (1, 2, 3)
    ]
    SimpleDocTemplate(stream := io.BytesIO()).build([Table(rows, [90, 20, 60, 20, 60], style=style)])
    [table] = blocks(stream.getvalue())
    assert table.splitlines() == [
        "|  | 2030 | 2031 |",
        "| --- | --- | --- |",
        *(f"| {name} | $ 10 | $ 20 |" for name, *_ in rows[1:]),
    ]


def test_a_slanted_shape_beside_a_ruled_table_harms_nothing(blocks):
    canvas = page((62, 505, "Item"), (262, 505, "Cost"), (62, 485, "Taxi"), (262, 485, "40"))
    canvas.grid([60, 260, 460], [480, 500, 520])
    (shape := canvas.beginPath()).moveTo(60, 100)
    shape.lineTo(160, 200)
    shape.lineTo(260, 120)
    canvas.drawPath(shape)
    assert blocks(canvas) == ["| Item | Cost |\n| --- | --- |\n| Taxi | 40 |"]


def test_text_drawn_twice_to_look_bold_is_read_once(blocks):
    words = [
        (60 + 40 * at, 400, word)
        for at, word in enumerate(["Every", "single", "tenant", "signs", "these", "three", "pages"])
    ]
    canvas = page(*words, *((x + 0.4, y, word) for x, y, word in words))
    assert blocks(canvas) == ["Every single tenant signs these three pages"]
