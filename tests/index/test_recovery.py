import gc
import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langchain_core.documents import Document

from lastro.core import Settings, StoreError
from lastro.index import Index
from lastro.index.engines import seal, vectors
from lastro.index.engines.keywords import KeywordIndex
from lastro.index.storage.database import slices
from lastro.retrievers import DenseRetriever, KeywordRetriever
from support.embeddings import WordEmbeddings, count_vectors, doc_ids

pytestmark = pytest.mark.usefixtures("through_chroma")


def items(numbers):
    return [Document(f"Item w{number}.", id=str(number)) for number in numbers]


def best(index):
    retrievers = (DenseRetriever(index=index), KeywordRetriever(index=index))
    return [retriever.invoke("item w7")[0].metadata["doc_id"] for retriever in retrievers]


@pytest.fixture(scope="module")
def sound_home(tmp_path_factory):
    """Large enough for Chroma to have moved vectors from its log into its files."""
    home = tmp_path_factory.mktemp("sound")
    Index(Settings(home=home), embeddings=WordEmbeddings()).ingest(items(range(1100)))
    gc.collect()
    return home


def delete(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def garble(path):
    """Keeps the size and the end, where tantivy looks."""
    data = path.read_bytes()
    path.write_bytes(random.Random(0).randbytes(len(data) // 2) + data[len(data) // 2 :])


def flip(path):
    """One byte in the middle."""
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("chroma/*/chroma.sqlite3", cut),
        ("chroma/*/*-*", delete),
        ("chroma/*/*/index_metadata.pickle", delete),
        ("chroma/*/*/data_level0.bin", garble),
        ("chroma/*/*/data_level0.bin", flip),
        ("chroma/*/*/header.bin", cut),
        ("chroma/*/seal.json", cut),
        ("tantivy/*/generation", garble),
        ("tantivy/*/*/meta.json", cut),
        ("tantivy/*/*/*.idx", delete),
        ("tantivy/*/*/*.term", garble),
        ("tantivy/*/*/*.fast", garble),
    ],
)
def test_a_damaged_index_is_rebuilt_once_with_a_warning(
    sound_home, index, embeddings, caplog, pattern, damage
):
    shutil.copytree(sound_home, ".lastro")
    for path in list(Path(".lastro").glob(pattern)):
        damage(path)
    assert best(index) == best(index) == ["7", "7"]
    assert ["rebuilt from the catalog" in message for message in caplog.messages] == [True]
    assert embeddings.embedded == 0


def test_large_files_are_read_only_when_their_times_change_or_a_process_died(sound_home, monkeypatch, caplog):
    def ask():
        gc.collect()
        read.clear()
        assert best(Index(embeddings=WordEmbeddings())) == ["7", "7"]
        return path.name in read

    read = []
    monkeypatch.setattr(seal, "TRUSTED_BYTES", 1000)
    monkeypatch.setattr(
        vectors, "checksum_of", lambda path, size: read.append(path.name) or seal.checksum_of(path, size)
    )
    shutil.copytree(sound_home, ".lastro", copy_function=shutil.copy)
    [path] = Path(".lastro").glob("chroma/*/*/data_level0.bin")
    assert (ask(), ask(), caplog.messages) == (True, False, [])

    before = path.stat()
    flip(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    os.truncate(".lastro/chroma.deaths", 1)  # as a process leaves it that crashes in a search
    assert ask() and "rebuilt from the catalog" in caplog.text


def test_an_index_that_keeps_killing_processes_is_rebuilt(index, caplog):
    index.ingest(items(range(10)))
    os.truncate(".lastro/chroma.deaths", 3)
    assert best(index) == best(index) == ["7", "7"]
    assert ["died while using it" in message for message in caplog.messages] == [True]


def test_reopening_a_sound_index_rebuilds_nothing(caplog):
    """Chroma saves its files at each 1,000 writes, and rewrites them on loading while they hold no vector."""
    for count in (10, 1100, 12):  # one document, so each ingestion deletes every vector before it
        text = "".join(f"## Part {number}\n\nItem w{number}.\n\n" for number in range(count))
        Index(embeddings=WordEmbeddings()).ingest(Document(text, id="7"))
        for _ in range(2):
            gc.collect()
            assert best(Index(embeddings=WordEmbeddings())) == ["7", "7"]
    assert not caplog.messages


def test_indexes_deleted_under_an_open_reader_are_rebuilt(index, embeddings):
    index.ingest(items(range(10)))
    shutil.rmtree(".lastro/chroma")
    shutil.rmtree(".lastro/tantivy")
    assert (best(index), embeddings.embedded) == (["7", "7"], 10)


def test_a_refused_query_rebuilds_nothing(index):
    index.ingest(items(range(10)))
    [mark] = Path(".lastro/chroma").glob("*/generation")
    before = mark.read_text()
    view = index.view()
    with pytest.raises(StoreError, match="refused this search"):
        view.nearest(view.embedders[0], view.embedders[0].probe[:5], 1)
    assert (best(index), mark.read_text()) == (["7", "7"], before)


def test_a_panic_is_a_store_error_and_an_interrupt_is_not(index, monkeypatch):
    panic = type("PanicException", (BaseException,), {})
    for number, (raised, seen) in enumerate([(panic, StoreError), (KeyboardInterrupt, KeyboardInterrupt)]):

        def fail(*arguments, raised=raised):
            raise raised

        with monkeypatch.context() as patch, pytest.raises(seen):
            patch.setattr(KeywordIndex, "_apply", fail)
            index.ingest(items([number]))
    assert (index.embed().embedded, doc_ids(index)) == (1, ["0"])


def test_a_catalog_restored_from_a_backup_overrules_the_indexes(index):
    def copy(source, target):
        with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
            one.backup(other)

    index.ingest(items([0]))
    copy(".lastro/catalog.sqlite", "backup")
    index.ingest(items([1, 2]))
    copy("backup", ".lastro/catalog.sqlite")
    index.ingest(items([7, 8, 9]))
    assert (doc_ids(index), best(index)) == (["0", "7", "8", "9"], ["7", "7"])


def test_a_damaged_catalog_or_an_unusable_home_is_explained(index, write):
    write(".lastro/catalog.sqlite", "This is no database. " * 100)
    with pytest.raises(StoreError, match="restore a backup"):
        index.status()
    in_file = Index(Settings(home=write("file", "")))
    for action in (in_file.view, in_file.status, in_file.reindex, lambda: in_file.ingest(items([0]))):
        with pytest.raises(StoreError, match=r"file is not a folder.*LASTRO_HOME"):
            action()


def test_a_long_write_saves_seldom_and_leaves_chroma_saved_and_as_it_was(index, monkeypatch, caplog):
    def saved():
        return [path.stat().st_size for path in Path(".lastro").glob("chroma/*/*/*.pickle")]

    def add_and_look(*arguments):
        add_rows(*arguments)
        sizes.append(saved())

    add_rows, sizes = vectors.add_rows, []
    monkeypatch.setattr(vectors, "add_rows", add_and_look)
    monkeypatch.setattr(vectors, "slices", lambda rows, size=1000: slices(rows, size))
    monkeypatch.setattr(vectors, "LONG_WRITE", 1000)
    index.ingest(Document("".join(f"## Part {n}\n\nItem w{n}.\n\n" for n in range(2100)), id="7"))
    assert sizes[0] == sizes[1] < saved()
    index._store.derived(index.view().snapshot.layout)[0]._forget()
    assert (best(index), count_vectors(index), caplog.messages) == (["7", "7"], 2100, [])
