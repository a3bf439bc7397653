import pytest

from lastro.core import InputError, Settings
from lastro.index.metadata.access import AccessError
from lastro.index.readers.formats import read_file


def fenced(lines):
    return f"---\n{lines}\n---\nBody."


@pytest.mark.parametrize("name", ["a.md", "a.MD", "a.markdown", "a.Txt"])
def test_front_matter_leaves_the_body(read, name):
    [document] = read("\r\n--- \r\nclient: São João\r\n---\r\n\r\n# *Café*\r\nOi.\r\n".encode("cp1252"), name)
    assert document.page_content == "# *Café*\nOi."
    assert document.metadata == {"client": "São João", "title": "Café"}


def test_the_title_comes_from_front_matter_first_and_never_from_the_name(read):
    assert read("---\nTitle: 1984\n---\n# Other")[0].metadata == {"title": "1984"}
    assert read("## Minor\n```\n# code\n```")[0].metadata == {}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("version: 2.10", {"version": "2.10"}),
        ("code: 0078", {"code": "0078"}),
        ("country: NO", {"country": "NO"}),
        ("opens: 10:30", {"opens": "10:30"}),
        ("year:\t2023", {"year": 2023}),
        ("year: '2023'", {"year": "2023"}),
        ("value: 1500.5", {"value": 1500.5}),
        ("value: 1500.50", {"value": 1500.5}),
        ("value: 150.000", {"value": "150.000"}),
        ("Signed: true", {"Signed": True}),
        ("Is-Active: não", {"is_active": False}),
        ("doc_id: 12", {"doc_id": "12"}),
        ("valid_to:", {}),
        ("tags: []", {"tags": []}),
        ("owner:\n  Title: Dr\n  since: 28/02/2024", {"owner": {"Title": "Dr", "since": "2024-02-28"}}),
        ("date: 02/28/2024", {"date": "2024-02-28"}),
        ("date: 2024-02-28 9:30", {"date": "2024-02-28T09:30:00"}),
        ("date: 1º de março de 2024", {"date": "2024-03-01"}),
        ("date: Feb 28, 2024", {"date": "2024-02-28"}),
        ("date: 31/02/2024", {"date": "31/02/2024"}),
        ("release: 1.2.2024", {"release": "1.2.2024"}),
        ("related_entities: Acme", {"related_entities": ["Acme"]}),
        ("Access: hr, finance", {"access": ["hr", "finance"]}),
        ("access: [7, NO]", {"access": ["7", "NO"]}),
    ],
)
def test_values_are_kept_as_typed(read, caplog, line, expected):
    assert repr(read(fenced(line))[0].metadata) == repr(expected)
    assert not caplog.text


def test_toml_front_matter_is_read(read):
    [document] = read('+++\naccess = ["hr"]\nvalid_from = 2024-02-28\n+++\nBody.')
    assert document.metadata == {"access": ["hr"], "valid_from": "2024-02-28"}


@pytest.mark.parametrize(("order", "expected"), [("day_first", "2024-04-03"), ("month_first", "2024-03-04")])
def test_an_ambiguous_date_follows_the_setting_with_a_warning(read, caplog, order, expected):
    assert read(fenced("valid_from: 03/04/2024"), date_order=order)[0].metadata == {"valid_from": expected}
    assert "ambiguous" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        fenced("title: a: b\naccess: hr"),
        fenced("access:hr"),
        fenced("access = hr"),
        fenced("access:"),
        fenced("access: []"),
        fenced("access: ' , '"),
        fenced("access: false"),
        fenced("access: {hr: true}"),
        fenced("access: hr\naccess: all"),
        fenced("access: hr\nACCESS: all"),
        fenced("owner:\n  access: hr"),
        "---\ntitle: a\naccess: hr\n\nBody.",
        "title: a\naccess: hr\n---\nBody.",
        "—\naccess: hr\n—\nBody.",
        "# Title\n\n" + fenced("access: hr"),
        "---\ntitle: a\n---\n" + fenced("access: hr"),
    ],
)
def test_doubtful_access_is_refused(read, text):
    with pytest.raises(InputError, match="`access`"):
        read(text)


def test_an_example_of_front_matter_in_a_code_fence_restricts_nothing(read):
    assert read(f"Write:\n\n```\n{fenced('access: hr')}\n```")[0].metadata == {}


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (fenced("title: a: b"), "line 2"),
        (fenced("a: &a [*a]"), "refers to itself"),
        (fenced("a0: &0 x\n" + "\n".join(f"a{n + 1}: &{n + 1} [*{n}, *{n}]" for n in range(60))), "aliases"),
        ("---\ntitle: a\nBody.", "never closed"),
        ("Access: hr\n\nBody.", "restricts nothing"),
    ],
    ids=range(5),
)
def test_other_broken_front_matter_is_kept_as_text_with_a_warning(read, caplog, text, warning):
    assert read(text)[0].page_content == text
    assert warning in caplog.text


@pytest.mark.parametrize("text", [fenced("Some words."), fenced("# A heading")])
def test_text_between_two_rules_is_kept(read, caplog, text):
    assert read(text)[0].page_content == text
    assert not caplog.text


@pytest.mark.parametrize("text", ["", " \n", "---\nyear: 2023\n---\n"])
def test_an_empty_file_yields_nothing(read, text):
    assert read(text) == []


def test_refusals_name_their_cause(read, tmp_path):
    with pytest.raises(InputError, match="LASTRO_MAX_FILE_MEGABYTES"):
        read("x" * 1001, max_file_megabytes=0.001)
    with pytest.raises(InputError, match="kind of file"):
        read("x", "a.exe")
    with pytest.raises(InputError, match="No such file"):
        list(read_file(tmp_path / "gone.md", Settings()))


@pytest.mark.parametrize(
    "name", ["acesso", "Acessos", "acess", "acces", "accesss", "acecss", "access_groups"]
)
def test_a_near_miss_of_access_is_refused(read, name):
    with pytest.raises(AccessError, match="spell it `access`"):
        read(fenced(f"{name}: [diretoria]"))
    for text in (fenced(f"a: b: c\n{name}: x"), fenced(f"owner:\n  {name}: x"), f"{name}: x\n---\nBody."):
        with pytest.raises(AccessError):
            read(text)


@pytest.mark.parametrize(
    "line",
    ["accessed: a", "access_date: a", "process: a", "assess: a", "cessão: a", "accept: a", "acessos: 120"],
)
def test_other_names_are_not_taken_for_access(read, line):
    assert list(read(fenced(line))[0].metadata) == [line.partition(":")[0]]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("valid_from: 01/06/27", "2027-06-01"),
        ("valid_to: 31/12/24", "2024-12-31"),
        ("valid_from: 15.3.98", "1998-03-15"),
        ("freshness_ts: 28-fev-24 9:30", "2024-02-28T09:30:00"),
        ("valid_from: 2024", "2024-01-01"),
        ("valid_to: 02/2024", "2024-02-29"),
        ("valid_to: março de 2024", "2024-03-31"),
        ("valid_to: 20240228", "2024-02-28"),
        ("valid_to: 9999-12-31", "9999-12-31"),
        ("valid_to: Prazo indeterminado", None),
        ("valid_to: N/A", None),
        ("valid_to: '-'", None),
        ("valid_to: sem data de término", None),
        ("code: 01/06/27", "01/06/27"),
        ("valor: 1.250.000,00", 1250000),
        ("valor: R$ 1.250.000,50", 1250000.5),
        ("valor: 1,250,000.00", 1250000),
        ("valor: -R$ 1.500", -1500),
        ("valor: R$ 1,5 milhão", 1500000),
        ("valor: 1500,50", 1500.5),
        ("valor: R$ 5,899", "R$ 5,899"),
        ("valor: R$ 10 por dia", "R$ 10 por dia"),
        ("valor: R$ 1,2345.6", "R$ 1,2345.6"),
        ("rg: 12.345.678", "12.345.678"),
        ("items: 2,10", "2,10"),
    ],
)
def test_dates_and_amounts_are_understood_where_they_read_one_way(read, line, expected):
    assert read(fenced(line))[0].metadata.get(line.partition(":")[0]) == expected


@pytest.mark.parametrize("line", ["valid_to: 31/02/2024", "valid_from: em breve", "valid_to: 45"])
def test_validity_that_is_no_date_is_refused(read, line):
    with pytest.raises(InputError, match="is not a date"):
        read(fenced(line))


def test_markdown_loses_what_is_struck_out_but_not_its_code(read):
    kept = "About ~5 or ~~ 6.\n\nUse `~~a~~`.\n\n~~~\n~~b~~\n~~~\n\n~~Open\n\nended~~"
    text = f"It is ~~nine\nor ten~~<del>two</del>six.\n\n{kept}"
    assert read(text)[0].page_content == f"It is six.\n\n{kept}"
    assert read(text, "a.txt")[0].page_content == text
