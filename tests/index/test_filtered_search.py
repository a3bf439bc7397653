"""Each way to search under a filter gives the ranking that comparing every vector would."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from langchain_core.documents import Document

from lastro.core import Settings
from lastro.index import Index
from lastro.index.engines import filtered_search, keywords
from lastro.index.engines.filtered_search import FilteredSearch
from lastro.index.engines.sketches import Sketches
from lastro.index.engines.vectors import VectorSearch
from lastro.index.filters import Without, all_of, any_of, parse_filters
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
    settings = Settings(home=tmp_path_factory.mktemp("home"), exact_search_chunks=0)
    index = Index(settings, embeddings=EMBEDDINGS)
    index.ingest(DOCUMENTS)
    return index


@pytest.fixture
def ways(monkeypatch):
    taken, search, read = [], VectorSearch.search, FilteredSearch._among
    shortlist = Sketches.shortlist
    monkeypatch.setattr(filtered_search, "SHORTLIST", 150)
    monkeypatch.setattr(VectorSearch, "search", lambda *given: taken.append("wider") or search(*given))
    monkeypatch.setattr(Sketches, "shortlist", lambda *given: taken.append("sketches") or shortlist(*given))
    monkeypatch.setattr(FilteredSearch, "_among", lambda *given: taken.append("catalog") or read(*given))
    return taken


def score_of(document):
    one, other = (np.array(EMBEDDINGS.embed_query(text)) for text in (QUESTION, document.page_content))
    return (1 + one @ other / np.linalg.norm(one) / np.linalg.norm(other)) / 2


@pytest.mark.parametrize(
    ("field", "values", "expected"),
    [
        ("lot", [7], ["catalog"]),
        ("is_even", [True], ["wider"]),
        ("subject", ["kitchen"], ["wider", "sketches", "catalog"]),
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


@pytest.mark.parametrize(("limit", "expected"), [(len(DOCUMENTS), []), (len(DOCUMENTS) - 1, ["wider"])])
@pytest.mark.parametrize("filters", [{}, {"is_even": True}])
def test_an_index_is_searched_in_memory_up_to_the_limit(index, ways, filters, limit, expected):
    settings = index.settings.model_copy(update={"exact_search_chunks": limit})
    view = Index(settings, embeddings=EMBEDDINGS).view(filters)
    passing = [each for each in DOCUMENTS if filters.items() <= each.metadata.items()]

    hits = view.nearest(view.embedders[0], view.embed(view.embedders[0], QUESTION), 10)

    assert ways == expected
    assert [hit.score for hit in hits] == pytest.approx(sorted(map(score_of, passing))[:-11:-1], abs=1e-5)


def test_the_vectors_in_memory_follow_every_change_and_copies_tie():
    writer, reader = Index(embeddings=EMBEDDINGS), Index(embeddings=EMBEDDINGS)

    def found():
        view = reader.view()
        hits = view.nearest(view.embedders[0], view.embed(view.embedders[0], QUESTION), 100)
        assert len({hit.score for hit in hits}) == 1
        return len(hits), sorted(each["doc_id"] for each in view.evidence(hits))

    def copy(source, target):
        with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
            one.backup(other)

    writer.ingest(Document("The harbour.", id=name) for name in "abcde")
    assert found() == (5, list("abcde"))
    copy(".lastro/catalog.sqlite", "backup")
    writer.ingest(Document("The harbour!", id="f"), embed=False)
    assert found() == (5, list("abcde"))
    writer.embed()
    writer.remove("a")
    assert found() == (5, list("bcdef"))
    copy("backup", ".lastro/catalog.sqlite")
    writer.ingest(Document("The harbour.", id=name) for name in "ghi")
    assert found() == (8, list("abcdeghi"))
    Index(Settings(chunk_size=300), embeddings=EMBEDDINGS).reindex()
    assert found() == (8, list("abcdeghi"))


def test_an_index_that_outgrows_the_limit_lets_go_of_its_vectors_until_it_shrinks():
    index = Index(Settings(exact_search_chunks=1), embeddings=EMBEDDINGS)

    def found_and_held():
        view = index.view()
        hits = view.nearest(view.embedders[0], view.embed(view.embedders[0], QUESTION), 10)
        return [each["doc_id"] for each in view.evidence(hits)], bool(view.store.exact._rows)

    index.ingest(Document("A cellar.", id="a"))
    assert found_and_held() == (["a"], True)
    index.ingest(Document(QUESTION, id="b"))
    assert found_and_held() == (["b", "a"], False)
    index.remove("a")
    assert found_and_held() == (["b"], True)


def test_a_chunk_with_several_vectors_scores_as_the_nearest_whichever_way_it_is_found(ways):
    index = Index(Settings(chunk_size=3000, exact_search_chunks=0))
    text = "The ferry carries cars across the bay. " * 45 + "Sourdough bread needs a long, slow rise. " * 20
    index.ingest([Document(text, id="long"), *(Document(f"Note {number}.") for number in range(5))])
    whole, narrow = index.view(), index.view({"doc_id": "long"})
    vector = whole.embed(whole.embedders[0], "How is sourdough made?")

    [exact], [found] = (
        narrow.nearest(whole.embedders[0], vector, 1),
        whole.nearest(whole.embedders[0], vector, 1),
    )

    in_memory = Index().view().nearest(whole.embedders[0], vector, 10)

    assert ways == ["catalog", "wider"] and len(in_memory) == 6
    for hit in (exact, in_memory[0]):
        assert (hit.chunk, hit.score) == (found.chunk, pytest.approx(found.score, abs=1e-5))


@pytest.mark.parametrize("step", [2, 1], ids=["every other one", "all the best"])
def test_a_long_list_of_documents_is_left_out_as_a_short_one_is(index, monkeypatch, step):
    level, even = index.view().chunks, parse_filters({"is_even": True})
    numbers = index.view().document_ids()
    where = all_of(
        [Without(frozenset(numbers[: 290 * step : step][1:])), any_of([even, parse_filters({"lot": 7})])]
    )

    def found():
        best = list(level.search({"harbour": 1, "x3": 1}, where, 3))
        return best, level.matching(where), level.count_holding("x3", where), level.count_holding("w4", where)

    monkeypatch.setattr(keywords, "MANY", 60)
    quickly = found()
    monkeypatch.setattr(keywords, "MANY", 1000)
    assert quickly == found() and quickly[0]

    monkeypatch.setattr(keywords, "MANY", 60)
    few = all_of([where, parse_filters({"lot": [7, 8]})])
    assert level.count_matching(few) == len(level.matching(few)) > 0


def test_a_filter_that_is_run_as_branches_gives_what_its_sets_do(index, monkeypatch):
    level, numbers = index.view().chunks, index.view().document_ids()
    lots = parse_filters({"lot": [3, 10, 11], "subject": ["harbour", "cellar"]})
    where = all_of([lots, Without(frozenset(numbers[:5]))])

    def found():
        best = list(level.search({"harbour": 1, "x3": 1}, where, 5))
        return best, level.matching(where), level.count_holding("x3", where)

    in_branches = found()
    monkeypatch.setattr(keywords, "MOST_BRANCHES", 1)
    assert in_branches == found() and len(in_branches[1]) == 17


def test_access_is_skipped_only_while_every_entry_passes_it(tmp_path, monkeypatch):
    index = Index(Settings(home=tmp_path), embeddings=EMBEDDINGS)
    both = ["crew", "cooks"]  # counted under each group, so the tags' counts add up to every entry
    compiled, compile_filter = [], keywords.Keywords._compile

    def found():
        view = index.view(groups=both)
        hits = view.chunks.search({"harbour": 1}, view.scope, 10)
        return {each["doc_id"] for each in view.store.catalog.evidence(hits)}

    index.ingest([Document("harbour dues", id="ours", metadata={"access": both})])
    assert found() == {"ours"}
    monkeypatch.setattr(
        keywords.Keywords, "_compile", lambda *given: compiled.append(1) or compile_filter(*given)
    )
    assert found() == {"ours"} and not compiled

    index.ingest([Document("harbour wages", id="theirs", metadata={"access": ["board"]})])
    assert found() == {"ours"} and compiled
