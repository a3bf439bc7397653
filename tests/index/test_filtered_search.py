"""Each way to search under a filter gives the ranking that comparing every vector would."""

import numpy as np
import pytest
from langchain_core.documents import Document

from lastro.core import Settings
from lastro.index import Index
from lastro.index.engines.vectors import VectorSearch
from lastro.index.filters import EVERYTHING
from lastro.index.storage.catalog import Catalog
from support.embeddings import WordEmbeddings

EMBEDDINGS = WordEmbeddings()
DOCUMENTS = [
    Document(
        f"{subject} {subject} {subject} w{number} x{number % 7}",
        id=str(number),
        metadata={"subject": subject, "lot": number % 50, "is_even": number % 2 == 0},
    )
    for number, subject in enumerate(["harbour"] * 300 + ["kitchen"] * 300)
]
QUESTION = "harbour x3"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    index = Index(Settings(home=tmp_path_factory.mktemp("home")), embeddings=EMBEDDINGS)
    index.ingest(DOCUMENTS)
    return index


@pytest.fixture
def ways(monkeypatch):
    taken, search, read = [], VectorSearch.search, Catalog.vectors_leading_to

    def searching(self, generation, embedder, vector, where, count):
        taken.append("wider" if where == EVERYTHING else "chroma")
        return search(self, generation, embedder, vector, where, count)

    monkeypatch.setattr(VectorSearch, "search", searching)
    monkeypatch.setattr(Catalog, "vectors_leading_to", lambda *given: taken.append("catalog") or read(*given))
    return taken


def score_of(document):
    one, other = (np.array(EMBEDDINGS.embed_query(text)) for text in (QUESTION, document.page_content))
    return (1 + one @ other / np.linalg.norm(one) / np.linalg.norm(other)) / 2


@pytest.mark.parametrize(
    ("field", "values", "expected"),
    [
        ("lot", [7], ["catalog"]),
        ("is_even", [True], ["wider"]),
        ("subject", ["kitchen"], ["wider", "chroma"]),
        ("subject", ["kitchen", *map(str, range(500))], ["wider", "catalog"]),  # more than Chroma takes
        ("subject", ["cellar"], []),
    ],
)
def test_the_nearest_that_pass_are_found(index, ways, field, values, expected):
    view = index.view({field: {"$in": values}})
    passing = sorted(
        (each for each in DOCUMENTS if each.metadata[field] in values), key=score_of, reverse=True
    )

    hits = view.nearest(view.embedders[0], view.embed(view.embedders[0], QUESTION), 30, enough=10)

    assert ways == expected
    assert min(10, len(passing)) <= len(hits) <= 30
    assert [found["doc_id"] for found in view.evidence(hits)] == [each.id for each in passing[: len(hits)]]
    assert [hit.score for hit in hits] == pytest.approx(list(map(score_of, passing[: len(hits)])), abs=1e-5)


def test_a_chunk_with_several_vectors_scores_as_the_nearest_in_the_catalog_too(ways):
    index = Index(Settings(chunk_size=3000))
    text = "The ferry carries cars across the bay. " * 45 + "Sourdough bread needs a long, slow rise. " * 20
    index.ingest([Document(text, id="long"), *(Document(f"Note {number}.") for number in range(5))])
    whole, narrow = index.view(), index.view({"doc_id": "long"})
    vector = whole.embed(whole.embedders[0], "How is sourdough made?")

    [exact], [found] = (
        narrow.nearest(whole.embedders[0], vector, 1),
        whole.nearest(whole.embedders[0], vector, 1),
    )

    assert ways == ["catalog", "wider"]
    assert (exact.chunk, exact.score) == (found.chunk, pytest.approx(found.score, abs=1e-5))
