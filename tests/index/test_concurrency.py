import gc
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from langchain_core.documents import Document

from lastro.core import Settings
from lastro.core.trace import Trace, tracing
from lastro.graph import build_graph
from lastro.index import Index
from lastro.index.building import writer
from lastro.retrievers import HybridRetriever, pipeline
from lastro.retrievers.pipeline import FILLING
from support.embeddings import WordEmbeddings, count_vectors, doc_ids

PROGRAM = """
import os, signal
from langchain_core.documents import Document
from lastro.index import Index
from lastro.index.building import filler, writer
from lastro.index.storage.catalog_writer import CatalogWriter
from lastro.index.engines.vectors import VectorIndex
from support.embeddings import WordEmbeddings

def die_after(owner, name, calls):
    real, left = getattr(owner, name), [calls]
    def method(*arguments):
        real(*arguments)
        left[0] -= 1
        if not left[0]:
            os.kill(os.getpid(), signal.SIGKILL)
    setattr(owner, name, method)

index = Index(embeddings=WordEmbeddings())
"""


def start(code):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-c", PROGRAM + code], env=environment)


def items(prefix, count):
    return [Document(f"Item {prefix}{number}.", id=f"{prefix}{number}") for number in range(count)]


def ingesting(prefix, count):
    return f"index.ingest(Document(f'Item {prefix}{{n}}.', id=f'{prefix}{{n}}') for n in range({count}))"


def test_other_processes_write_while_a_graph_is_open(index, embeddings, caplog):
    graph = build_graph(Settings(exact_search_chunks=700), embeddings=embeddings)

    def best(question):
        return graph.invoke({"question": question, "search_only": True})["citations"][0]["doc_id"]

    index.ingest(items("a", 5))
    assert best("item a3") == "a3"
    # Together these pass the count at which Chroma moves its log into its files.
    assert [process.wait() for process in [start(ingesting(name, 600)) for name in "bc"]] == [0, 0]
    assert best("item b77") == "b77"
    assert start(ingesting("d", 5) + "; index.remove('a0')").wait() == 0
    index.ingest(items("e", 900))  # a write, with no question before it to reopen anything
    assert count_vectors(index) == 4 + 1200 + 5 + 900
    check = "from support.embeddings import count_vectors; assert count_vectors(index) == 2109"
    assert start(check).wait() == 0
    assert not caplog.messages


@pytest.mark.parametrize("exact", [0, 20_000], ids=["through Chroma", "in memory"])
def test_threads_ask_during_an_ingestion(index, monkeypatch, exact):
    monkeypatch.setattr(writer, "BATCH_CHARACTERS", 4000)
    index.ingest(Document("The harbour opens at seven.", id="harbour"))
    retriever = HybridRetriever(index=Index(Settings(exact_search_chunks=exact), embeddings=WordEmbeddings()))

    def ask():
        answers = []
        with tracing(Trace()) as trace:
            while not answers or not writing.done():
                answers.append(retriever.invoke("harbour opens")[0].metadata["doc_id"])
        return set(answers), set(trace.warnings) - {FILLING}

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(index.ingest, items("a", 200))
        for asking in [pool.submit(ask) for _ in range(3)]:
            assert asking.result() == ({"harbour"}, set())
    assert writing.result().warnings == []
    assert len(doc_ids(index)) == 201


@pytest.mark.parametrize("step", ["retrieve", "rerank"])
def test_a_question_is_answered_though_its_document_is_replaced_under_it(index, monkeypatch, step):
    index.ingest(Document("A parking space costs 45 dollars a month.", id="parking"))
    real, successors = (
        getattr(pipeline, step),
        [Document("A parking space costs 50 dollars a month.", id="parking")],
    )

    def overtaken(*given):
        update = real(*given)
        if successors:
            index.ingest(successors.pop())
        return update

    monkeypatch.setattr(pipeline, step, overtaken)
    out = build_graph(embeddings=WordEmbeddings()).invoke({"question": "How much does a parking space cost?"})
    assert "50 dollars" in out["answer"]


def test_two_indexes_in_one_process_write_at_once(index):
    other = Index(embeddings=WordEmbeddings())
    with ThreadPoolExecutor() as pool:
        list(pool.map(Index.ingest, [index, other] * 2, [items(name, 10) for name in "abcd"]))
    assert len(doc_ids(index)) == 40
    other.remove("a0")
    assert doc_ids(index) == doc_ids(other) and len(doc_ids(index)) == 39


def test_a_home_is_deleted_and_made_again(index):
    index.ingest(items("a", 2))
    for name, maker in (("b", Index(embeddings=WordEmbeddings())), ("c", index)):
        shutil.rmtree(".lastro")
        maker.ingest(items(name, 1))
        assert doc_ids(index) == [f"{name}0"]


def test_a_reader_keeps_its_lock_when_the_catalog_is_replaced(index):
    index.ingest(items("a", 1))
    index.view().store.catalog.database.compact()
    with closing(sqlite3.connect(".lastro/catalog.sqlite")) as connection:
        connection.execute("VACUUM INTO 'copy'")
    Path("copy").replace(".lastro/catalog.sqlite")
    index.ingest(items("b", 1))
    gc.collect()  # A connection to the old file that closed only now would take the new ones' locks with it.

    # Without SQLite's lock on this byte, the next process would empty the file while this one has it mapped.
    lock = "fcntl.lockf(open('.lastro/catalog.sqlite-shm', 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, 128)"
    other = subprocess.run([sys.executable, "-c", f"import fcntl; {lock}"], capture_output=True, check=False)
    assert b"BlockingIOError" in other.stderr
    assert doc_ids(index) == ["a0", "b0"]


def test_a_search_overtaken_by_a_reindex_ends_on_the_old_layout_until_the_next_write(index, caplog):
    index.ingest(items("a", 2))
    view = index.view()
    other = Index(embeddings=WordEmbeddings(seed=1))
    other.reindex()
    embedder = view.embedders[0]
    hits = [*view.chunks.matching(view.limit), *view.nearest(embedder, view.embed(embedder, "item a1"), 1)]
    assert [found["doc_id"] for found in view.evidence(hits)] == ["a0", "a1", "a1"]
    assert not caplog.messages

    index.remove("a0")
    assert view.evidence(hits) == []
    assert "Ask again" in caplog.text
    assert doc_ids(other) == ["a1"]


@pytest.mark.parametrize(
    ("point", "embedded"),
    [
        ("CatalogWriter, 'add_documents', 2", 30),
        ("CatalogWriter, 'add_vectors', 1", 22),
        ("VectorIndex, '_apply', 1", 0),
    ],
)
def test_a_killed_ingestion_leaves_a_store_that_answers_and_is_finished_later(index, write, point, embedded):
    index.ingest(items("a", 1))
    write(
        "docs/b.jsonl",
        "".join(f'{{"_id": "b{number}", "text": "Item b{number}."}}\n' for number in range(30)),
    )
    code = "writer.BATCH_CHARACTERS, filler.EMBEDDED_AT_ONCE = 2000, 10"
    code += f"; die_after({point}); index.ingest('docs')"
    assert start(code).wait() == -signal.SIGKILL
    assert HybridRetriever(index=index).invoke("item b7")[0].metadata["doc_id"] == "b7"
    assert index.ingest("docs").embedded == embedded
    assert len(doc_ids(index)) == 31
