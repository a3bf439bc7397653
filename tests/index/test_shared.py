"""The index on a real PostgreSQL and a real Chroma server."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from langchain_core.documents import Document

from lastro.core import Settings, SettingsError, StoreError
from lastro.core.trace import Trace, tracing
from lastro.index import Index
from lastro.index.chunking.long_tables import FIRST_CHUNKS
from lastro.index.engines import chroma_server, keywords
from lastro.index.engines.keywords import KeywordIndex
from lastro.index.engines.vectors import VectorSearch
from lastro.index.readers import formats
from lastro.index.storage.catalog_writer import CatalogWriter
from lastro.index.syncing import files, read_ahead
from lastro.retrievers import ColbertRetriever, DenseRetriever, HybridRetriever, KeywordRetriever
from lastro.tools import SQLTool
from support.chroma import Chroma, stopped
from support.embeddings import WordEmbeddings, doc_ids, stand_in_for_colbert
from support.pictures import chart, colours_in, stand_in_for_page_encoder
from support.plain_pdf import pdf
from support.postgres import Postgres

TERMINATE_WRITER = "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'"


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def chroma():
    with Chroma() as server:
        yield server


@pytest.fixture
def urls(postgres, chroma):
    return {"catalog_url": postgres.create_database(), "chroma_url": chroma.url}


@pytest.fixture
def replica(urls, monkeypatch):
    monkeypatch.setattr(chroma_server, "PATIENCE", 60)

    def open_index(name, **settings):
        with monkeypatch.context() as patch:
            patch.setattr(socket, "gethostname", lambda: name)
            return Index(Settings(home=Path("homes", name), **urls | settings), embeddings=WordEmbeddings())

    return open_index


def note(name, **metadata):
    return Document(f"A note about {name}.", id=name, metadata=metadata)


def search(index, question):
    with tracing(Trace()) as trace:
        found = HybridRetriever(index=index).invoke(question)
    return found[0].metadata["doc_id"], " ".join(trace.warnings)


def test_a_replica_derives_its_colbert_index_and_encodes_no_passage(replica, monkeypatch):
    encoded = stand_in_for_colbert(monkeypatch)
    writer, reader = replica("one", colbert_index=True), replica("two")
    writer.ingest([note("cranes"), note("tides", access=["hr"])])
    assert [each.metadata["doc_id"] for each in ColbertRetriever(index=reader).invoke("tides.")] == ["cranes"]
    writer.ingest([note("ropes")])
    assert ColbertRetriever(index=reader).invoke("ropes.")[0].metadata["doc_id"] == "ropes"
    assert len(encoded) == 3 and Path("homes/two/faiss").is_dir()


def test_rankings_are_the_embedded_ones_with_either_server_or_both(replica):
    words = "harbour crane pilot cargo tide anchor ferry diesel customs dock rope".split()  # noqa: SIM905
    documents = [
        Document(
            " ".join(words[(number * step) % 11] for step in range(1, 4 + number % 7)) + f" n{number}",
            id=f"d{number}",
            metadata={"year": 2000 + number, "code": 2**70 + number, "port": ["Sé", "se"][number % 2]}
            | ({"access": ["hr"]} if number % 5 == 0 else {}),
        )
        for number in range(30)
    ]
    documents += [
        Document(f"crane limit {year}", id="limit", metadata={"version": year, "valid_from": f"{year}-01-01"})
        for year in (2020, 2024)
    ]
    documents.append(Document("dock \0 \ud800 tide", id="".join(map(chr, range(0x4E00, 0x5E00)))))
    options = [
        {},
        {"groups": ["hr"]},
        {"as_of": "2021-06-01"},
        {"filters": {"year": {"$gte": 2010}, "port": "Sé"}},
        {"filters": {"code": {"$gt": 2**70 + 20}}},
        {"filters": {"year": list(range(2020, 2500))}},
    ]

    def rankings(index):
        return [
            [  # Chroma and the exact search round their sums differently
                (found.page_content, found.metadata | {"score": pytest.approx(found.metadata["score"], 1e-5)})
                for found in kind(index=index, k=8, **given).invoke("crane dock")
            ]
            for kind in (DenseRetriever, KeywordRetriever, HybridRetriever)
            for given in options
        ]

    (embedded := replica("a", catalog_url=None, chroma_url=None)).ingest(documents)
    assert all(expected := rankings(embedded))
    (chroma_only := replica("b", catalog_url=None)).ingest(documents)
    replica("c").ingest(documents)
    for index in (chroma_only, replica("d"), replica("e", chroma_url=None)):
        assert rankings(index) == expected
    assert {path.name for path in Path("homes/d").iterdir() if path.suffix in ("", ".sqlite")} == {
        ".gitignore",
        "tantivy",
    }


def test_a_replica_finds_and_gives_a_picture_whose_file_it_lacks(replica, monkeypatch):
    stand_in_for_page_encoder(monkeypatch)
    Path("chart.png").write_bytes(chart("red"))
    replica("one", page_encoder="colours", ocr_languages="none").ingest("chart.png")
    Path("chart.png").unlink()
    [page] = (view := replica("two").view()).best_pages("red", 5)
    assert colours_in(view.picture_of(page)) == ["red"]


def test_an_upgraded_catalog_keeps_the_files_that_another_machine_skipped(postgres, urls, replica):
    replica("a").ingest(note("a"))
    postgres.execute(
        urls["catalog_url"],
        "DROP TABLE lastro.skipped, lastro.document_pictures, lastro.unembedded, lastro.refused; "
        "ALTER TABLE lastro.documents ADD COLUMN dated BOOLEAN; UPDATE lastro.documents SET dated = FALSE; "
        "ALTER TABLE lastro.documents ALTER dated SET NOT NULL; "
        "CREATE INDEX ix_documents_dated ON lastro.documents (dated); "
        "ALTER TABLE lastro.changes DROP COLUMN part; UPDATE lastro.format SET version = 3",
    )
    Path("broken.json").write_text("{")
    replica("a").ingest("broken.json")
    Path("broken.json").unlink()
    replica("b").ingest(note("b"))
    assert [each.name for each in replica("b").skipped([], with_uncertain=False)] == ["broken.json"]
    replica("a").ingest(note("a"))
    assert replica("b").skipped([], with_uncertain=True) == []


def test_the_tables_are_apart_from_a_users_own_and_ids_have_64_bits(postgres, replica):
    url = postgres.create_database("CREATE TABLE documents (x int); CREATE TABLE format (x int)")
    index = replica("a", catalog_url=url.replace("postgresql:", "postgres:"))
    assert index.status()["documents"] == 0 and index.ingest(note("a"), dry_run=True).added == 1
    index.ingest(note("a"))
    for table in ("documents", "parents", "chunks", "changes"):
        postgres.execute(url, f"SELECT setval('lastro.{table}_id_seq', {2**40})")
    index.ingest([note("b"), note("c")])
    index.remove("c")
    assert doc_ids(index) == ["a", "b"] and postgres.execute(url, "SELECT * FROM documents") == []


def test_a_replica_follows_changes_and_old_layouts_go_from_its_home_and_from_chroma(replica, chroma):
    (neighbour := replica("other", catalog_url=None)).ingest(note("theirs"))
    others, first, second = chroma.collections(), replica("a"), replica("b")
    first.ingest([note("a"), note("b")])
    assert doc_ids(second) == ["a", "b"]
    [old] = chroma.collections() - others
    replica("a", chunk_size=300).reindex()
    assert doc_ids(second) == ["a", "b"] and len(list(Path("homes/b/tantivy").iterdir())) == 2
    first.ingest([note("a", access=["hr"]), note("c")])
    assert doc_ids(second) == ["b", "c"] and len(list(Path("homes/b/tantivy").iterdir())) == 1
    assert chroma.collections() > others and len(chroma.collections() - others - {old}) == 1
    assert old not in chroma.collections() and doc_ids(neighbour) == ["theirs"]


def test_a_new_replica_answers_within_access_and_filters_while_it_builds_its_keywords(replica, monkeypatch):
    replica("a").ingest([note("cranes", area="port"), note("tides", access=["hr"]), note("ropes")])
    fresh, begun, may_end, apply = replica("b"), threading.Event(), threading.Event(), KeywordIndex._apply
    monkeypatch.setattr(keywords, "PATIENCE", 0)
    monkeypatch.setattr(KeywordIndex, "_apply", lambda *given: (begun.set(), may_end.wait(60), apply(*given)))

    def found(**limits):
        return {each.metadata["doc_id"] for each in HybridRetriever(index=fresh, **limits).invoke("tides")}

    with ThreadPoolExecutor() as background:
        building = background.submit(fresh.view().prepare)
        assert begun.wait(60)
        meanwhile = search(fresh, "cranes"), found(), found(groups=["hr"]), found(filters={"area": "port"})
        may_end.set()
        building.result()
    assert meanwhile[0][0] == "cranes" and "still building its keyword index" in meanwhile[0][1]
    assert meanwhile[1:] == ({"cranes", "ropes"}, {"cranes", "ropes", "tides"}, {"cranes"})
    assert search(fresh, "cranes") == ("cranes", "")


def test_replicas_of_two_versions_answer_side_by_side_until_the_old_one_is_gone(replica, chroma, monkeypatch):
    others, old, new = chroma.collections(), replica("old"), replica("new")

    def as_old(action):
        with monkeypatch.context() as patch:
            patch.setattr(VectorSearch, "version", VectorSearch.version - 1)
            return action()

    as_old(lambda: old.ingest(note("a")))
    [first] = chroma.collections() - others
    monkeypatch.setattr(chroma_server, "ABANDONED_SECONDS", 0)
    for names in (["a", "b"], ["a", "b", "c"]):
        new.ingest(note(names[-1]))
        assert first in chroma.collections() and len(chroma.collections() - others) == 2
        assert doc_ids(new) == as_old(lambda: doc_ids(old)) == names
    new.ingest(note("d"))
    new.ingest(note("e"))
    assert first not in chroma.collections() and doc_ids(new) == list("abcde")


def test_rules_and_folders_of_another_host_are_kept(replica, write):
    write("srv/docs/pay.md", "Salaries.")
    write("srv/docs/hours.md", "Hours.")
    replica("a", metadata={"**/pay.md": {"access": "hr"}}).ingest("srv/docs")
    Path("srv/docs").rename("srv/copy")  # as the second host sees it
    report = replica("b").ingest("srv")
    assert (report.added, report.dropped, report.restricted) == (2, 0, 2)
    assert not any("missing" in warning for warning in report.warnings)
    Path("srv/docs").mkdir()
    assert replica("b").ingest("srv").dropped == 0
    write("srv/docs/hours.md", "Hours.")  # now it has the folder too, and a file is gone
    assert replica("b").ingest("srv/docs").dropped == 1


def test_drops_that_an_earlier_run_left_are_reported(index, write):
    path = write("docs/a.md", "Text.")
    index.ingest(["docs", note("b")])
    with (database := index.view().store.catalog.database).writing():
        CatalogWriter(database).begin([], [str(path.resolve())], [])
    for dry_run in (True, False):
        report = index.ingest(note("b"), dry_run=dry_run)
        assert (report.dropped, [change.doc_id for change in report.changes]) == (1, ["a.md"])


def test_two_first_ingestions_at_once_take_turns(replica):
    indexes = {name: replica(name) for name in "ab"}
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda name: indexes[name].ingest([note(name), note("both")]), indexes))
    assert sorted(report.added for report in reports) == [1, 2]
    assert doc_ids(replica("c")) == ["a", "b", "both"]


def test_files_are_read_before_the_lock_and_planned_as_they_are_under_it(replica, write, monkeypatch):
    secret = " ".join(f"Pilot {number} earns {number * 731} a month." for number in range(40))
    pages = {"copy": secret, "edited": "Old.", "gone": "Gone.", "limited": "Pay.", "plain": "Plain."}
    for name, text in pages.items():
        write(f"a/{name}.html", f"<p>{text}</p>")
    write("a/broken.json", "{"), write("a/words.pdf", pdf("Cranes lift."))
    write("b/secret.html", f"<p>{secret}</p>"), write("b/secret.html.meta.yaml", "access: hr")
    one, other, read, read_file = replica("one"), replica("other"), [], formats.read_file

    def ahead(path, settings):
        yield from read_file(path, settings)
        if path.name == "words.pdf":  # The last one. The other machine would wait for ever on a held lock.
            ThreadPoolExecutor().submit(other.ingest, "b").result(120)
            write("a/edited.html", "<p>Newer.</p>"), write("a/limited.html.meta.yaml", "access: hr")
            Path("a/gone.html").unlink()

    monkeypatch.setattr(read_ahead, "read_file", ahead)
    monkeypatch.setattr(
        files, "read_file", lambda path, *rest: read.append(path.name) or read_file(path, *rest)
    )
    report = one.ingest("a")
    assert read == ["edited.html"]
    assert sorted(Path(path).name for path in report.skipped) == ["broken.json", "copy.html"]
    assert doc_ids(other) == ["edited.html", "plain.html", "words.pdf"]
    assert doc_ids(other, groups=["hr"]).count("limited.html") == 1
    assert search(other, "newer")[0] == "edited.html"

    monkeypatch.setattr(read_ahead, "read_file", lambda path, *_: read.append(path.name) or ())
    Path("a/broken.json").unlink(), Path("a/copy.html").unlink()
    assert (one.ingest("a").unchanged, read) == (4, ["edited.html"])


MACHINE = """
import sys, time
from pathlib import Path
from langchain_core.documents import Document
from lastro.core import Settings
from lastro.index import Index
from lastro.index.building import filler
from support.embeddings import WordEmbeddings

name, catalog_url, chroma_url = sys.argv[1:]

class Meeting(WordEmbeddings):
    def embed_documents(self, texts):
        Path(f"{name}.embedding").touch()
        while len(list(Path().glob("*.embedding"))) < 2:  # for ever, unless both can embed at once
            time.sleep(0.01)
        return super().embed_documents(texts)

filler.EMBEDDED_AT_ONCE = 10
index = Index(Settings(home=name, catalog_url=catalog_url, chroma_url=chroma_url), embeddings=Meeting())
report = index.ingest(Document(f"Note {name}{number}.", id=f"{name}{number}") for number in range(50))
print(report.embedded)
"""


def test_two_machines_embed_at_once_and_repeat_nothing(replica, urls):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    machines = [
        subprocess.Popen(
            [sys.executable, "-c", MACHINE, name, *urls.values()], stdout=subprocess.PIPE, env=environment
        )
        for name in "ab"
    ]
    try:
        counts = [int(machine.communicate(timeout=240)[0]) for machine in machines]
    finally:
        for machine in machines:
            machine.kill()
    assert (sum(counts), all(counts), len(doc_ids(replica("c")))) == (100, True, 100)


HOLDER = """
import sys, time
from lastro.index.storage.postgres import Postgres

with Postgres(sys.argv[1]).locked("writer", print):
    print(flush=True)
    time.sleep(120)
"""


def test_the_lock_dies_with_its_holder(replica, urls):
    database = replica("a")._store.catalog.database
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, urls["catalog_url"]], stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with database.locked("writer", on_wait=holder.kill):
            assert holder.wait(10) == -9


def test_a_writer_that_loses_its_connection_writes_no_more(replica, postgres):
    (index := replica("a")).ingest(note("a"))
    with (database := index.view().store.catalog.database).writing():
        postgres.execute(postgres.url(), TERMINATE_WRITER)
        for _ in range(2):
            with pytest.raises(StoreError, match="lock with it"):
                CatalogWriter(database).sweep([])
    assert index.ingest(note("b")).added == 1 and doc_ids(index) == ["a", "b"]


def test_a_restored_catalog_is_followed_even_at_the_same_generation(replica, postgres, urls):
    (index := replica("a")).ingest(note("a"))
    name, admin = urls["catalog_url"].rpartition("/")[2], postgres.url()
    postgres.execute(
        admin, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    postgres.execute(admin, f"CREATE DATABASE backup TEMPLATE {name}")
    index.ingest(note("lost", kind="old"))
    assert doc_ids(idle := replica("b"), {"kind": "old"}) == ["lost"]
    postgres.execute(admin, f"DROP DATABASE {name} WITH (FORCE)")
    postgres.execute(admin, f"ALTER DATABASE backup RENAME TO {name}")
    replica("c", chroma_url=None).ingest(note("new", kind="new"))
    assert (doc_ids(idle, {"kind": "old"}), doc_ids(idle, {"kind": "new"})) == ([], ["new"])


def test_chroma_down_restored_and_wiped(replica, chroma):
    (index := replica("a")).ingest([note("cranes"), note("pay")])
    with stopped(chroma):
        shutil.copytree(chroma.data, "backup")
        report = index.ingest(note("ferries"))
        assert len(report.warnings) == 1 and "catalog has every change" in report.warnings[0]
        best, warning = search(index, "ferries")
        assert best == "ferries" and "Chroma" in warning and "Only keywords" in warning
        with pytest.raises(StoreError, match="LASTRO_CHROMA_URL"):
            search(replica("b", fallbacks=False), "ferries")
        index.ingest(note("pay", access=["hr"]))
        assert search(index, "ferries") == (
            "ferries",
            "",
        )  # so few pass that their vectors come from the catalog
    for restore in (lambda: shutil.copytree("backup", chroma.data), lambda: None):
        assert doc_ids(index) == ["cranes", "ferries"]
        with stopped(chroma):
            shutil.rmtree(chroma.data)
            restore()
    assert doc_ids(index) == ["cranes", "ferries"] and search(index, "ferries") == ("ferries", "")


def test_a_hung_chroma_or_a_held_lock_does_not_hang_a_search(replica, chroma, monkeypatch):
    replica("a").ingest(note("cranes"))
    monkeypatch.setattr(chroma_server, "READ_SECONDS", 0.2)
    with chroma.frozen():
        assert "does not answer in time" in search(replica("b"), "cranes")[1]
    monkeypatch.setattr(chroma_server, "READ_SECONDS", 30)
    monkeypatch.setattr(chroma_server, "PATIENCE", 0.1)
    lock = f"chroma-server-{chroma_server.SharedVectors.version}"
    with (index := replica("b")).view().store.catalog.database.locked(lock):
        assert search(index, "cranes") == ("cranes", "")
        replica("c", chroma_url=None).ingest(note("ferries"))
        assert "being filled" in search(index, "ferries")[1]
    index.ingest([])
    assert search(index, "ferries") == ("ferries", "")


def test_a_database_named_in_chromas_url_is_made_and_used(replica, chroma):
    before = chroma.collections()
    (index := replica("a", chroma_url=f"{chroma.url}/?database=team")).ingest(note("a"))
    assert doc_ids(index) == ["a"] and chroma.collections() == before


@pytest.mark.parametrize(
    ("secret", "header"), [("t%2Fken", "Bearer t/ken"), ("me:p%40ss", "Basic bWU6cEBzcw==")]
)
def test_chromas_credentials_are_sent_and_never_shown(replica, secret, header):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.end_headers()
            self.wfile.write(f"Refused {self.headers['Authorization']}".encode())
            seen.add(self.headers["Authorization"])

    seen = set()
    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        report = replica("a", chroma_url=f"http://{secret}@127.0.0.1:{proxy.server_port}").ingest(note("a"))
        proxy.shutdown()
    assert seen == {header} and f"Refused {header.split()[0]} ***" in report.warnings[0]


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("catalog_url", "mysql://me:hunter2@127.0.0.1/x"),
        ("catalog_url", "postgresql://me:a@hunter2@127.0.0.1/x"),
        ("catalog_url", "postgresql://me:hunter2/x"),
        ("catalog_url", "postgresql://me:hunter2@127.0.0.1/x?port=none"),
        ("chroma_url", "127.0.0.1:8000"),
        ("chroma_url", "http://me:hunter2/x@127.0.0.1"),
        ("chroma_url", "http://hunter2#x@127.0.0.1"),
        ("chroma_url", "http://127.0.0.1?token=hunter2"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(name, url):
    with pytest.raises(SettingsError, match=f"LASTRO_{name.upper()}") as refusal:
        Index(Settings(**{name: url}))
    assert "hunter2" not in str(refusal.value)


def test_a_wrong_password_is_not_repeated(postgres):
    with pytest.raises(StoreError, match="password authentication failed") as refusal:
        Index(Settings(catalog_url=postgres.url().replace(postgres.password, "hunter2"))).status()
    assert "hunter2" not in str(refusal.value)


def test_the_sql_tool_cannot_read_a_catalog_in_the_same_database(replica, urls):
    replica("one").ingest(note("pay", access="hr"))
    tool = SQLTool(settings=Settings(sql_url=urls["catalog_url"]))
    assert (
        "refused" in tool.invoke("SELECT text FROM lastro.documents") and "documents" not in tool.describe()
    )


def test_rows_with_no_vector_are_found_through_the_servers(replica):
    rows = "".join(f"| ORD-{row} | {row * 3.17:.2f} |\n" for row in range(10_000, 17_000))
    report = replica("a").ingest([Document(f"| Order | Amount |\n| --- | --- |\n{rows}", id="orders")])
    other = replica("b")
    assert report.embedded == 1 + FIRST_CHUNKS < other.status()["chunks"]
    assert "ORD-16999" in HybridRetriever(index=other).invoke("ORD-16999")[0].page_content
