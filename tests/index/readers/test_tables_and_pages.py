import json

import pytest

from lastro.core import InputError
from lastro.index.metadata.access import AccessError

TABLE = "| Cidade | Teto |\n| --- | --- |\n| São Paulo | 1.200,50 |\n| Natal | 80,00 |"


@pytest.mark.parametrize(
    "content",
    [
        "Cidade;Teto\nSão Paulo;1.200,50\nNatal;80,00",
        'Cidade, Teto\r\nSão Paulo, "1.200,50"\r\nNatal, "80,00"\r\n',
        "sep=|\nCidade|Teto\nSão Paulo|1.200,50\nNatal|80,00\n".encode("utf-8-sig"),
        "Cidade\tTeto\nSão Paulo\t1.200,50\nNatal\t80,00\n".encode("utf-16"),
        '\n;Cidade;Teto;\n;;;\n;"São\nPaulo";1.200,50;\n\n;Natal;80,00;\n;;;\n'.encode("cp1252"),
    ],
)
def test_delimited_files_give_the_right_columns(read, caplog, content):
    assert read(content, "a.csv")[0].page_content == TABLE
    assert not caplog.text


@pytest.mark.parametrize("gap", ["", "\n", ";\n"])
def test_a_title_above_the_header_is_a_heading(read, gap):
    text = f"Tetos, por cidade\n{gap}Cidade;Teto\nSão Paulo;1.200,50\nNatal;80,00"
    assert read(text, "a.csv")[0].page_content == f"# Tetos, por cidade\n\n{TABLE}"


@pytest.mark.parametrize(
    ("above", "table"),
    [("Gerado em;01/02/2024\n\n", "a;b\nx;1\ny;2"), ("Filial;Sul;\nSetor;RH;\n", "a;b;c\nx;1;2\ny;3;4")],
)
def test_notes_above_the_header_are_not_taken_for_it(read, above, table):
    assert read(above + table, "a.csv")[0].page_content.endswith(
        "\n\n" + read(table, "a.csv")[0].page_content
    )


def test_a_lone_column_keeps_its_decimal_commas(read):
    assert read("Valor\n1,5\n1.200,25\n3\n", "a.csv")[0].page_content == "Valor\n1,5\n1.200,25\n3"


def test_a_quote_that_swallows_rows_is_refused(read):
    with pytest.raises(InputError, match="Row 2 opens a quote"):
        read('a,b\n"one,1\ntwo,2\n', "a.csv")


def test_every_cell_of_a_long_wide_table_stays_under_its_header_and_beside_its_name(sections):
    rows = [["Name", *(f"Spent in week {n}" for n in range(40))]]
    rows += [[f"Team {team}", *(f"{team}.{n}" for n in range(40))] for team in range(30)]
    cells = set()
    for section in sections("\n".join(map(";".join, rows)), "a.csv"):
        for part in (part for piece in section.chunks for part in piece.text.split("\n\n")):
            header, _, *body = (line.strip("| ").split(" | ") for line in part.splitlines())
            cells |= {(row[0], *pair) for row in body for pair in zip(header[1:], row[1:], strict=True)}
    assert cells == {(f"Team {t}", f"Spent in week {n}", f"{t}.{n}") for t in range(30) for n in range(40)}


def test_a_saved_page_keeps_only_its_content(read):
    page = """<html><head><title>Viagens</title><style>p {color: red}</style><script>track()</script></head>
    <body><header><a href="/">Acme</a></header><nav>Home</nav><div class="top-menu"><a>About</a></div>
    <div id="cookie-banner">We use cookies.</div><form><h1>Te<b>tos</b></h1><p hidden>Old.</p>
    Valem <i>desde</i>
    hoje.<br># de noites<ol start="3"><li>Peça.</li></ol>
    <table><tr><th>Cidade<th>Teto<tr><td>São Paulo<td><p>1.200,50<tr><td>Natal<td>80,00</table></form>
    <footer>Legal</footer></body></html>"""
    [document] = read(page, "a.html")
    assert document.page_content == f"# Tetos\n\nValem desde hoje.\n\\# de noites\n\n3. Peça.\n\n{TABLE}"
    assert document.metadata == {"title": "Viagens"}


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [("iso-8859-2", "iso-8859-2", "Łódź"), ("iso-8859-1", "utf-8", "São"), ("utf-8", "cp1252", "São")],
)
def test_a_declared_charset_is_used_unless_it_is_wrong(read, declared, encoding, text):
    assert read(f'<meta charset="{declared}"><p>{text}'.encode(encoding), "a.htm")[0].page_content == text


def test_spans_in_a_page_s_table_are_repeated(read):
    page = (
        "<table><tr><th rowspan=2>Area<th colspan=2>Limit<tr><th>Day<th>Night<tr><td>South<td>1<td>2</table>"
    )
    assert read(page, "a.html")[0].page_content.startswith("| Area | Limit Day | Limit Night |\n")


def test_json_becomes_fields_sections_and_tables(read):
    rows = [{"Cidade": "São Paulo", "Teto": "1.200,50"}, {"Cidade": "Natal", "Teto": "80,00"}]
    [document] = read(
        f'{{"Access": "hr", "rate": 2.10, "tags": ["a", true], "tetos": {json.dumps(rows)}}}', "a.json"
    )
    assert document.page_content == f"rate: 2.10\ntags: a, true\n\n# tetos\n\n{TABLE}"
    assert document.metadata == {"access": ["hr"]}


@pytest.mark.parametrize("text", ['[{"text": "Pay.", "access": ["hr"]}]', '{"access": [], "a": 1}'])
def test_json_whose_access_is_in_doubt_is_refused(read, text):
    with pytest.raises(AccessError):
        read(text, "a.json")


def test_bad_json_is_refused_with_its_line(read):
    with pytest.raises(InputError, match="line 2"):
        read('{"a": 1,\n"b": }', "a.json")


@pytest.mark.parametrize(
    ("name", "text"), [("a.json", "[" * 50_000), ("a.html", "<div>" * 50_000 + "x")], ids=range(2)
)
def test_deep_nesting_is_refused(read, name, text):
    with pytest.raises(InputError, match="nested too deeply"):
        read(text, name)


@pytest.mark.parametrize("name", ["a.md", "a.csv", "a.html"])
def test_a_file_cannot_forge_a_page_mark(sections, name):
    text = '\x02{"page": 9}\n\n' + "Enough text that the file is not taken for binary data. " * 3
    assert [section.place for section in sections(text, name)] == [{}]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("Ana;Compras;2101\nBia;RH;2102\nCaio;TI;2103", "Column 1"),
        ("Aço;1.500,00\nTinta;800,00", "Column 1"),
        ("Ana;ana@example.com\nBia;bia@example.com", "Column 1"),
        ("Região;2023;2024\nSul;100;120\nNorte;70;95", "Região"),
        ("Região;01/2024\nSul;100\nNorte;70", "Região"),
        ("Quilos;10;20;30\nSul;15;25;35\nNorte;18;28;38", "Quilos"),
        ("Nome;Setor\nAna;RH", "Nome"),
    ],
)
def test_a_first_row_that_is_plainly_data_is_no_header(read, text, header):
    content = read(text, "a.csv")[0].page_content
    assert content.startswith(f"| {header} |") and text.partition("\n")[0].replace(";", " | ") in content


def test_a_page_loses_what_is_struck_out_and_keeps_notes_apart(read):
    page = """<style>p {margin: 0} span.old, .x .y {text-decoration: line-through}</style>
    <p class=y>É <s>1</s><del>2</del><strike>3</strike><span class=old>4</span>R$ 35<sup><a>1</a></sup>.
    <table><tr><th>A<th>B<tr><td style="TEXT-DECORATION: line-through"><b>5</b><td>6<tr><td>x<td>7</table>"""
    assert (
        read(page, "a.html")[0].page_content == "É R$ 35^1.\n\n| A | B |\n| --- | --- |\n|  | 6 |\n| x | 7 |"
    )


def test_a_page_loses_what_its_style_sheets_strike_out(read, tmp_path):
    (tmp_path / "page files").mkdir()
    (tmp_path / "page files/site.css").write_text("""@import url("law.css");
        /* p {text-decoration: line-through} */ p:hover, p::after {text-decoration: line-through}
        #law .kept {text-decoration: none} p:unknown(1) {text-decoration: line-through}""")
    (tmp_path / "page files/law.css").write_text("""@import "site.css";
        @media screen { #law > p + p, [data-state=revoked] {text-decoration-line: line-through} }""")
    page = """<link rel=stylesheet href="page%20files/site.css?v=2"><link rel=stylesheet href=missing.css>
    <div id=law><p>First.<p>Second.<p class=kept>Third.<p style="text-decoration: none">Fourth.</div>
    <p data-state=revoked>Fifth."""
    assert read(page, "a.html")[0].page_content.split() == ["First.", "Third.", "Fourth."]
