"""Sidecars and rules by path."""

import unicodedata
from pathlib import Path

import pytest
from langchain_core.documents import Document

from lastro.core import Settings, SettingsError
from lastro.index import Index
from lastro.index.metadata.path_rules import Rule
from lastro.index.syncing import files
from support.embeddings import doc_ids, searchable


def fields(index, groups=()):
    [found] = searchable(index, groups=groups)
    return {name: value for name, value in found["metadata"].items() if name != "path"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md.meta.yaml", "code: 0078\nAccess: hr"),
        ("A.MD.META.YML", "---\r\ncode: 0078\r\naccess: [hr]\r\n---\r\n".encode("utf-16")),
        ("a.md.meta.toml", 'code = "0078"\naccess = ["hr"]'),
        ("a.md.metadata.json", '{"metadataAttributes": {"code": "0078", "access": "hr"}}'),
        ("a.md.json", '{"code": "0078", "access": ["hr"]}'),
        ("a.meta.yaml", "code: 0078\naccess: hr"),
        ("a.md.meta.txt", "code: 0078\naccess: hr"),
        ("a.md.meta.json.TXT", '{"code": "0078", "access": "hr"}'),
    ],
)
def test_a_sidecar_gives_fields_and_is_never_a_document(index, write, name, text):
    document = write("docs/a.md", "Apples.")
    write(f"docs/{name}", text)
    report = index.ingest("docs")
    assert (report.added, report.skipped, fields(index, ["hr"])) == (
        1,
        {},
        {"code": "0078", "access": ["hr"]},
    )
    document.unlink()
    report = index.ingest("docs")
    assert (report.added, report.dropped, report.unreadable) == (0, 1, [])
    assert "its file is not beside it" in report.warnings[0]


def test_adding_editing_and_deleting_a_sidecar_update_its_document(index, embeddings, write):
    write("docs/a.md", "---\nyear: 2020\n---\nApples.")
    index.ingest("docs")
    for year in (2021, 20222):
        sidecar = write("docs/a.md.meta.yaml", f"year: {year}")
        [change] = index.ingest(sidecar).changes
        assert (change.reason, fields(index)) == ("Its `year` changed.", {"year": year})
    sidecar.unlink()
    assert (index.ingest("docs").changed, fields(index), embeddings.embedded) == (1, {"year": 2020}, 1)


@pytest.mark.parametrize(
    ("text", "stays"),
    [
        ("access: [hr", False),
        ("access:", False),
        ("who:\n  access: hr", False),
        (None, False),
        ("a: [", True),
    ],
)
def test_a_broken_sidecar_lets_nothing_in_and_withdraws_what_it_may_restrict(index, write, text, stays):
    write("docs/a.md", "Apples.")
    write("docs/z.md", "Zebras.")
    index.ingest("docs")
    write("docs/b.md", "Boats.")
    sidecars = [Path(f"docs/{name}.md.meta.yaml") for name in "ab"]
    for sidecar in sidecars:
        write(sidecar, text) if text else sidecar.symlink_to("nowhere")
    report = index.ingest("docs")
    assert "a.md.meta.yaml cannot be used" in report.skipped[str(Path("docs/a.md").resolve())]
    assert doc_ids(index) == ["a.md"] * stays + ["z.md"]
    for sidecar in sidecars:
        sidecar.unlink()
    index.ingest("docs")
    assert doc_ids(index) == ["a.md", "b.md", "z.md"]


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("hr/**", "/work/hr/app/docs/hr/deep/a.md", {}),
        ("hr/**", "/work/hr/app/docs/a.md", None),
        ("hr/**", "/work/hr/app/chr/a.md", None),
        ("hr", "/mnt/HR/a.md", {}),
        ("docs\\hr\\", "/work/hr/app/docs/hr/a.md", {}),
        ("./hr/**", "/work/hr/app/docs/hr/a.md", None),
        ("../shared/*.pdf", "/work/hr/shared/a.PDF", {}),
        ("/mnt/**/pay-?.md", "/mnt/pay-1.md", {}),
        ("**/pay/**", "/work/hr/app/pay/a.md", {}),
        ("**", "/mnt/a.md", {}),
        ("*.pdf", "/mnt/a.pdf.md", None),
        ("[old] (1)/**", "/mnt/[old] (1)/a.md", {}),
        ("JURÍDICO/**", unicodedata.normalize("NFD", "/mnt/jurídico/a.md"), {}),
        ("clients/{client}/**", "/mnt/clients/Vale/2023/a.md", {"client": "Vale"}),
        ("clients/{client}/**", "/mnt/clients/a.md", None),
        ("{team}/**", "/work/hr/app/legal/deep/a.md", {"team": "legal"}),
        ("{year}-{code}.pdf", "/mnt/2023-0078.pdf", {"year": 2023, "code": "0078"}),
    ],
)
def test_patterns(pattern, path, expected):
    given = Rule(pattern, {}, Path("/work/hr/app"), True, Settings()).fields_for([Path(path)])
    assert given == ([] if expected is None else [expected])


@pytest.mark.parametrize(
    "rule", ['"a/**"]\naccess = []', 'a.b]\naccess = "hr"', '"*.{md,txt}"]', '"{a}/{a}"]']
)
def test_a_wrong_rule_is_refused(ruled, write, rule):
    with pytest.raises(SettingsError, match="The rule"):
        ruled(f"[metadata.{rule}").ingest(write("a.md", "Apples."))


def test_precedence(ruled, write):
    index = ruled(
        '[metadata."docs/**"]\na = 1\nb = 1\nc = 1\nd = 1\naccess = "hr, legal, board"\n'
        '[metadata."docs/{year}/**"]\nb = 2\nc = 2\nd = 2\nvalid_from = "{year}-01-31"'
    )
    write("docs/2023/a.md", "---\nc: 3\nd: 3\naccess: [hr, legal, all]\n---\nApples.")
    write("docs/2023/a.md.meta.yaml", "d: 4\naccess: [legal, board]")
    assert index.ingest("docs").warnings == []
    expected = {"a": 1, "b": 2, "c": 3, "d": 4, "year": 2023, "valid_from": "2023-01-31", "access": ["legal"]}
    assert fields(index, ["legal"]).items() >= expected.items()
    write("docs/2023/a.md.meta.yaml", "access: all")
    report = index.ingest("docs")
    assert report.dropped == 1 and "No group may read it" in next(iter(report.skipped.values()))


@pytest.mark.parametrize(
    "source",
    ["docs/hr/deep", "docs/hr/deep/a.md", "alias", "link.md", Document("A.", metadata={"source": "link.md"})],
)
@pytest.mark.parametrize("is_linked", [False, True])
def test_no_way_in_escapes_a_rule(ruled, write, source, is_linked):
    write("docs/hr/deep/a.md", "Salaries.")
    if is_linked:
        Path("docs/hr").rename("people")
        Path("docs/hr").symlink_to("../people")
    Path("alias").symlink_to("docs/hr/deep")
    Path("link.md").symlink_to("docs/hr/deep/a.md")
    report = ruled('[metadata."docs/hr/**"]\naccess = "hr"').ingest(source, dry_run=True)
    assert (report.added, report.groups) == (1, {"hr": 1})


def test_changing_a_rule_reads_only_its_files_and_embeds_nothing(ruled, write, monkeypatch):
    write("docs/hr/a.md", "Salaries.")
    write("docs/b.md", "Boats.")
    ruled("").ingest("docs")
    read, read_file = [], files.read_file
    monkeypatch.setattr(
        files, "read_file", lambda path, *rest: read.append(path.name) or read_file(path, *rest)
    )
    index = ruled('[metadata."hr/**"]\naccess = "hr"\n[metadata."rh/**"]\naccess = "hr"')
    assert "stay public until" in index.ingest("docs/b.md").warnings[0]
    report = index.ingest("docs")
    assert (report.changed, report.embedded, read, doc_ids(index)) == (1, 0, ["a.md"], ["b.md"])
    assert report.warnings == ['The rule [metadata."rh/**"] matches no file. Check its spelling.']
    assert "No longer restricted" in ruled("").ingest("docs").warnings[0]
    assert doc_ids(index) == ["b.md", "hr/a.md"]


def test_a_new_rule_withdraws_a_file_that_cannot_be_read(ruled, write):
    write("docs/hr/a.md", "Salaries.")
    ruled("").ingest("docs")
    write("docs/hr/a.md", bytes(range(256)))
    assert ruled('[metadata."hr/**"]\naccess = "hr"').ingest("docs").dropped == 1


@pytest.mark.parametrize("other_file", [None, "top_k = 3"])
def test_rules_hold_where_their_file_is_not_seen(ruled, write, embeddings, monkeypatch, other_file):
    write("docs/hr/a.md", "Salaries.")
    home = (first := ruled('[metadata."./docs/hr/**"]\naccess = "hr"')).settings.home
    first.ingest("docs")
    monkeypatch.chdir("docs")
    write("hr/b.md", "Bonuses.")
    if other_file:
        write("lastro.toml", other_file)
    index = Index(Settings(home=home), embeddings=embeddings)
    report = index.ingest(".")
    assert (report.added, report.changed, doc_ids(index)) == (1, 0, [])
    assert "applied as this index remembers them" in report.warnings[0]
    monkeypatch.chdir("..")
    assert (ruled("").ingest("docs").changed, len(doc_ids(index))) == (2, 2)
