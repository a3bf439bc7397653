import pytest

from lastro.core import InputError, Settings
from lastro.index.readers import read_file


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
