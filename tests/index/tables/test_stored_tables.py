"""Typed tables follow their documents through the catalog."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path

import xlsxwriter
from langchain_core.documents import Document

from lastro.core import Settings
from lastro.index import Index
from lastro.index.syncing import files
from lastro.index.syncing.plan import Plan
from support.containers import message, zipped
from support.postgres import Postgres
from support.scripted import ScriptedModel
from support.tables import query

PROSE = "| Item | Cost |\n|---|---|\n| a | 1 |\n| b | 20 |\n| c | 300 |"
CSV = "Item,Cost\nzebrawood,4\nb,50\n"


def workbook(cost=1.25):
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        for name in ("North", "South"):
            sheet = book.add_worksheet(name)
            sheet.write_column("A1", ["Item", "a", "b"])
            sheet.write_column("B1", ["Cost", cost, len(name)], book.add_format({"num_format": "0"}))
    return stream.getvalue()


def sums(view):
    return [
        (each.doc_id, query(view.table_data(each.id), "SELECT sum(Cost) FROM rows")[0][0])
        for each in view.tables()
    ]


def test_tables_are_within_the_views_scope(index, write):
    write("docs/book.xlsx", workbook())
    write("docs/pay.md", "---\naccess: [hr]\n---\n| Who | Cost |\n|-|-|\n| x | 7 |\n| y | 8 |\n| z | 306 |")
    for year in (2020, 2022):
        write(
            f"docs/v{year}.md", f"---\ndoc_id: fees\nvalid_from: {year}-01-01\n---\n{PROSE}\n| d | {year} |"
        )
    index.ingest("docs")
    book, fees, view = [("book.xlsx", 6.25)] * 2, ("fees", 2343), index.view()
    assert sums(view) == [*book, fees]
    assert sums(index.view(groups=["hr"])) == [*book, ("pay.md", 321), fees]
    assert sums(view.with_history()) == [*book, ("fees", 2341), fees]
    assert sums(view.within([view.tables()[-1].document])) == [fees]
    assert sums(view.narrowed({"doc_id": "fees"})) == [fees]
    assert [each.table.sheet for each in view.narrowed({"sheet": "south"}).tables()] == ["South"]


def test_an_empty_view_has_no_tables_and_makes_no_home(index):
    assert (index.empty_view([], None).tables(), Path(".lastro").exists()) == ([], False)


def test_a_change_that_the_text_does_not_show_changes_the_document(index, write):
    index.ingest(write("book.xlsx", workbook()))
    assert index.ingest(write("book.xlsx", workbook())).unchanged == 1
    report = index.ingest(write("book.xlsx", workbook(1.125)))
    assert (report.changed, report.embedded, sums(index.view())[0]) == (1, 0, ("book.xlsx", 6.125))
    assert "tables" in report.changes[0].reason


def test_tables_survive_a_reindex_and_are_erased_with_their_document(index, write):
    index.ingest([write("a.csv", CSV), Document("A note.")])
    index.reindex()
    [stored] = (view := index.view()).tables()
    assert sums(view) == [("a.csv", 54)]
    index.remove("a.csv")
    assert (view.table_data(stored.id), index.view().tables()) == (None, [])
    assert not any(b"zebrawood" in path.read_bytes() for path in Path(".lastro").glob("catalog*"))


def test_members_of_containers_have_tables(index, write):
    write("docs/all.zip", zipped({"book.xlsx": workbook(), "note.md": PROSE}))
    write("docs/mail.eml", message(attached=[("a.csv", CSV.encode())]).as_bytes())
    index.ingest("docs")
    assert sorted(total for _, total in sums(index.view())) == [6.25, 6.25, 54, 321]


def test_a_loaders_page_may_hold_only_part_of_a_table(index):
    index.ingest([Document(PROSE, id="whole"), Document(PROSE, id="part", metadata={"page": 1})])
    assert sums(index.view()) == [("whole", 321)]


def test_a_document_that_is_stored_again_keeps_its_tables(index, write, embeddings):
    index.ingest(write("a.csv", CSV))
    settings = Settings(extract=True, fields={"wood": "The kind of wood"})
    extracting = Index(settings, embeddings=embeddings, llm=ScriptedModel([{"wood": "zebrawood"}]))
    assert (extracting.ingest("a.csv").changed, sums(index.view())) == (1, [("a.csv", 54)])

    down = ScriptedModel([RuntimeError("Down.")] * 9)
    asking = Index(Settings(home="asking", doc2query=1, llm_retries=0), embeddings=embeddings, llm=down)
    asking.ingest("a.csv")
    [first] = asking.view().tables()
    asking.ingest("a.csv")
    assert (asking.view().tables()[0].id > first.id, sums(asking.view())) == (True, [("a.csv", 54)])


def store_without_tables(index, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(files, "READER_VERSION", 4)
        patch.setattr(Plan, "_tables", lambda *_: [])
        index.ingest("docs")


def test_a_home_of_format_2_gets_its_tables_with_nothing_embedded(index, write, monkeypatch):
    write("docs/a.csv", CSV), write("docs/b.md", "A note.")
    store_without_tables(index, monkeypatch)
    with closing(sqlite3.connect(".lastro/catalog.sqlite")) as catalog:
        catalog.executescript(
            "DROP TABLE document_tables; DROP TABLE skipped; DROP TABLE document_pictures; "
            "DROP TABLE unembedded; DROP TABLE refused; DELETE FROM changes WHERE part = 'vectors'; "
            "ALTER TABLE changes DROP COLUMN part; ALTER TABLE documents ADD COLUMN dated BOOLEAN; "
            "CREATE INDEX ix_documents_dated ON documents (dated); "
            "UPDATE format SET version = 2"
        )
    report = index.ingest("docs")
    assert (report.changed, report.unchanged, report.embedded) == (1, 1, 0)
    assert sums(index.view()) == [("a.csv", 54)]


def test_a_shared_catalog_is_upgraded_and_holds_tables(write, embeddings, monkeypatch):
    write("docs/a.csv", CSV), write("docs/b.md", "A note.")
    with Postgres() as server:
        index = Index(Settings(catalog_url=(url := server.create_database())), embeddings=embeddings)
        store_without_tables(index, monkeypatch)
        server.execute(
            url,
            "DROP TABLE lastro.document_tables, lastro.skipped, lastro.document_pictures, lastro.unembedded; "
            "DROP TABLE lastro.refused; ALTER TABLE lastro.documents ADD COLUMN dated BOOLEAN; "
            "CREATE INDEX ix_documents_dated ON lastro.documents (dated); "
            "DELETE FROM lastro.changes WHERE part = 'vectors'; ALTER TABLE lastro.changes DROP COLUMN part; "
            "UPDATE lastro.format SET version = 2",
        )
        index.ingest("docs")
        assert sums(index.view()) == [("a.csv", 54)]
        index.remove("a.csv")
        assert server.execute(url, "SELECT count(*) FROM lastro.document_tables") == [(0,)]
