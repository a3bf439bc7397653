import io
import re
import zipfile
from copy import deepcopy
from datetime import datetime, timedelta

import docx
import openpyxl
import pptx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.worksheet.filters import AutoFilter
from openpyxl.worksheet.table import Table
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from lastro.core import InputError
from lastro.index.readers.common.number_formats import displayed

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def saved(document):
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def add(document, xml):
    document.element.body.sectPr.addprevious(parse_xml(f"<w:p {W}>{xml}</w:p>"))


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def workbook(rows, name="Limites"):
    book = openpyxl.Workbook()
    book.active.title = name
    for row in rows:
        book.active.append(row)
    return book


def test_word_headings_come_from_styles_in_either_language(sections):
    document = docx.Document()
    document.add_heading("Viagens", 1)
    document.add_paragraph("Hotéis *caros*", document.styles.add_style("Título 2", 1))
    document.add_paragraph().add_run("Diárias").bold = True
    document.add_paragraph("# de noites: três.")
    [section] = sections(saved(document), "a.docx")
    assert section.metadata == {"title": "Viagens", "header_path": "Viagens > Hotéis *caros* > Diárias"}


def test_word_s_automatic_numbers_are_written_and_form_the_header_path(sections):
    document = docx.Document()
    levels = [("ordinal", "CLÁUSULA %1 –"), ("decimal", "%1.%2"), ("lowerLetter", "%3)")]
    scheme = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (form, text) in enumerate(levels)
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {W} w:abstractNumId="90">{scheme}</w:abstractNum>'))
    number = numbering.add_num(90).numId
    for level, text in [
        (0, "OBJETO"),
        (1, "É a obra."),
        (0, "PREÇO"),
        (1, "Prazo"),
        (2, "um;"),
        (2, "dois."),
    ]:
        add(
            document,
            f'<w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{number}"/></w:numPr>'
            f"</w:pPr>{run(text)}",
        )
    first, second = sections(saved(document), "a.docx")
    assert first.text == "CLÁUSULA 1ª – OBJETO\n\n1.1 É a obra."
    assert second.headings == ("CLÁUSULA 2ª – PREÇO", "2.1 Prazo")
    assert second.text.endswith("a) um;\n\nb) dois.")


def test_word_keeps_insertions_notes_and_text_boxes_and_drops_deletions(read):
    document = docx.Document()
    notes = (
        f'<w:footnotes {W}><w:footnote w:id="7"><w:p>{run("Before tax.")}</w:p></w:footnote></w:footnotes>'
    )
    part = Part(PackURI("/word/footnotes.xml"), "application/xml", notes.encode(), document.part.package)
    document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    changes = f"<w:del><w:r><w:delText>90</w:delText></w:r></w:del><w:ins>{run(120)}</w:ins>"
    add(document, f'{run("The limit is ")}{changes}<w:r><w:footnoteReference w:id="7"/></w:r>')
    add(document, f"<w:r><w:pict><w:txbxContent><w:p>{run('In a box.')}</w:p></w:txbxContent></w:pict></w:r>")
    assert (
        read(saved(document), "a.docx")[0].page_content
        == "The limit is 120 (*1)\n\n(*1) Before tax.\n\nIn a box."
    )


def test_word_s_merged_cells_are_repeated(read):
    table = (document := docx.Document()).add_table(3, 3)
    for cell, text in zip(table._cells, ["Area", "A|B", "C", "South", "1", "2", "", "3", ""], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    table.cell(2, 1).merge(table.cell(2, 2))
    assert read(saved(document), "a.docx")[0].page_content.splitlines() == [
        "| Area | A\\|B | C |",
        "| --- | --- | --- |",
        "| South | 1 | 2 |",
        "| South | 3 | 3 |",
    ]


def test_slides_give_titles_groups_tables_charts_and_notes(sections, caplog):
    deck = pptx.Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(3))
    first.shapes.title.text, hidden.shapes.title.text = "Sales", "Draft"
    hidden.element.set("show", "0")
    first.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a group."
    first.notes_slide.notes_text_frame.text = "Say hello."
    for at, cell in enumerate(first.shapes.add_table(2, 2, 0, 50, 99, 99).table.iter_cells()):
        cell.text = "abcd"[at]
    data = CategoryChartData(number_format="0%")
    data.categories = ["North", "South"]
    data.add_series("Share", [0.25, 0.75])
    last.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 99, 99, data)
    assert [(section.place, section.text) for section in sections(saved(deck), "a.pptx")] == [
        ({"slide": 1}, "# Sales\n\nIn a group.\n\n| a | b |\n| --- | --- |\n| c | d |\n\nSay hello."),
        ({"slide": 3}, "# Slide 3\n\n| Category | Share |\n| --- | --- |\n| North | 25% |\n| South | 75% |"),
    ]
    assert "Hidden slides" in caplog.text


def test_a_sheet_s_tables_keep_their_own_titles_and_headers(sections):
    book = workbook([["Hotéis"], ["Cidade", "Teto"], ["Recife", 300], [], ["Natal", 250], [], ["Táxis"], []])
    for row in (["Zona", "Km", "Taxa"], ["Sul", 10, 0.125]):
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active["C10"].number_format = "0.0%"
    book.active["XFD1048576"].number_format = "0.00"
    hotels, taxis = sections(saved(book), "a.xlsx")
    assert hotels.metadata == {"sheet": "Limites", "header_path": "Limites > Hotéis"}
    assert hotels.text.endswith("| Cidade | Teto |\n| --- | --- |\n| Recife | 300 |\n| Natal | 250 |")
    assert taxis.text == "## Táxis\n\n| Zona | Km | Taxa |\n| --- | --- | --- |\n| Sul | 10 | 12.5% |"


def test_hidden_sheets_and_formulas_with_no_result_warn(read, caplog):
    book = workbook([["Item", "Total"], ["Pens", "=1+1"]])
    book.create_sheet("Salaries").append(["secret"])
    book["Salaries"].sheet_state = "hidden"
    text = read(saved(book), "a.xlsx")[0].page_content
    assert "secret" not in text and "=1+1" not in text
    assert "hidden sheet 'Salaries'" in caplog.text and "no stored result, as in B2" in caplog.text


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (1234.5, '"R$"\\ #,##0.00', "R$ 1.234,50"),
        (-1234.5, "_-[$R$-416]\\ * #,##0.00_-;\\-[$R$-416]\\ * #,##0.00_-;_-@_-", "-R$ 1.234,50"),
        (-1234.5, "$#,##0.00;[Red]$#,##0.00", "-$1,234.50"),
        (-5, "#,##0_);(#,##0)", "(5)"),
        (2.675, "0.00", "2.68"),
        (0.07, "0%", "7%"),
        (78, "0000", "0078"),
        (1234567890, '000"."000"."000\\-00', "012.345.678-90"),
        (1500000, '0.0,," M"', "1.5 M"),
        (datetime(2024, 2, 28), "dd/mm/yyyy", "28/02/2024"),
        (datetime(2024, 2, 28), "mm-dd-yy", "2024-02-28"),
        (datetime(2024, 2, 28, 9, 30), "yyyy-mm-dd h:mm", "2024-02-28 09:30"),
        (timedelta(hours=36, minutes=5), "[h]:mm", "36:05"),
    ],
)
def test_cells_are_shown_as_their_format_says(value, form, shown):
    assert displayed(value, form) == shown


def test_a_zip_bomb_is_refused(read):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 2_000_000)
    with pytest.raises(InputError, match=r"1 MB.*LASTRO_MAX_UNPACKED_MEGABYTES"):
        read(stream.getvalue(), "a.docx", max_unpacked_megabytes=1)


@pytest.mark.parametrize(
    ("name", "content", "fix"),
    [
        ("a.doc", b"\xd0\xcf\x11\xe0", r"old Office format.*\.docx"),
        ("a.XLSX", b"\xd0\xcf\x11\xe0", r"old Office format.*\.xlsx"),
        ("a.xls", b"<html><table>", r"end in \.html"),
        ("a.rtf", b"{\\rtf1", r"save it as \.docx"),
        ("a.pptx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.docx", saved(workbook([])), r"end in \.xlsx"),
        ("a.xlsx", saved(workbook([]))[:900], "damaged or cut off"),
    ],
    ids=range(7),
)
def test_older_and_mislabelled_files_are_refused_with_the_fix(read, name, content, fix):
    with pytest.raises(InputError, match=fix):
        read(content, name)


def test_word_keeps_superscripts_apart_and_drops_what_is_struck_out(read):
    line = (document := docx.Document()).add_paragraph("É ")
    document.styles.add_style("Revogado", 2).font.strike = True
    line.add_run("R$ 10").font.strike = True
    line.add_run("R$ 20").font.double_strike = True
    line.add_run("R$ 30", "Revogado")
    line.add_run("R$ 35", "Revogado").font.strike = False
    for text, is_raised in (("1", True), ("2", True), (" no 1", False), ("o", True)):
        line.add_run(text).font.superscript = is_raised
    assert read(saved(document), "a.docx")[0].page_content == "É R$ 35^12 no 1o"


def test_slides_keep_superscripts_apart_and_drop_what_is_struck_out(read):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[5]).shapes
    for holder in (
        shapes.title,
        shapes.add_textbox(0, 0, 9, 9),
        shapes.add_table(1, 1, 0, 50, 9, 9).table.cell(0, 0),
    ):
        for text, look in (("R$ 10", {"strike": "sngStrike"}), ("R$ 35", {}), ("1", {"baseline": "30000"})):
            piece = holder.text_frame.paragraphs[0].add_run()
            piece.text = text
            piece.font._element.attrib.update(look)
    assert read(saved(deck), "a.pptx")[0].page_content.endswith("# R$ 35^1\n\nR$ 35^1\n\nR$ 35^1")


@pytest.mark.parametrize(
    ("currency", "row"),
    [("R$", "R$ 4.500,50 | 1200 | 1,25 | 1,1250"), ("$", "$ 4,500.50 | 1200 | 1.25 | 1.1250")],
)
def test_a_workbook_has_one_convention_and_no_figure_with_two_readings(read, currency, row):
    book = workbook([list("ABCD"), [4500.5, 1200, 1.25, 1.125]])
    for cell, form in zip(book.active[2], (f'"{currency}" #,##0.00', "#,##0", "0.000"), strict=False):
        cell.number_format = form
    assert read(saved(book), "a.xlsx")[0].page_content.endswith(f"| {row} |")


@pytest.mark.parametrize("filtered", [None, "sheet", "table"])
def test_hidden_rows_and_columns_are_left_out_unless_a_filter_hides_them(read, caplog, filtered):
    book = workbook([["Nome", "Salário", "Setor"], ["Ana", 48, "RH"], ["Bia", 7, "TI"], ["Caio", 9, "RH"]])
    sheet = book.active
    sheet.column_dimensions["B"].hidden = sheet.row_dimensions[3].hidden = True
    sheet.auto_filter.ref = "A1:C4"
    if filtered:
        sheet.auto_filter.add_filter_column(2, ["RH"])
    if filtered == "table":
        sheet.add_table(Table(displayName="Pessoas", ref="A1:C4", autoFilter=sheet.auto_filter))
        sheet.auto_filter = AutoFilter()
    rows = read(saved(book), "a.xlsx")[0].page_content.splitlines()
    expected = [
        "| Nome | Setor |",
        "| --- | --- |",
        "| Ana | RH |",
        *["| Bia | TI |"] * bool(filtered),
        "| Caio | RH |",
    ]
    assert rows[-len(expected) :] == expected
    assert "Hidden rows or columns in the sheet 'Limites'" in caplog.text


def field(instruction, result):
    marks = [f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")]
    return f"{marks[0]}<w:r><w:instrText>{instruction}</w:instrText></w:r>{marks[1]}{run(result)}{marks[2]}"


def test_word_s_headers_and_footers_are_said_once_with_no_page_numbers(read):
    document = docx.Document()
    document.add_paragraph().add_run("LEASE OF THE MILL").bold = True
    second = document.add_section()
    first = document.sections[0]
    document.add_paragraph("The rent is fixed.")
    first.different_first_page_header_footer = document.settings.odd_and_even_pages_header_footer = True
    first.first_page_header.add_paragraph("Mill & Sons", "Title")
    first.header.add_paragraph("Lease LX-7", "Heading 1")
    first.even_page_header.add_paragraph("Lease LX-7")
    first.even_page_header.add_paragraph("LEASE OF THE MILL")
    for cell, text in zip(first.even_page_footer.add_table(1, 2, 99)._cells, ["Revision", "4"], strict=True):
        cell.text = text
    case = field("DOCPROPERTY Case", "Case 88")
    for xml in (
        run("Not signed - Página ") + field(" PAGE ", "1") + run(" de ") + field("NUMPAGES \\* Arabic", "9"),
        f'{run("- ")}<w:fldSimple w:instr="PAGE">{run("1")}</w:fldSimple>{run(" -")}',
        f"<w:r><w:pict><w:txbxContent><w:p>{case}</w:p></w:txbxContent></w:pict></w:r>",
        '<w:r><w:pict><textpath xmlns="urn:schemas-microsoft-com:vml" string="SPECIMEN"/></w:pict></w:r>',
    ):
        first.footer._element.append(parse_xml(f"<w:p {W}>{xml}</w:p>"))
    second.header.is_linked_to_previous = second.first_page_footer.is_linked_to_previous = False
    second.header.add_paragraph("ANNEX B")
    second.first_page_footer.add_paragraph("Switched off")
    [found] = read(saved(document), "a.docx")
    assert found.metadata == {"title": "LEASE OF THE MILL"}
    assert found.page_content.split("\n\n") == [
        *("Mill & Sons", "Lease LX-7", "Not signed", "Case 88", "SPECIMEN", "Revision | 4", "(ANNEX B)"),
        *("###### LEASE OF THE MILL", "The rent is fixed."),
    ]


def test_word_gives_a_chart_s_data(read):
    data = CategoryChartData()
    data.categories = ["North", "South"]
    data.add_series("Mills", [3, 8])
    document, xml = docx.Document(), data.xml_bytes(XL_CHART_TYPE.PIE)
    part = Part(
        PackURI("/word/chart.xml"), docx.opc.constants.CONTENT_TYPE.DML_CHART, xml, document.part.package
    )
    link = document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.CHART)
    add(
        document,
        f'<w:r><w:drawing><c:chart {docx.oxml.ns.nsdecls("c", "r")} r:id="{link}"/></w:drawing></w:r>',
    )
    assert read(saved(document), "a.docx")[0].page_content.endswith("| North | 3 |\n| South | 8 |")


def test_a_slide_s_footer_is_said_once(read):
    deck = pptx.Presentation()
    for title in ("One", "Two"):
        slide = deck.slides.add_slide(layout := deck.slide_layouts[5])
        slide.shapes.title.text = title
        for shape in list(layout.placeholders)[1:]:  # the date, the footer and the number
            slide.shapes._spTree.append(deepcopy(shape.element))
        slide.placeholders[11].text = "Not approved"
    blocks = read(saved(deck), "a.pptx")[0].page_content.split("\n\n")
    assert [block for block in blocks if "slide" not in block] == ["# One", "Not approved", "# Two"]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_cell_loses_the_part_that_is_struck_out(read, is_shared):
    price = CellRichText("R$ ", TextBlock(InlineFont(strike=True), "90"), TextBlock(InlineFont(b=True), "75"))
    content = saved(workbook([["Item", "Price"], ["Lamp", price]]))
    if is_shared:  # as Excel stores it
        with (
            zipfile.ZipFile(io.BytesIO(content)) as source,
            zipfile.ZipFile(stream := io.BytesIO(), "w") as copy,
        ):
            files = {name: source.read(name).decode() for name in source.namelist()}
            cell = re.search(r'<c r="B2".*?<is>(.*?)</is>', files["xl/worksheets/sheet1.xml"])
            files["xl/worksheets/sheet1.xml"] = cell.string.replace(cell[0], '<c r="B2" t="s"><v>0</v>')
            files["xl/sharedStrings.xml"] = (
                f'<sst xmlns="{SHEET_MAIN_NS}"><si>{cell[1]}<r><t/></r></si></sst>'
            )
            listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
            files["[Content_Types].xml"] = files["[Content_Types].xml"].replace("</Types>", listed)
            for name, text in files.items():
                copy.writestr(name, text)
        content = stream.getvalue()
    assert read(content, "a.xlsx")[0].page_content.endswith("| Lamp | R$ 75 |")
