"""After a removal, no byte of the home holds the document."""

import zlib
from pathlib import Path

import pytest
import tantivy
from langchain_core.documents import Document

from lastro.core import InputError, Settings
from lastro.index import Index
from lastro.index import index as module
from lastro.index.engines.derived import Derived
from support.embeddings import doc_ids, searchable
from support.scripted import ScriptedModel

WORDS = ["qzvexk", "wyjubk", "xoqfik"]
TEXT = "# Qzvexk\n\n" + "The wyjubk plan is paid by Xoqfik.\n\n" * 300


def traces(vector=None):
    """The parts of the home that hold any of the words, or the vector."""
    found = set()
    for path in filter(Path.is_file, Path(".lastro").rglob("*")):
        data = path.read_bytes()
        is_found = any(word.encode() in data.lower() for word in WORDS) or (vector and vector in data)
        if path.name == "meta.json":  # tantivy packs its words, and counts deleted ones until they are gone
            searcher = tantivy.Index.open(str(path.parent)).searcher()
            is_found = any(searcher.doc_freq("terms", f"en:{word}") for word in WORDS)
        found |= {path.parts[1].partition("-")[0]} if is_found else set()
    return sorted(found)


@pytest.fixture
def stored(index, write):
    """Stored beside others, so that the indexes' files outlive it."""
    write("docs/plan.md", f"---\naccess: board\n---\n{TEXT}")
    write("docs/lunch.md", "Lunch is at noon.")
    index.ingest("docs")
    assert traces() == ["catalog.sqlite", "tantivy"]


def test_remove_erases_text_vectors_answers_and_old_layouts(stored, index, embeddings, write):
    settings = Settings(extract=True, fields={"client": "Who pays"}, chunk_size=300, summaries=True)
    model = ScriptedModel([{"client": "Xoqfik"}, *[lambda prompt: f"On {prompt[-1].text[-30:]}"] * 2])
    writing = Index(settings, embeddings=embeddings, llm=model)
    writing.ingest("docs/plan.md")
    writing.reindex()
    view = index.view(groups=["board"])
    chunk = int(searchable(index, {"doc_id": "plan.md"}, ["board"])[0]["id"])
    [vector, *_] = view.store.catalog.vectors_leading_to(view.embedders[0], [chunk])[1]
    write(".lastro/colbert.sqlite", TEXT)
    assert traces(vector.tobytes()) == ["catalog.sqlite", "chroma", "colbert.sqlite", "tantivy"]

    writing.remove("docs/plan.md")
    assert (traces(vector.tobytes()), doc_ids(index, groups=["board"])) == ([], ["lunch.md"])


def test_remove_keeps_no_hash_of_a_name_with_its_figure_and_still_knows_the_table(index, write):
    table = "name,post,pay\nZuleide,Analyst,18400\nRui,Driver,7100\nLia,Clerk,9250\n"
    write("docs/pay.csv", table)
    write("docs/pay.csv.meta.yaml", "access: hr")
    index.ingest("docs")
    index.remove("docs/pay.csv")
    figure = zlib.crc32(b"18400").to_bytes(4, "little")
    assert traces(figure + zlib.crc32(b"zuleide").to_bytes(4, "little")) == []
    report = index.ingest(write("open/copy.csv", table))
    assert (report.added, len(report.unreadable)) == (0, 1)


def test_chroma_leaves_no_stray_memory_in_its_files(index):
    index.ingest(Document(TEXT, id="plan"))
    files = [
        path for name in ("data_level0", "length") for path in Path().glob(f".lastro/chroma/*/*/{name}.bin")
    ]
    assert [any(path.read_bytes()) for path in files] == [False, False]


def test_removing_the_last_document_erases_it(index):
    index.ingest(Document(TEXT, id="plan"))
    index.remove("plan")
    assert traces() == []


@pytest.mark.parametrize("is_small", [True, False])
def test_a_sync_erases_at_once_in_a_small_index_and_else_the_next_removal_does(
    stored, index, monkeypatch, is_small
):
    monkeypatch.setattr(module, "CHEAP_CHARACTERS", 10**6 * is_small)
    Path("docs/plan.md").unlink()
    index.ingest(["docs", Document("Parking is free.", id="parking")])
    assert (traces() == []) == is_small
    index.remove("parking")
    assert traces() == []


def test_an_erasure_that_is_cut_short_is_finished_by_the_same_command(stored, index, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(Derived, "rebuild", None)
        index.remove("docs/plan.md")
    assert traces() and doc_ids(index, groups=["board"]) == ["lunch.md"]
    with pytest.raises(InputError, match="Nothing stored"):
        index.remove("docs/plan.md")
    assert traces() == []
