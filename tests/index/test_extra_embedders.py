import numpy as np
import pytest
from langchain_core.documents import Document

from lastro.core import Settings
from lastro.index import Index
from lastro.models import LocalEmbeddings
from lastro.models.encoders.defaults import ENGLISH_EMBEDDER
from support.embeddings import searchable

E5 = "intfloat/e5-small-v2"
DOCUMENTS = [
    Document("The harbour opens at seven.", id="harbour"),
    Document("Bread is baked daily.", id="bread"),
]


def nearest_by_embedder(index, question="When does the harbour open?"):
    view = index.view()
    hits = (view.nearest(each, view.embed(each, question), 5) for each in view.embedders)
    return [[found["doc_id"] for found in view.evidence(each)] for each in hits]


@pytest.mark.parametrize(("typed", "names"), [(" a/b, openai:c ,", ("a/b", "openai:c")), ("none", ())])
def test_a_variable_lists_them_with_commas(monkeypatch, typed, names):
    monkeypatch.setenv("LASTRO_EXTRA_EMBEDDERS", typed)
    assert Settings().extra_embedders == names


def test_each_has_its_own_vectors_and_follows_the_documents():
    settings = Settings(extra_embedders=[E5, "all-MiniLM-L6-v2"])
    report = Index(settings).ingest(DOCUMENTS)
    assert (report.embedded, report.warnings) == (4, [])

    index = Index()
    view = index.view()
    assert [embedder.name for embedder in view.embedders] == [ENGLISH_EMBEDDER, E5]
    assert nearest_by_embedder(index) == [["harbour", "bread"]] * 2
    found = searchable(index)[0]
    for embedder in view.embedders:
        stored = view.store.catalog.chunk_vectors(embedder, [int(found["id"]), 999])
        [expected] = LocalEmbeddings(embedder.name).embed_documents([found["passage"]])
        assert list(stored) == [int(found["id"])]
        assert np.allclose(stored[int(found["id"])], expected, atol=1e-5)

    index.remove("harbour")
    assert nearest_by_embedder(index) == [["bread"]] * 2


def test_an_object_stands_for_the_first_and_a_reindex_adds_and_drops_the_rest(index, embeddings):
    index.ingest(DOCUMENTS)
    both = Index(Settings(extra_embedders=[E5]), embeddings=embeddings)
    assert f"extra_embedders none, not {E5}" in both.status()["warnings"][0]
    assert both.reindex().embedded == 2

    assert index.status()["extra_embedders"] == [E5]
    assert [len(embedder.probe) for embedder in index.view().embedders] == [32, 384]
    assert nearest_by_embedder(index) == [["harbour", "bread"]] * 2

    assert Index(Settings(extra_embedders=[]), embeddings=embeddings).reindex().embedded == 0
    assert index.status()["extra_embedders"] == []
