import io
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from lastro.core import InputError
from lastro.index.readers.common.number_formats import displayed
from support.open_documents import (
    damaged,
    needs_libreoffice,
    open_document,
    saved_by_libreoffice,
    style,
    unzipped,
    zipped,
)

FONTS = {  # as each format names them
    "plain": ({}, "", ""),
    "raised": ({"font_script": 1}, "escapement superscript", 'style:text-position="super 58%"'),
    "lowered": ({"font_script": 2}, "escapement subscript", 'style:text-position="-33% 58%"'),
    "symbol": ({"font_name": "Symbol"}, "name Symbol", 'style:font-name="Symbol"'),
    "struck": ({"font_strikeout": True}, "struck_out on", 'style:text-line-through-style="solid"'),
}
FORMS = {  # each of Excel's formats, as an OpenDocument style
    "General": ("number", "<number:number/>"),
    "#,##0.00": ("number", '<number:number number:decimal-places="2" number:grouping="true"/>'),
    "0.00%": ("percentage", '<number:number number:decimal-places="2"/><number:text>%</number:text>'),
}


def xlsx(rows):
    """A workbook. Each cell is a text, a list of texts with their fonts, or a number with its format."""
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("Data")
        for row, column, cell in places(rows):
            if isinstance(cell, list):
                parts = (each for text, font in cell for each in (book.add_format(FONTS[font][0]), text))
                sheet.write_rich_string(row, column, *parts)
            elif isinstance(cell, tuple):
                sheet.write(row, column, cell[0], book.add_format({"num_format": cell[1]}))
            else:
                sheet.write(row, column, cell)
    return stream.getvalue()


def xls(rows):
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for row, column, cell in places(rows):
        if isinstance(cell, list):
            sheet.write_rich_text(row, column, [(text, xlwt.easyfont(FONTS[font][1])) for text, font in cell])
        elif isinstance(cell, tuple):
            sheet.write(row, column, cell[0], xlwt.easyxf(num_format_str=cell[1]))
        else:
            sheet.write(row, column, cell)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def ods(rows):
    def written(cell):
        if isinstance(cell, tuple):
            value = f'office:value-type="float" office:value="{cell[0]}"'
            return f'<table:table-cell table:style-name="{cell[1]}" {value}/>'
        parts = cell if isinstance(cell, list) else [(cell, "plain")]
        spans = "".join(f'<text:span text:style-name="{font}">{text}</text:span>' for text, font in parts)
        return f"<table:table-cell><text:p>{spans}</text:p></table:table-cell>"

    styles = "".join(style(name, font[2]) for name, font in FONTS.items()) + "".join(
        f'<number:{kind}-style style:name="{form}">{parts}</number:{kind}-style>'
        f'<style:style style:name="{form}" style:family="table-cell" style:data-style-name="{form}"/>'
        for form, (kind, parts) in FORMS.items()
    )
    lines = "".join(f"<table:table-row>{''.join(map(written, row))}</table:table-row>" for row in rows)
    return open_document("spreadsheet", f'<table:table table:name="Data">{lines}</table:table>', styles)


def places(rows):
    return ((row, column, cell) for row, cells in enumerate(rows) for column, cell in enumerate(cells))


@st.composite
def figures(draw):
    """A cell, and the text that it must become."""
    amount = Decimal(draw(st.integers(-(10**12), 10**12))).scaleb(-2)
    whole, power = draw(st.integers(1, 10**6)), draw(st.integers(-30, 30))
    ways = [
        ((float(amount), "General"), f"{amount.normalize():f}"),
        ((float(amount), "#,##0.00"), f"{amount:,}"),
        ((float(amount / 100), "0.00%"), f"{amount}%"),
        (f"00{whole}", f"00{whole}"),
        ([(str(whole), "plain"), (str(power), "raised")], f"{whole}^{power}"),
        ([(str(whole), "plain"), ("2", "lowered")], f"{whole}_2"),
        ([("\uf02d", "symbol"), (f"{whole} ", "plain"), ("m", "symbol"), ("g", "plain")], f"−{whole} μg"),
        ([("9", "struck"), (str(whole), "plain")], str(whole)),
    ]
    return draw(st.sampled_from(ways))


@pytest.mark.parametrize("write", [xlsx, xls, ods])
@settings(max_examples=25)
@given(st.lists(figures(), min_size=1, max_size=12))
def test_every_number_in_a_workbook_is_stored_unchanged(read, write, cells):
    rows = [["Item", "Value", "Owner"], *([f"Part {at}", cell, "Ana"] for at, (cell, _) in enumerate(cells))]
    lines = read(write(rows), f"a.{write.__name__}")[0].page_content.splitlines()
    assert lines[-len(cells) :] == [f"| Part {at} | {text} | Ana |" for at, (_, text) in enumerate(cells)]


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (timedelta(minutes=-90), "[h]:mm", "-1:30"),
        (time(0, 1, 9, 580_000), "mm:ss.00", "00:01:09.58"),
        (12.5, 'General" kg"', "12.5 kg"),
    ],
)
def test_a_value_keeps_its_sign_its_decimals_and_its_unit(value, form, shown):
    assert displayed(value, form) == shown


def test_a_header_may_have_one_cell(read):
    assert body(read, ";Sales\nNorth;12\nSouth;30") == ";Sales\n---;---\nNorth;12\nSouth;30"


def body(read, text):
    return read(text, "a.csv")[0].page_content.replace(" | ", ";").replace("| ", "").replace(" |", "")


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        ("North;\nRent;31\nSouth;\nRent;52\nGas;7", "North: Rent;31\nSouth: Rent;52\nSouth: Gas;7"),
        ("North;North\nRent;31\nSouth:;South:\nGas;7\nTotal;38", "North: Rent;31\nSouth: Gas;7\nTotal;38"),
        ("2024;\nNorth;\nRent;31\nSouth;\nRent;52", "2024: North: Rent;31\n2024: South: Rent;52"),
        ("A;\nRent;3\nTotal;3\nB;\nGas;7\nTotal;7", "A: Rent;3\nA: Total;3\nB: Gas;7\nB: Total;7"),
        ("Ana;\nBia;7\nCaio;\nDavi;9\nEva;", "Ana;\nBia;7\nCaio;\nDavi;9\nEva;"),
        ("NORTH;\nRent;3\nSOUTH;\nGas;7", "NORTH: Rent;3\nSOUTH: Gas;7"),
        ("Rent;31\nWater;\nGas;7\nPhone;\nPower;9", "Rent;31\nWater;\nGas;7\nPhone;\nPower;9"),
    ],
)
def test_rows_are_named_after_their_section(read, rows, named):
    assert body(read, f"Item;Cost\n{rows}") == f"Item;Cost\n---;---\n{named}"


def test_sections_that_empty_rows_set_apart_all_become_headings(read):
    text = body(read, "Item;Cost\nNorth;\nRent;31\n\nSouth;\nRent;52")
    assert text == "# North\n\nItem;Cost\n---;---\nRent;31\n\n# South\n\nItem;Cost\n---;---\nRent;52"


@pytest.mark.parametrize(
    "rows", ["Ana;RH\nBia;TI\nCaio;RH", "Ana;;12,50\nBia;TI;8\nCaio;RH;-9", "Rent;-310\nGas;7,5\nWater;1.200"]
)
def test_a_sheet_with_no_header_keeps_its_first_row_as_data(read, rows):
    assert body(read, rows).startswith("Column 1;") and body(read, rows).endswith(rows)


def test_labels_beside_values_are_not_put_under_the_first_pair(read):
    rows = "Client;Acme\nRent;3100\nStart;01/02/2024\nIndex;IPCA"
    assert body(read, rows).split("\n\n") == rows.replace(";", ": ").splitlines()


def test_figures_on_two_lines_of_a_cell_stay_apart(read):
    assert read('Item,Size\nBolt,"1\n200"', "a.csv")[0].page_content.endswith("| Bolt | 1; 200 |")


@pytest.fixture(scope="module")
def office_workbook():
    values = [
        (1234.5, '"R$" #,##0.00'), (-1234.5, "#,##0.00;(#,##0.00)"), (-7.5, "0.00;[Red]0.00"),
        (1200, "#,##0"),
        (0.125, "0.0%"), (1.125, "General"), (78, "0000"), (1.5e-7, "0.00E+00"), (12, '0 "kg"'),
        (2.5, 'General" m"'), (time(0, 1, 9, 580_000), "mm:ss.00"), (-5, '0.0;(0.0);"-"'),
        (1234567890, '000"."000"."000\\-00'), (True, "General"), (date(2024, 3, 4), "dd/mm/yyyy"),
        (date(2024, 3, 4), "mmm yyyy"), (time(9, 30), "hh:mm"),
        (datetime(2024, 3, 4, 9, 30), "yyyy-mm-dd hh:mm"), (timedelta(hours=36, minutes=5), "[h]:mm"),
    ]  # fmt: skip
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("Costs")
        sheet.merge_range("A1:C1", "Yearly costs")
        sheet.write_row("A2", ["Item", "Value", "Owner", "Private"])
        for row, (value, form) in enumerate(values, 2):
            sheet.write_row(row, 0, [f"Part {row}", None, "Ana", "secret"])
            sheet.write(row, 1, value, book.add_format({"num_format": form}))
        sheet.write_row("A20", ["secret", 1, "Ana"])
        sheet.write_row("A21", ["Cells", None, "Ana"])
        sheet.write_rich_string("B21", "10", book.add_format({"font_script": 1}), "6")
        sheet.set_row(19, options={"hidden": True})
        sheet.set_column("D:D", options={"hidden": True})
        sheet.write_comment("A2", "secret")
        sheet.insert_textbox("F2", "Prices rise 7% in May.")
        Image.new("RGB", (2, 2)).save(picture := io.BytesIO(), "png")
        sheet.insert_image("F20", "logo.png", {"image_data": picture})
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Costs!$B$3:$B$5"})
        sheet.insert_chart("F30", chart)
        (hidden := book.add_worksheet("Pay")).write("A1", "secret")
        hidden.hide()
        staff = book.add_worksheet("Staff")
        for row, cells in enumerate([["Name", "Team"], ["Ana", "Sales"], ["Bia", "Legal"]]):
            staff.write_row(row, 0, cells)
        staff.autofilter("A1:B3")
        staff.filter_column("B", "x == Sales")
        staff.set_row(2, options={"hidden": True})
    return stream.getvalue()


def test_a_text_box_is_read_under_its_sheet(sections, office_workbook):
    first = sections(office_workbook, "a.xlsx")[0]
    assert first.metadata["sheet"] == "Costs" and "Prices rise 7% in May." in first.text


def test_a_strict_workbook_and_one_that_lacks_a_picture_are_read(read, office_workbook):
    parts = unzipped(office_workbook)
    usual = rb"http://schemas.openxmlformats.org/(spreadsheetml|officeDocument|drawingml)/2006"
    strict = {name: re.sub(usual, rb"http://purl.oclc.org/ooxml/\1", data) for name, data in parts.items()}
    del parts["xl/media/image1.png"]
    assert read(zipped(strict), "a.xlsx") == read(zipped(parts), "a.xlsx") == read(office_workbook, "a.xlsx")


@needs_libreoffice
@pytest.mark.parametrize("ending", ["xls", "ods"])
def test_each_format_of_a_workbook_gives_the_same_text(read, office_workbook, tmp_path, ending):
    copy = saved_by_libreoffice(office_workbook, "book.xlsx", ending, tmp_path)
    text = read(copy, f"a.{ending}")[0].page_content
    assert text == read(office_workbook, "a.xlsx")[0].page_content
    assert "secret" not in text and "| Bia | Legal |" in text


def test_a_cell_repeated_without_end_is_refused(read):
    cell = '<table:table-cell table:number-columns-repeated="16000"><text:p>1</text:p></table:table-cell>'
    row = f'<table:table-row table:number-rows-repeated="999999">{cell}</table:table-row>'
    for kind, name in (("spreadsheet", "a.ods"), ("text", "a.odt")):
        with pytest.raises(InputError, match="LASTRO_MAX_UNPACKED_MEGABYTES"):
            read(open_document(kind, f"<table:table>{row}{row}</table:table>"), name)


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_damaged_workbook_is_read_or_refused_with_its_cause(read, write):
    content = write(
        [["Item", "Value"], ["Rent", (3.5, "0.00%")], ["Cells", [("1", "plain"), ("6", "raised")]]]
    )
    for seed in range(30):
        try:
            read(damaged(content, seed), f"a.{write.__name__}")
        except InputError as error:
            assert not re.search("crashed|no progress|memory", str(error))
