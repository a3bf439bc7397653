"""Figures, ticks and nested tables in web pages, in Markdown and in books, which these tests write."""

import io
import random
import zipfile
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lastro.core import InputError

QUICK = settings(
    max_examples=12, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
STYLE = ".up { vertical-align: super } .gone { text-decoration: line-through } .sign { font-family: Symbol }"
# Each way to write two numbers, and the text that it must give.
WAYS = [
    ("{0}<sup>{1}</sup>", "{0}^{1}"),
    ("{0}<sup>&minus;{1}</sup>", "{0}^−{1}"),
    ("{0}<sup><a href='#note'>{1}</a></sup>", "{0}^{1}"),
    ("{0}<span class='up'>{1}</span>", "{0}^{1}"),
    ("{0}<span style='VERTICAL-ALIGN: super'>{1}</span>", "{0}^{1}"),
    ("{0}<span style='position: relative; top: -.33em'>{1}</span>", "{0}^{1}"),
    ("{0}.<span style='position: relative; top: -1px'>{1}</span>", "{0}.{1}"),
    ("{0}<sub>{1}</sub>", "{0}_{1}"),
    ("<sup>{0}</sup>{1}", "^{0} {1}"),
    ("2<sup>{0}</sup>&frasl;<sub>{1}</sub>", "2 {0}⁄{1}"),
    ("{0}<br/>x {1}", "{0} x {1}"),
    ("<b>{0}</b>.<i>{1}</i>", "{0}.{1}"),
    ("<del>{0}</del><span class='gone'>{0}</span>{1}", "{1}"),
    ("<span class='sign'>-</span>{0} <font face='Symbol'>m</font>g {1}", "−{0} μg {1}"),
    ("<math><mn>2</mn><mfrac><mn>{0}</mn><mn>{1}</mn></mfrac></math>", "2 {0}/{1}"),
    ("<m:math><m:msup><m:mn>{0}</m:mn><m:mn>{1}</m:mn></m:msup></m:math>", "{0}^{1}"),
    ("<math><mroot><mn>{0}</mn><mn>{1}</mn></mroot></math>", "{0}^(1/{1})"),
    ("<math><msqrt><mn>{0}</mn><mo>+</mo><mn>{1}</mn></msqrt></math>", "√({0}+{1})"),
    ("<math><mn>{0}</mn><mo>&#x2062;</mo><mn>{1}</mn></math>", "{0} {1}"),
    (
        "<span style='display: none'><math><semantics><mfrac><mn>{0}</mn><mn>{1}</mn></mfrac>"
        "<annotation>\\frac 7 9</annotation></semantics></math></span><img aria-hidden='true' alt='7'/>",
        "{0}/{1}",
    ),
]


def table(*rows):
    lines = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>"


PLACES = ["<p>{}</p>", "<ul><li>{}</li></ul>", table("AB", ["C", "{}"])]
PLACES += [table("AB", ["C", table("DE", ["F", "{}"])]), table([table("AB", ["C", "{}"])])]
NESTED = table(
    ["Item", "Stock", "Sizes"], ["Cups", 31, table(["Size", "Cost"], ["S", 77])], ["Pots", 5, "one"]
)
UNNESTED = (
    "| Item | Stock | Sizes |\n| --- | --- | --- |\n| Cups | 31 |  |\n| Pots | 5 | one |\n\n"
    "Cups – Sizes\n\n| Size | Cost |\n| --- | --- |\n| S | 77 |"
)


def book(*chapters, **others):
    """An EPUB whose files are stored and listed in the reverse of their reading order."""
    numbers = range(len(chapters))
    items = "".join(
        f'<item id="c{at}" href="text/part%20{at}.xhtml" media-type="application/xhtml+xml"/>'
        for at in reversed(numbers)
    )
    spine = "".join(f'<itemref idref="c{at}"/>' for at in numbers)
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="book/all.opf"/></container>',
        "book/all.opf": '<package xmlns="http://www.idpf.org/2007/opf"><metadata>'
        '<title xmlns="http://purl.org/dc/elements/1.1/">The Boat Manual</title></metadata>'
        f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
        "book/look.css": STYLE,
    }
    for at in reversed(numbers):
        files[f"book/text/part {at}.xhtml"] = chapters[at] and (
            '<?xml version="1.0"?><html><head><title/><link rel="stylesheet" href="../look.css"/></head>'
            f"<body>{chapters[at]}</body></html>"
        )
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in (files | others).items():
            if content is not None:
                archive.writestr(name, content)
    return stream.getvalue()


@pytest.fixture
def text(read):
    return lambda content, name="a.html": read(content, name)[0].page_content


@pytest.mark.parametrize("name", ["a.html", "a.epub"])
@QUICK
@given(st.integers(1, 10**9), st.integers(1, 999), st.sampled_from(PLACES))
def test_every_number_is_stored_unchanged(text, name, first, second, place):
    body = "".join(place.format(f"is {way.format(first, second)} now") for way, _ in WAYS)
    stored = text(book(body) if name == "a.epub" else f"<style>{STYLE}</style>{body}", name).replace(
        "\n", " "
    )
    for _, shown in WAYS:
        assert f"is {shown.format(first, second)} now" in stored
        stored = stored.partition(" now")[2]


def test_ordinals_and_chemical_formulas_stay_as_people_type_them(text):
    assert text("<h1>CO<sub>2</sub> per m<sup>2</sup></h1>1<sup>st</sup>") == "# CO2 per m^2\n\n1st"


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("<img src='y.png' alt='Yes'>", "Yes"),
        ("<img alt='tick.png' title='Included'>", "Included"),
        ("<svg><title>No</title><path/></svg>", "No"),
        ("<i class='icon' aria-label='Yes'></i>", "Yes"),
        ("<input type=CHECKBOX checked> 2 <input type=radio> 3", "☒ 2 ☐ 3"),
        ("<button role=switch aria-checked=true></button>", "☒"),
        ("<input type=number value=12><input type=hidden value=9><input type=password value=9>", "12"),
        ("<input type=checkbox checked hidden><s><img alt=Yes></s>no", "no"),
        ("<p>1</p><p>200</p>", "1; 200"),
    ],
)
def test_what_a_cell_shows_without_text(text, cell, shown):
    assert text(table("AB", ["C", cell])).endswith(f"| C | {shown} |")


def test_a_picture_that_stands_alone_is_left_out(text):
    assert text("<img alt='A boat'><p><img alt='Logo'></p><p>Fuel <img alt='Yes'></p>") == "Fuel Yes"


def test_an_inner_table_follows_under_the_names_of_its_cell(text):
    assert text(NESTED) == UNNESTED
    assert text(table(["Welcome", NESTED])) == f"Welcome\n\n{UNNESTED}"


def test_an_html_table_in_markdown_becomes_rows(read):
    source = (
        f"---\naccess: crew\n---\n# Shop\nWe stock:<html><body>{NESTED}</body></html>\n\n  So ~~not~~ it is."
    )
    [document] = read(source.replace("<tr>", "\n\n    <tr>"))
    assert document.page_content == f"# Shop\nWe stock:\n\n{UNNESTED}\n\n  So  it is."
    assert document.metadata == {"access": ["crew"], "title": "Shop"}


@pytest.mark.parametrize("form", ["```\n{}\n```", "Type `{}`.", "Type:\n\n    {}", "| a | {} |"])
def test_an_html_table_in_code_is_left_as_it_is(text, form):
    assert text(form.format(NESTED), "a.md") == form.format(NESTED)


def test_a_book_is_read_in_order_with_its_title_and_notes(read):
    [document] = read(book("<h1>Hull</h1>Oak.<aside>A note.</aside>", "", "<h1>Sail</h1>Linen."), "a.epub")
    assert document.page_content == "# Hull\n\nOak.\n\nA note.\n\n# Sail\n\nLinen."
    assert document.metadata == {"title": "The Boat Manual"}


def test_a_missing_chapter_gives_a_warning(text, caplog):
    assert text(book("One.", "Two.", **{"book/text/part 0.xhtml": None}), "a.epub") == "Two."
    assert "missing" in caplog.text


def test_a_book_that_is_locked_or_too_large_or_no_book_is_refused(read):
    def locked(name):
        return book("One.", **{"META-INF/encryption.xml": f'<all><CipherReference URI="{name}"/></all>'})

    assert read(locked("book/font.otf"), "a.epub")
    for content, cause in [
        (locked("book/text/part%200.xhtml"), "DRM"),
        (book("word " * 30_000), "unpacks to over"),
        (book("One.")[:-200], "cut off"),
        (book("One.", **{"META-INF/container.xml": None}), "not an EPUB"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(content, "a.epub", max_unpacked_megabytes=0.1)


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.epub"])
def test_no_jumble_of_tags_is_called_damaged(read, name):
    chance = random.Random(0)
    tags = (NESTED + "".join(way for way, _ in WAYS)).replace("<", "\0<").split("\0")
    tags += ["<td colspan=999 rowspan=9>", "<mmultiscripts>", "<mprescripts/>", "<input type=radio>", "&#1;"]
    for _ in range(60):
        page = "".join(chance.choices(tags, k=60))
        read(book(page) if name == "a.epub" else page, name)


def test_a_damaged_book_costs_only_itself(read):
    chance, sound = random.Random(0), book(NESTED)
    for _ in range(60):
        damaged = bytearray(sound)
        damaged[chance.randrange(len(sound))] = chance.randrange(256)
        with suppress(InputError):
            read(bytes(damaged), "a.epub")
    assert read(sound, "a.epub")[0].page_content == UNNESTED
