"""The catalog's format: stored catalogs, migrations, and the refusal of a newer one."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock, Timeout
from langchain_core.documents import Document

from lastro.core import StoreError
from lastro.index import Index
from lastro.index.storage import tables
from lastro.index.storage.database import Database
from lastro.retrievers import DenseRetriever, KeywordRetriever
from support.embeddings import WordEmbeddings, doc_ids

FIXTURES = Path(__file__).parents[1] / "fixtures"
CATALOG = Path(".lastro/catalog.sqlite")
CURRENT = tables.FORMAT_VERSION


def restore(version=CURRENT):
    CATALOG.parent.mkdir()
    shutil.copy(FIXTURES / f"format-{version}.sqlite", CATALOG)


def sql(statement, path=CATALOG):
    with closing(sqlite3.connect(path)) as catalog, catalog:
        return catalog.execute(statement).fetchall()


def shape(path=CATALOG):
    """Each table's columns, keys and indexes, in whatever order a migration added them."""
    parts = {
        "table_info(m.name)": 'p.name, p.type, p."notnull", p.pk',
        "foreign_key_list(m.name)": 'p."from", p."table", p."to", p.on_delete',
        "index_list(m.name)": 'p.name, p."unique"',
    }
    query = "SELECT m.name, m.sql LIKE '%AUTOINCREMENT%', {} FROM sqlite_master m, pragma_{} p"
    return {row for pragma, columns in parts.items() for row in sql(query.format(columns, pragma), path)}


def state():
    return sql("SELECT version FROM format")[0][0], [row for row in shape() if row[0] == "notes"] != []


@pytest.mark.parametrize("version", range(1, CURRENT + 1))
def test_a_stored_catalog_of_each_format_ends_with_todays_tables(version):
    restore(version)
    assert Database(CATALOG).exists()
    with Database(fresh := Path("fresh/catalog.sqlite")).writing():
        assert shape() == shape(fresh), (
            "The tables changed. Raise FORMAT_VERSION, add a step to index/storage/tables.py, "
            "and run tests/fixtures/make_catalog.py."
        )


@pytest.mark.parametrize("version", range(1, CURRENT + 1))
def test_a_stored_catalog_of_each_format_answers_and_takes_more(version):
    restore(version)
    index = Index()
    for kind in (DenseRetriever, KeywordRetriever):

        def best(question, kind=kind, **options):
            return kind(index=index, **options).invoke(question)[0]

        assert best("When does the harbour open?").metadata["header_path"] == "Harbour > Hours"
        assert best("When are lifeboats repainted?").metadata["page"] == 2
        assert "120 a day" in best("meal limit").page_content
        assert "80 a day" in best("meal limit", as_of="2023-03-01").page_content
        assert "9,000" in best("pilot's salary", groups=["hr"]).page_content
    assert doc_ids(index) == ["harbour.md", "meals", "yard.pdf", "yard.pdf"]
    assert index.ingest(Document("The canteen serves lunch at noon.", id="canteen")).embedded == 1
    assert "canteen" in doc_ids(index)


@pytest.fixture
def next_format(monkeypatch):
    """A made-up step, with `midway` called between its two statements."""

    def install(midway):
        def step(connection):
            connection.exec_driver_sql("CREATE TABLE notes (text TEXT)")
            midway(connection)
            connection.exec_driver_sql("INSERT INTO notes VALUES ('migrated')")

        monkeypatch.setitem(tables.MIGRATIONS, CURRENT + 1, step)
        monkeypatch.setattr(tables, "FORMAT_VERSION", CURRENT + 1)

    restore()
    return install


def test_readers_migrate_an_older_catalog_once_under_the_writers_lock(next_format):
    def midway(_):
        with pytest.raises(Timeout):
            FileLock(".lastro/writer.lock").acquire(timeout=0)

    next_format(midway)
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda _: Index().status()["documents"], range(4))) == {5}
    assert (state(), sql("SELECT * FROM notes")) == ((CURRENT + 1, True), [("migrated",)])


def test_a_step_that_fails_changes_nothing_and_those_before_it_stay(next_format, monkeypatch):
    next_format(lambda connection: connection.exec_driver_sql("DELETE FROM missing"))
    with pytest.raises(StoreError, match=f"still whole, in format {CURRENT}"):
        Index().status()
    assert state() == (CURRENT, False)

    next_format(lambda _: None)
    monkeypatch.setitem(tables.MIGRATIONS, CURRENT + 2, lambda c: c.exec_driver_sql("DELETE FROM missing"))
    monkeypatch.setattr(tables, "FORMAT_VERSION", CURRENT + 2)
    with pytest.raises(StoreError, match=f"still whole, in format {CURRENT + 1}"):
        Index().status()
    assert state() == (CURRENT + 1, True)


KILLED = """
import os
from lastro.index import Index
from lastro.index.storage import tables

def step(connection):
    connection.exec_driver_sql("CREATE TABLE notes (text TEXT)")
    connection.exec_driver_sql("DELETE FROM documents")
    os.kill(os.getpid(), 9)

tables.FORMAT_VERSION += 1
tables.MIGRATIONS[tables.FORMAT_VERSION] = step
Index().status()
"""


def test_a_step_that_is_killed_is_run_again(next_format):
    assert subprocess.run([sys.executable, "-c", KILLED]).returncode == -signal.SIGKILL
    assert state() == (CURRENT, False)
    next_format(lambda _: None)
    assert (Index().status()["documents"], state()) == (5, (CURRENT + 1, True))


def test_a_newer_format_is_refused_and_not_a_byte_changes():
    restore()
    running = Index(embeddings=WordEmbeddings())
    running.status()
    sql("UPDATE format SET version = 99")
    before = CATALOG.read_bytes()
    for index in (running, Index()):
        for action in (index.view, index.status, index.reindex, lambda i=index: i.ingest(Document("New."))):
            with pytest.raises(StoreError, match=r"format 99.*Upgrade Lastro"):
                action()
    assert (CATALOG.read_bytes(), list(CATALOG.parent.iterdir())) == (before, [CATALOG])
