"""Figures, ticks, nested tables and layout in Word and PowerPoint files, which these tests write."""

import io
import random
import re
import struct
import zipfile

import docx
import pptx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from pptx.util import Cm

from lastro.core import InputError

NAMES = (
    f"{nsdecls('w', 'w14', 'm', 'r', 'wp', 'a')} xmlns:v='urn:schemas-microsoft-com:vml' "
    "xmlns:mc='http://schemas.openxmlformats.org/markup-compatibility/2006' "
    "xmlns:a14='http://schemas.microsoft.com/office/drawing/2010/main'"
)
RAISED, LOWERED = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
QUICK = settings(
    max_examples=15, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def saved(document):
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return stream.getvalue()


def strict(content):
    old, new = rb"schemas.openxmlformats.org/(?!package|markup)(\w+)/2006/", rb"purl.oclc.org/ooxml/\1/"
    return zipped({name: re.sub(old, new, data) for name, data in unzipped(content).items()})


def picture():
    Image.new("RGB", (8, 8)).save(stream := io.BytesIO(), "png")
    return stream


def word(body, *embedded):
    """A document with this body. Each embedded part is a type and its bytes, and is linked as e0, e1..."""
    document = docx.Document()
    document.element.body[:0] = list(parse_xml(f"<w:body {NAMES}>{body}</w:body>"))
    document.styles.element[:] = document.styles.element[:3]  # The others only make the tests slow.
    for at, (kind, data) in enumerate(embedded):
        part = Part(PackURI(f"/word/part{at}.dat"), kind, data, document.part.package)
        document.part.rels.add_relationship(RELATIONSHIP_TYPE.A_F_CHUNK, part, f"e{at}")
    return saved(document)


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def line(content):
    return f"<w:p>{content if content.startswith('<') else run(content)}</w:p>"


def grid(*rows):
    """A table. Each cell is a text, or the XML of its blocks."""
    cells = ([cell if cell.startswith("<") else line(cell) for cell in row] for row in rows)
    return (
        "<w:tbl>"
        + "".join(f"<w:tr><w:tc>{'</w:tc><w:tc>'.join(row)}</w:tc></w:tr>" for row in cells)
        + "</w:tbl>"
    )


def math(name, **parts):
    inner = (
        f"<m:{part}>{text if text.startswith('<') else f'<m:r><m:t>{text}</m:t></m:r>'}</m:{part}>"
        for part, text in parts.items()
    )
    return f"<m:{name}>{''.join(inner)}</m:{name}>"


def formula(name, **parts):
    return f"<m:oMath>{math(name, **parts)}</m:oMath>"


def sym(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def field(instruction, data=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
        f'<w:r><w:instrText>{instruction}</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def old_box(state):
    return field("FORMCHECKBOX", f"<w:checkBox>{state}</w:checkBox>")


def new_box(state, content):
    box = f'<w14:checkbox><w14:checked w14:val="{state}"/></w14:checkbox>'
    return f"<w:sdt><w:sdtPr>{box}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def drawing(text, size=200_000):
    inner = f'<wp:extent cx="{size}" cy="{size}"/><wp:docPr id="1" name="" descr="{text}"/>'
    return f"<w:r><w:drawing><wp:inline>{inner}</wp:inline></w:drawing></w:r>"


def slide_run(text, look="", font=""):
    return f"<a:r><a:rPr {look}>{font}</a:rPr><a:t>{text}</a:t></a:r>"


def new_slide():
    deck = pptx.Presentation()
    return deck, deck.slides.add_slide(deck.slide_layouts[6]).shapes


def slides(*lines):
    """A slide with these paragraphs, in a shape that is stored in two forms, as one with an equation is."""
    deck, shapes = new_slide()
    box = shapes.add_textbox(0, 0, Cm(20), Cm(10)).element
    box.txBody.extend(parse_xml(f"<a:p {NAMES}>{each}</a:p>") for each in lines)
    forms = f"<mc:Choice Requires='a14'/><mc:Fallback><a:p>{slide_run('copy')}</a:p></mc:Fallback>"
    box.addprevious(both := parse_xml(f"<mc:AlternateContent {NAMES}>{forms}</mc:AlternateContent>"))
    both[0].append(box)
    return saved(deck)


@pytest.fixture
def blocks(read):
    def blocks(content, name="a.docx", **settings):
        found = read(content, name, **settings)[0].page_content.split("\n\n")
        return found[2:] if name.endswith(".pptx") else found

    return blocks


EQUATIONS = [
    (formula("f", num="a+b", den="2c"), "(a+b)/(2c)"),
    (formula("f", num=math("f", num="1", den="2"), den="3"), "(1/2)/3"),
    (formula("sSup", e="1.05", sup="n−1"), "1.05^(n−1)"),
    (formula("sSup", e="𝟏𝟎", sup="−6"), "10^−6"),
    (formula("sSubSup", e="x", sub="1", sup="2"), "x_1^2"),
    (formula("rad", deg="", e="16"), "√16"),
    (formula("rad", deg="3", e="27"), "27^(1/3)"),
    (formula("nary", naryPr='<m:chr m:val="∑"/>', sub="i=1", sup="12", e="3i"), "∑_(i=1)^12 3i"),
    (formula("d", e=math("f", num="1", den="3")), "(1/3)"),
    (formula("func", fName=math("sSub", e="log", sub="2"), e="8"), "log_2 8"),
    (formula("m", mr="<m:e><m:r><m:t>4</m:t></m:r></m:e>" * 2), "4, 4"),
]
LINES = [
    *EQUATIONS,
    (run("2") + formula("f", num="1", den="2") + run("5"), "2 1/2 5"),
    (run("2") + run("1", RAISED) + run("/") + run("2", LOWERED), "2 1/2"),
    (run("10") + run("-3", RAISED) + run(" or 2") + run("n", RAISED), "10^-3 or 2^n"),
    (run("10") + run("6", '<w:position w:val="6"/>'), "10^6"),
    (run("Pay ") + run("150", '<w:position w:val="6"/>'), "Pay 150"),
    (run("1") + run("st", RAISED) + run(" CO") + run("2", LOWERED), "1st CO2"),
    (run("101") + run("2", LOWERED), "101_2"),
    (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g ") + sym("Symbol", "F0A3"), "5 μg ≤"),
    (field(r'SYMBOL 45 \f "Symbol" \s 12') + run("20 and 1") + field(r"EQ \f(1,3)"), "−20 and 1 1/3"),
    (old_box('<w:default w:val="0"/><w:checked/>') + old_box('<w:default w:val="0"/>'), "☒☐"),
    (old_box('<w:default w:val="1"/><w:checked w:val="0"/>') + old_box('<w:default w:val="1"/>'), "☐☒"),
    (new_box(1, run("☒")) + new_box(0, run("o")) + new_box(1, sym("Other", "F041")), "☒☐☒"),
    (sym("Wingdings", "F0FE") + sym("Wingdings", "F0A8") + sym("Wingdings 2", "0052"), "☑☐☑"),
    (
        field(
            "FORMDROPDOWN",
            '<w:ddList><w:result w:val="1"/><w:listEntry w:val="30"/><w:listEntry w:val="60"/></w:ddList>',
        ),
        "60",
    ),
    (run("Parking") + drawing("Yes") + drawing("A view", 3_000_000) + drawing("logo.png"), "Parking Yes"),
    (
        '<w:r><w:pict><v:shape alt="No" style="width:9pt;height:9pt"><v:imagedata/></v:shape></w:pict></w:r>',
        "No",
    ),
]
PRICES = grid(["City", "Rate"], ["Porto", "95"])
PRICES_READ = "| City | Rate |\n| --- | --- |\n| Porto | 95 |"


def test_word_keeps_figures_and_ticks(blocks, caplog):
    assert blocks(word("".join(line(xml) for xml, _ in LINES))) == [text for _, text in LINES]
    assert not caplog.text


def test_a_large_initial_stays_with_its_paragraph(blocks):
    initial = line(f'<w:pPr><w:framePr w:dropCap="drop"/></w:pPr>{run("1")}')
    assert blocks(word(initial + line("50 people came."))) == ["150 people came."]


def test_a_bullet_is_kept_if_it_is_a_box(blocks):
    level = (
        '<w:numFmt w:val="bullet"/><w:lvlText w:val="\uf0fe"/><w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr>'
    )
    parts = unzipped(word(line(f'<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>{run("Signed")}')))
    parts["word/numbering.xml"] = (
        f'<w:numbering {NAMES}><w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0">{level}</w:lvl>'
        '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>'
    )
    assert blocks(zipped(parts)) == ["- ☑ Signed"]


def compound_file(contents):
    """The smallest OLE file: a header, a table of sectors, a directory and one stream, named "contents"."""

    def entry(name, kind, child, start, size):
        return struct.pack(
            "<64sHBxiii36xiQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, -1, -1, child, start, size
        )

    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x10i", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, -2, 0, -2, 0, 0
    )
    sectors = struct.pack("<10i", -3, -2, *range(3, 10), -2)
    directory = entry("Root Entry", 5, 1, -2, 0) + entry("contents", 2, -1, 2, 4096)
    return (
        header.ljust(512, b"\xff")
        + sectors.ljust(512, b"\xff")
        + directory.ljust(512, b"\0")
        + contents.ljust(4096, b"\0")
    )


@pytest.mark.parametrize(("value", "shown"), [(b"1", "☒ Gás €"), (b"0", "☐ Gás €")])
def test_an_activex_box_gives_its_state_and_caption(blocks, value, shown):
    stored = sum(1 << bit for bit in (1, 6, 8, 22, 23, 31))  # colour, style, size, value and caption
    contents = struct.pack("<HHQIB3xII8x4s", 0x200, 48, stored, 0, 4, 2**31 + 1, 10, value) + "Gás €".encode(
        "utf-16-le"
    )
    document = docx.Document(
        io.BytesIO(word(line('<w:r><w:object><w:control r:id="box"/></w:object></w:r>')))
    )
    control, binary = (
        Part(PackURI(f"/word/activeX/{name}"), "application/octet-stream", data, document.part.package)
        for name, data in [
            ("box.ocx", b'<ocx classid="{8BD21D40-EC42-11CE-9E0D-00AA006002F3}"/>'),
            ("box.dat", compound_file(contents)),
        ]
    )
    document.part.rels.add_relationship(RELATIONSHIP_TYPE.CONTROL, control, "box")
    control.relate_to(binary, "http://schemas.microsoft.com/office/2006/relationships/activeXControlBinary")
    assert blocks(saved(document)) == [shown]


@pytest.mark.parametrize(
    ("xml", "warning"),
    [
        (sym("Other", "F041"), "unknown font"),
        (drawing("tick.png"), "may be ticks"),
        ("<w:r><w:object><v:OLEObject/></w:object></w:r>", "Embedded objects"),
        ("<w:r><w:object><w:control/></w:object></w:r>", "ActiveX"),
    ],
)
def test_what_cannot_be_read_gives_a_warning(blocks, caplog, xml, warning):
    blocks(word(grid(["Text", line(xml)])))
    assert warning in caplog.text


def test_a_table_in_a_frame_stays_a_table(blocks):
    body = grid([line("Travel") + grid(["Rates", PRICES])], ["Signed"])
    assert blocks(word(body)) == ["Travel", "Rates", PRICES_READ, "Signed"]


def test_a_table_in_a_cell_follows_under_that_cell_s_names(blocks):
    body = grid(["Item", "Limit"], ["Hotel", PRICES], ["Taxi", line("1") + line("200")], ["Bus", grid(["9"])])
    assert blocks(word(body)) == [
        "| Item | Limit |\n| --- | --- |\n| Hotel |  |\n| Taxi | 1; 200 |\n| Bus | 9 |",
        "Hotel – Limit",
        PRICES_READ,
    ]


def test_embedded_parts_are_read_in_their_place(blocks, caplog):
    page = b"<table><tr><th>City<th>Rate<tr><td>Porto<td>95</table>"
    archive = (
        b'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\nContent-Type: text/html\n'
        b"Content-Transfer-Encoding: quoted-printable\n\n<p>=C3=89 1=\n20</p>\n--b--"
    )
    parts = [
        ("text/html", page),
        ("message/rfc822", archive),
        ("text/plain", b"Plain"),
        ("application/rtf", rb"{\rtf1 Rich}"),
    ]
    parts += [(CONTENT_TYPE.WML_DOCUMENT_MAIN, word(line("Inner"))), ("application/other", b"?")]
    body = "".join(f'<w:altChunk r:id="e{at}"/>' for at in range(6))
    assert blocks(word(body + line("End"), *parts)) == [PRICES_READ, "É 120", "Plain", "Rich", "Inner", "End"]
    assert "application/other" in caplog.text


def test_embedded_documents_share_the_limits_on_size_and_nesting(blocks):
    def around(content):
        return word('<w:altChunk r:id="e0"/>', ("application/zip", content))

    content = word(line("Inner"))
    size = sum(map(len, unzipped(around(content)).values()))
    with pytest.raises(InputError, match="unpacks to over"):
        blocks(around(content), max_unpacked_megabytes=1.2 * size / 1e6)
    for _ in range(6):
        content = around(content)
    with pytest.raises(InputError, match="nested too deeply"):
        blocks(content)


@pytest.mark.parametrize(
    "target", [b"media/lost.png", b"NULL", b"#mark", b'x"/><!-- --><x y="', b"C:\\a b.png"]
)
def test_a_picture_with_a_broken_link_costs_nothing(blocks, caplog, target):
    (document := docx.Document()).add_paragraph("Kept").add_run().add_picture(picture())
    deck, shapes = new_slide()
    shapes.add_picture(picture(), 0, 0)
    shapes.add_textbox(0, 0, 9, 9).text = "Kept"
    for source, name in ((document, "a.docx"), (deck, "a.pptx")):
        parts = {
            key: data.replace(b"media/image1.png", target) for key, data in unzipped(saved(source)).items()
        }
        assert blocks(zipped(parts), name) == ["Kept"]
    assert not caplog.text


def test_a_missing_header_gives_a_warning(blocks, caplog):
    (document := docx.Document()).add_paragraph("Kept")
    document.sections[0].header.add_paragraph("Lost")
    parts = unzipped(saved(document))
    del parts["word/header1.xml"]
    assert blocks(zipped(parts)) == ["Kept"]
    assert "(header) is missing" in caplog.text


SLIDE_LINES = [
    *((f"<a14:m>{xml}</a14:m>", text) for xml, text in EQUATIONS),
    (slide_run("10") + slide_run("-3", 'baseline="30%"'), "10^-3"),
    (slide_run("101") + slide_run("2", 'baseline="-25000"'), "101_2"),
    (slide_run("\uf02d20 mm \uf06dg", font='<a:sym typeface="Symbol"/>'), "−20 mm μg"),
    (slide_run("m", font='<a:latin typeface="Symbol"/>'), "μ"),
    ('<a:pPr><a:buFont typeface="Wingdings"/><a:buChar char="þ"/></a:pPr>' + slide_run("Done"), "☑ Done"),
    ('<a:pPr><a:buAutoNum type="arabicPeriod" startAt="3"/></a:pPr>' + slide_run("Pay"), "3. Pay"),
    ('<a:pPr lvl="1"><a:buAutoNum type="alphaLcParenR"/></a:pPr>' + slide_run("Cash"), "a) Cash"),
    ('<a:pPr><a:buAutoNum type="arabicPeriod" startAt="3"/></a:pPr>' + slide_run("Go"), "4. Go"),
]


def test_slides_keep_figures_and_ticks(blocks):
    assert blocks(slides(*(xml for xml, _ in SLIDE_LINES)), "a.pptx") == [text for _, text in SLIDE_LINES]


@pytest.mark.parametrize(
    ("rows", "is_by_column"),
    [
        ([["Basic", "Premium"], ["Replies in three days.", "Replies in one hour."]], True),
        ([["95%", "12", "40"], ["uptime", "offices", "countries"]], True),
        (
            [["Basic", "Premium"], ["10 GB", "500 GB"], ["No phone support at all", "Phone support all day"]],
            True,
        ),
        ([["Price", "120"], ["Storage", "10 GB"]], False),
        ([["Owner:", "Ana"], ["City:", "Porto"]], False),
        (
            [["City", "Hotel", "Meals"], ["Porto", "95", "35"], ["Faro", "80", "30"], ["Braga", "70", "25"]],
            False,
        ),
    ],
)
def test_a_slide_is_read_by_columns_or_by_rows(blocks, rows, is_by_column):
    deck, shapes = new_slide()
    shapes.add_textbox(0, Cm(17), Cm(24), Cm(1)).text = "Below"
    for top, row in enumerate(rows):
        for left, text in enumerate(row):  # The boxes overlap a little, as ones drawn by hand do.
            shapes.add_textbox(Cm(8 * left), Cm(3 + 3 * top - left / 10), Cm(8.2), Cm(3.1)).text = text
    shapes.add_textbox(0, 0, Cm(24), Cm(1)).text = "Above"
    order = [text for group in (zip(*rows, strict=True) if is_by_column else rows) for text in group]
    if is_by_column and rows[0][0].isalpha():  # Figures do not head their columns.
        order = [*(f"## {text}" if text in rows[0] else text for text in order), "# Slide 1"]
    assert blocks(saved(deck), "a.pptx") == ["Above", *order, "Below"]


@pytest.mark.parametrize("is_bold", [False, True])
def test_a_box_s_first_line_heads_its_column_only_if_it_is_set_apart(blocks, is_bold):
    deck, shapes = new_slide()
    for left, text in enumerate(["Basic\nSlow", "Premium\nFast"]):
        (box := shapes.add_textbox(Cm(10 * left), 0, Cm(9), Cm(9))).text = text
        box.text_frame.paragraphs[0].runs[0].font.bold = is_bold
    mark = "## " * is_bold
    assert blocks(saved(deck), "a.pptx") == [f"{mark}Basic", "Slow", f"{mark}Premium", "Fast"]


def test_ticks_laid_over_a_slide_s_table_go_in_its_cells(blocks, caplog):
    deck, shapes = new_slide()
    shapes.add_picture(picture(), Cm(6), Cm(4.5), Cm(1), Cm(1)).element[0][0].set("descr", "Yes")
    frame = shapes.add_table(3, 2, 0, 0, Cm(10), Cm(6))
    for cell, text in zip(frame.table.iter_cells(), ["Plan", "Phone", "Basic", "", "Plus", ""], strict=True):
        cell.text = text
    shapes.add_textbox(Cm(6), Cm(2.5), Cm(1), Cm(1)).text = "✗"
    assert blocks(saved(deck), "a.pptx") == ["| Plan | Phone |\n| --- | --- |\n| Basic | ✗ |\n| Plus | Yes |"]
    frame.height = Cm(9)
    assert blocks(saved(deck), "a.pptx")[1:] == ["✗", "Yes"]
    assert "could not be put in its rows" in caplog.text


NUMBERS = st.from_regex(r"[1-9][0-9]{0,3}([.,][0-9]{1,3})?", fullmatch=True)
PAIRS = st.lists(st.tuples(NUMBERS, st.integers(0, 999).map(str)), min_size=1, max_size=3)


@QUICK
@given(
    PAIRS,
    st.lists(st.sampled_from(["frame", "cell", "box", "insertion", "control"]), max_size=3),
    st.booleans(),
)
def test_every_number_in_a_word_file_is_stored_unchanged(blocks, pairs, wrappers, is_strict):
    ways = [
        way
        for a, b in pairs
        for way in (
            (run(a[:1]) + run(a[1:], "<w:i/>"), a),
            (run(b) + formula("f", num=a, den=b), f"{b} {a}/{b}"),
            (formula("sSup", e=a, sup=b) + run(a), f"{a}^{b} {a}"),
            (run(a) + run(f"−{b}", RAISED), f"{a}^−{b}"),
            (run(a) + run(b, LOWERED), f"{a}_{b}"),
            (sym("Symbol", "F02D") + run(a) + sym("Symbol", "F06D"), f"−{a}μ"),
            (run(f"-{a}m", '<w:rFonts w:ascii="Symbol"/>'), f"−{a}μ"),
            (old_box("<w:checked/>") + run(a) + old_box("") + run(b), f"☒{a}☐{b}"),
            (run(a) + drawing(b), f"{a} {b}"),
        )
    ]
    body = "".join(line(run(f"w{at} ") + xml + run(" end")) for at, (xml, _) in enumerate(ways))
    body += '<w:altChunk r:id="e0"/>'
    for wrapper in wrappers:
        body = {
            "frame": grid([body]),
            "cell": grid(["Name", "Value"], ["Row", body]),
            "box": line(f"<w:r><w:pict><w:txbxContent>{body}</w:txbxContent></w:pict></w:r>"),
            "insertion": f"<w:ins>{body}</w:ins>",
            "control": f"<w:sdt><w:sdtContent>{body}</w:sdtContent></w:sdt>",
        }[wrapper]
    content = word(body, ("text/html", f"<p>page {pairs[0][0]} end</p>".encode()))
    text = " ".join(blocks(strict(content) if is_strict else content))
    assert re.findall(r"w\d+ (.*?) end", text) == [shown for _, shown in ways]
    assert f"page {pairs[0][0]} end" in text


@QUICK
@given(PAIRS, st.booleans())
def test_every_number_on_a_slide_is_stored_unchanged(blocks, pairs, is_strict):
    ways = [
        way
        for a, b in pairs
        for way in (
            (slide_run(a[:1]) + slide_run(a[1:], 'i="1"'), a),
            (slide_run(b) + f"<a14:m>{formula('f', num=a, den=b)}</a14:m>", f"{b} {a}/{b}"),
            (f"<a14:m>{formula('sSup', e=a, sup=b)}</a14:m>" + slide_run(a), f"{a}^{b} {a}"),
            (slide_run(a) + slide_run(f"−{b}", 'baseline="30000"'), f"{a}^−{b}"),
            (slide_run(a) + slide_run(b, 'baseline="-25000"'), f"{a}_{b}"),
            (slide_run(f"\uf02d{a}\uf06d", font='<a:sym typeface="Symbol"/>'), f"−{a}μ"),
        )
    ]
    content = slides(*(xml for xml, _ in ways))
    assert blocks(strict(content) if is_strict else content, "a.pptx") == [shown for _, shown in ways]


def mutated(content, chance):
    """The file with a few changes to one of its parts that hold text, or to the links between them."""
    parts = unzipped(content)
    name = chance.choice([name for name in parts if re.search(r"document|slide\d|part\d|presentation", name)])
    pieces = re.split(rb'(<[^>]*/>|(?<==)"[^"]{0,20}")', parts[name])
    for at in chance.choices(range(len(pieces)), k=chance.randint(1, 3)):
        if pieces[at].startswith(b'"'):
            pieces[at] = chance.choice([b'""', b'"-1"', b'"0"', b'"x"', b'"99999999999"', b'"1.5"'])
        elif pieces[at].endswith(b"/>") or chance.random() < 0.1:
            pieces[at] = chance.choice([b"", pieces[at] * 50, chance.choice(pieces), b"<!-- -->"])
    return zipped(parts | {name: b"".join(pieces)})


@pytest.mark.parametrize("name", ["a.docx", "a.pptx"])
def test_a_mutated_file_is_read_or_refused_and_costs_no_other(read, name):
    body = "".join(line(xml) for xml, _ in LINES) + grid(["A", "B"], ["C", PRICES])
    content = word(body) if name == "a.docx" else slides(*(xml for xml, _ in SLIDE_LINES))
    chance, before = random.Random(1), read(content, name)
    for _ in range(30):
        try:
            read(mutated(content, chance), name)
        except InputError as error:
            assert not re.search("crashed|no progress|of memory", str(error))
    assert read(content, name) == before
