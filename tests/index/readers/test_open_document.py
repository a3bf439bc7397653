import io
import re

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from hypothesis import given, settings
from hypothesis import strategies as st
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from lastro.core import InputError
from support.open_documents import damaged, needs_libreoffice, open_document, saved_by_libreoffice, style

STYLES = (
    style("raised", 'style:text-position="super 58%"')
    + style("symbol", 'style:font-name="Symbol"')
    + style("struck", 'style:text-line-through-style="solid"')
    + style("hidden", 'text:display="none"')
    + style("skipped", 'presentation:visibility="hidden"', "drawing-page")
    + """<text:list-style style:name="clauses">
    <text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/>
    <text:list-level-style-number text:level="2" style:num-format="1" text:display-levels="2"/>
    </text:list-style><text:outline-style style:name="Outline">
    <text:outline-level-style text:level="1" style:num-format="I" style:num-prefix="Part "/>
    </text:outline-style>"""
)
CONTRACT = """<office:forms><form:form><form:checkbox form:id="yes" form:current-state="checked"/>
<form:checkbox form:id="no"/></form:form></office:forms>
<text:tracked-changes><text:changed-region text:id="gone"><text:deletion><text:p>Old.</text:p></text:deletion>
</text:changed-region></text:tracked-changes><text:h text:outline-level="1">Terms</text:h>
<text:list text:style-name="clauses"><text:list-item><text:p>Price</text:p><text:list><text:list-item>
<text:p>It is <text:change-start text:change-id="gone"/>9<text:change-end text:change-id="gone"/>35<text:note>
<text:note-citation>1</text:note-citation><text:note-body><text:p>Net.</text:p></text:note-body></text:note>.
<office:annotation><text:p>Too low.</text:p></office:annotation></text:p></text:list-item></text:list>
</text:list-item></text:list><text:section text:display="none"><text:p>Draft.</text:p></text:section>
<text:list text:style-name="clauses" text:continue-numbering="true"><text:list-item><text:p>Insured:
<draw:control draw:control="yes"/> yes <draw:control draw:control="no"/> no</text:p>
</text:list-item></text:list>
<table:table><table:table-row><table:table-cell><text:p>City</text:p></table:table-cell><table:table-cell>
<text:p>Cap</text:p></table:table-cell></table:table-row><table:table-row>
<table:table-cell table:number-rows-spanned="2"><text:p>Natal</text:p></table:table-cell><table:table-cell>
<text:p>80</text:p></table:table-cell></table:table-row><table:table-row><table:covered-table-cell/>
<table:table-cell><text:p>90</text:p></table:table-cell></table:table-row></table:table>"""


def span(name, text):
    return f'<text:span text:style-name="{name}">{text}</text:span>'


def formula(name, *numbers):
    parts = "".join(f"<mn>{number}</mn>" for number in numbers)
    math = f'<math xmlns="http://www.w3.org/1998/Math/MathML"><{name}>{parts}</{name}></math>'
    return f"<draw:frame><draw:object>{math}</draw:object></draw:frame>"


def odt(body):
    return open_document("text", body, STYLES)


def odp(body):
    slide = f"<draw:frame><draw:text-box>{body}</draw:text-box></draw:frame></draw:page>"
    return open_document(
        "presentation", f'<draw:page draw:style-name="skipped">{slide}<draw:page>{slide}', STYLES
    )


@st.composite
def figures(draw):
    """Some XML, and the text that it must become."""
    one, other = draw(st.integers(0, 10**9)), draw(st.integers(0, 999))
    ways = [
        (f"{one:,}.{span('none', other)}", f"{one:,}.{other}"),
        (f"{one}{span('raised', other)}", f"{one}^{other}"),
        (f"{one}{span('raised', f'-{other}')}", f"{one}^-{other}"),
        (f"{span('symbol', '&#xF02D;')}{one} {span('symbol', 'm')}g", f"−{one} μg"),
        (f"{span('struck', other)}{one}{span('hidden', other)}", f"{one}"),
        (f"{one}<text:tab/>{other}", f"{one} {other}"),
        (f"2{formula('mfrac', one, other)}", f"2 {one}/{other}"),
        (f"{formula('msup', one, other)}5", f"{one}^{other} 5"),
    ]
    return draw(st.sampled_from(ways))


@pytest.mark.parametrize("write", [odt, odp])
@settings(max_examples=30)
@given(st.lists(figures(), min_size=1, max_size=8))
def test_every_number_is_stored_unchanged(read, write, lines):
    body = "".join(f"<text:p>It is {xml} now.</text:p>" for xml, _ in lines)
    blocks = read(write(body), f"a.{write.__name__}")[0].page_content.split("\n\n")
    assert blocks[-len(lines) :] == [f"It is {text} now." for _, text in lines]


def test_a_text_is_read_as_it_is_shown(read):
    assert read(odt(CONTRACT), "a.odt")[0].page_content.split("\n\n") == [
        "# Part I Terms",
        "1. Price",
        "1.1 It is 35 (*1).",
        "(*1) Net.",
        "2. Insured: ☒ yes ☐ no",
        "| City | Cap |\n| --- | --- |\n| Natal | 80 |\n| Natal | 90 |",
    ]


def test_a_formula_is_read_from_its_own_part(read):
    frame = '<draw:frame><draw:object xlink:href="./Object 1"/><draw:image/></draw:frame>'
    math = """<math><semantics><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow>
    <msqrt><mn>3</mn></msqrt></mfrac>
    <annotation>{a+1} over sqrt 3</annotation></semantics></math>"""
    content = open_document("text", f"<text:p>It is {frame}.</text:p>", parts={"Object 1/content.xml": math})
    assert read(content, "a.odt")[0].page_content == "It is (a+1)/(√3)."


def test_a_table_in_a_cell_follows_its_names_and_a_frame_is_no_table(read):
    def table(*rows):
        lines = ("".join(f"<table:table-cell>{cell}</table:table-cell>" for cell in row) for row in rows)
        text = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
        return f"<table:table>{text}</table:table>"

    plan, rates, gold, day, cost = (
        f"<text:p>{text}</text:p>" for text in ["Plan", "Rates", "Gold", "Day", "5"]
    )
    body = table(["<text:h>Fees</text:h>" + table([plan, rates], [gold, table([plan, day], [gold, cost])])])
    blocks = read(odt(body), "a.odt")[0].page_content.split("\n\n")
    assert blocks[0] == "# Part I Fees"
    assert blocks[2:] == ["Gold – Rates", "| Plan | Day |\n| --- | --- |\n| Gold | 5 |"]


def test_a_hidden_slide_is_left_out_and_still_counts(sections, caplog):
    [section] = sections(odp("<text:p>Sales rose.</text:p>"), "a.odp")
    assert section.metadata["slide"] == 2 and "Hidden slides" in caplog.text


@pytest.mark.parametrize(
    ("content", "fix"),
    [
        (open_document("spreadsheet", ""), r"end in \.ods"),
        (open_document("text", "", parts={"META-INF/manifest.xml": "<encryption-data/>"}), "password"),
        (odt(CONTRACT)[:900], "damaged or cut off"),
        (odt("<text:p>" + "<text:span>" * 9000), "Excessive depth"),
        (b"", "empty"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read_is_refused_with_the_fix(read, content, fix):
    with pytest.raises(InputError, match=fix):
        read(content, "a.odt")


@pytest.mark.parametrize("write", [odt, odp])
def test_a_damaged_file_is_read_or_refused_with_its_cause(read, write):
    for seed in range(40):
        try:
            read(damaged(write(CONTRACT), seed), f"a.{write.__name__}")
        except InputError as error:
            assert not re.search("crashed|no progress|memory", str(error))


def word_document():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Contract 12/2024"
    document.add_heading("Supply", 0)
    document.add_heading("Prices", 1)
    for text in ("Order.", "Pay."):
        document.add_paragraph(text, "List Number")
    document.add_paragraph("By post.", "List Bullet")
    document.add_paragraph().add_run("Limits").bold = True
    line = document.add_paragraph("Up to 10")
    line.add_run("6").font.superscript = True
    line.add_run(" cells")
    line.add_run("7").font.hidden = True
    names = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    line._p.append(
        parse_xml(
            f'<w:del xmlns:w="{names}" w:id="1" w:author="A"><w:r><w:delText>9</w:delText></w:r></w:del>'
        )
    )
    fill(document.add_table(2, 2))
    return document


def slides():
    deck = pptx.Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[layout]) for layout in (1, 5, 5))
    first.shapes.title.text, hidden.shapes.title.text, last.shapes.title.text = "Results", "Draft", "Caps"
    first.placeholders[1].text = "Sales rose 5%.\nCosts fell."
    first.notes_slide.notes_text_frame.text = "Say thanks.\nPause."
    hidden.element.set("show", "0")
    fill(last.shapes.add_table(2, 2, Cm(1), Cm(5), Cm(9), Cm(2)).table)
    (data := CategoryChartData()).categories = ["North", "South"]
    data.add_series("Sales", [12.5, 30])
    frame = last.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, Cm(1), Cm(9), Cm(9), Cm(6), data)
    frame.chart.chart_title.text_frame.text = "By region"
    return deck


def fill(table):
    for at, text in enumerate(["City", "Cap", "Natal", "80,00"]):
        table.cell(*divmod(at, 2)).text = text


@needs_libreoffice
@pytest.mark.parametrize(
    ("make", "name", "ending"), [(word_document, "a.docx", "odt"), (slides, "a.pptx", "odp")]
)
def test_a_copy_saved_by_libreoffice_gives_the_same_text(read, tmp_path, make, name, ending):
    make().save(stream := io.BytesIO())
    [copy] = read(saved_by_libreoffice(stream.getvalue(), name, ending, tmp_path), f"a.{ending}")
    [original] = read(stream.getvalue(), name)
    assert (copy.page_content, copy.metadata) == (original.page_content, original.metadata)


@pytest.mark.parametrize(("heading", "title"), [("Leave [2025]", "Leave [2025]"), ("1. SCOPE", None)])
def test_an_opening_heading_is_the_title_in_each_format_unless_it_is_numbered(read, heading, title):
    document = docx.Document()
    document.add_heading(heading, 1)
    document.add_paragraph("Rest.")
    document.save(stream := io.BytesIO())
    files = {
        "a.docx": stream.getvalue(),
        "a.odt": open_document(
            "text", f'<text:h text:outline-level="1">{heading}</text:h><text:p>Rest.</text:p>'
        ),
        "a.rtf": rf"{{\rtf1\outlinelevel0 {heading}\par\pard Rest.\par}}",
        "a.html": f"<h1>{heading}</h1><p>Rest.</p>",
    }

    titles = {name: read(content, name)[0].metadata.get("title") for name, content in files.items()}

    assert titles == dict.fromkeys(files, title)
