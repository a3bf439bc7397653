import gzip
import json
import unicodedata
from pathlib import Path

import pytest
from langchain_core.documents import Document

from lastro.index import Index
from lastro.index.facets import doubts_about, facets_of
from lastro.index.library import visible_documents
from lastro.index.storage.catalog import Catalog
from support.embeddings import doc_ids

PUBLIC_LINE = json.dumps({"_id": "pay", "text": "Salaries."}) + "\n"
RESTRICTED_LINE = json.dumps({"_id": "pay", "text": "Salaries.", "access": ["hr"]}) + "\n"


@pytest.fixture
def office(index):
    index.ingest(
        [
            Document("The same clause.", id="open", metadata={"client": "Vale", "public": True}),
            Document(
                "The same clause.", id="pay", metadata={"access": ["hr", "finanças"], "client": "Hidden"}
            ),
            Document("The same clause.", id="case", metadata={"access": "legal"}),
        ]
    )
    return index


def test_each_group_sees_its_own_and_the_public_documents(office):
    assert doc_ids(office) == doc_ids(office, groups=["h", "HR", "public", ""]) == ["open"]
    assert doc_ids(office, groups=["hr"]) == ["open", "pay"]
    assert doc_ids(office, groups=[unicodedata.normalize("NFD", "finanças")]) == ["open", "pay"]
    assert doc_ids(office, groups=["legal", "hr"]) == ["case", "open", "pay"]


def test_no_filter_or_hint_reaches_past_the_groups(office):
    assert doc_ids(office, {"access": "hr"}) == []
    assert doc_ids(office, {"$or": [{"doc_id": "pay"}, {"doc_id": {"$ne": "pay"}}]}) == ["open"]
    assert facets_of(office.view())["client"] == {"Vale": 1}
    assert list(doubts_about(office.view(), {"client": "hiden"}, found_nothing=True)) == []
    assert "Did you mean Hidden?" in next(
        doubts_about(office.view(groups=["hr"]), {"client": "hiden"}, found_nothing=True)
    )


def test_the_groups_values_are_added_up_and_too_many_give_no_hint(office, monkeypatch):
    office.ingest(Document("Another.", id="fee", metadata={"access": "hr", "client": "Vale"}))
    view = office.view(groups=["hr"])
    assert facets_of(view)["client"] == {"Vale": 2, "Hidden": 1}
    monkeypatch.setattr("lastro.index.facets.MANY_VALUES", 0)
    assert list(doubts_about(view, {"client": "hiden"}, found_nothing=True)) == []


def test_the_first_restricted_document_is_hidden_from_a_search_under_way(index):
    index.ingest(Document("Apples.", id="open"))
    view = index.view()
    index.ingest(Document("Apples.", id="pay", metadata={"access": "hr"}))
    hits = view.chunks.matching(view.limit)
    assert (len(hits), [found["doc_id"] for found in view.evidence(hits)]) == (2, ["open"])


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("pay.md", "Salaries.", "---\naccess: [hr\n---\nSalaries."),
        ("pay.md", "Salaries.", "---\naccess:\n---\nSalaries."),
        ("pay.md", "Salaries.", "---\naccess: hr\nis_active: maybe\n---\nSalaries."),
        ("pay.md", "Salaries.", "---\nAccess: hr\nis_active: maybe\n---\nSalaries.".encode("utf-16")),
        ("pay.md", "---\naccess: [hr, sales]\n---\nSalaries.", "---\naccess: [hr\n---\nSalaries."),
        ("pay.jsonl", PUBLIC_LINE, "{oops\n" + RESTRICTED_LINE),
        ("pay.jsonl.gz", gzip.compress(PUBLIC_LINE.encode()), gzip.compress(f"{RESTRICTED_LINE}{{".encode())),
    ],
    ids=["broken", "empty", "other-fault", "utf-16", "narrowed", "bad-line", "packed"],
)
def test_a_refused_file_with_a_new_access_stops_answering(index, write, name, before, after):
    write("docs/open.md", "Apples.")
    write(f"docs/{name}", before)
    assert index.ingest("docs").added == 2
    path = write(f"docs/{name}", after)
    report = index.ingest("docs")
    assert (report.dropped, report.unreadable) == (1, [str(path.resolve())])
    assert "taken out of the index" in report.skipped[str(path.resolve())]
    assert doc_ids(index, groups=["sales"]) == ["open.md"]
    write(path, before)
    assert index.ingest("docs").added == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("---\naccess: hr\n---\nSalaries.", "---\naccess: hr\nis_active: maybe\n---\nSalaries."),
        ("Remote access: by VPN.", "---\nis_active: maybe\n---\nRemote access: by VPN."),
    ],
)
def test_a_refusal_that_casts_no_doubt_on_access_keeps_the_stored_version(index, write, before, after):
    index.ingest(write("a.md", before))
    assert index.ingest(write("a.md", after)).unreadable
    assert doc_ids(index, groups=["hr"]) == ["a.md"]


def test_what_a_process_knows_after_each_change_is_what_a_new_one_reads(index, monkeypatch):
    def known(index):
        views = [index.view(filters, groups) for groups in ([], ["hr"]) for filters in (None, {"area": "a"})]
        return [
            (dict(facets_of(view)), visible_documents(view), sorted(view.document_ids()), view.tables())
            for view in views
        ]

    def rule(name, **metadata):
        return Document(f"The rule of {name}.", id=name, metadata={"doc_id": "rule", **metadata})

    index.ingest([rule("undated", area="a"), Document("A note.", id="note", metadata={"client": "Vale"})])
    known(index)
    Path("pay.csv").write_text("name,pay\nAna,10\nRui,20\n")
    read, describe = [], Catalog.descriptions
    for change in (
        lambda: index.ingest([rule("second", version=2, area="b"), "pay.csv"]),
        lambda: index.ingest(rule("third", version=3, access=["hr"])),
        lambda: index.ingest(Document("A note.", id="note", metadata={"client": "Vale", "access": ["hr"]})),
        lambda: index.remove("pay.csv", "note"),
    ):
        change()
        with monkeypatch.context() as patch:
            patch.setattr(Catalog, "descriptions", lambda own, ids: read.append(ids) or describe(own, ids))
            followed = known(index)
        assert followed == known(Index(index.settings))
    assert None not in read and len(read) == 4
