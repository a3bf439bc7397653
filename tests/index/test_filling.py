"""Documents are stored first and embedded afterwards, outside the writer's lock."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from langchain_core.documents import Document
from sqlalchemy import select

from lastro.core import ModelError, Settings
from lastro.core.trace import Trace, tracing
from lastro.index import Index
from lastro.index.building import filler
from lastro.index.storage import tables
from lastro.retrievers import HybridRetriever
from lastro.retrievers.hybrid import hybrid_hits, index_query
from lastro.retrievers.pipeline import FILLING
from support.embeddings import WordEmbeddings, count_vectors, doc_ids
from support.openai_server import Fault, OpenAIServer
from support.pictures import report, stand_in_for_page_encoder


class Interrupted(WordEmbeddings):
    """Runs `meanwhile` in another thread during its first batch, which never ends if that has to wait."""

    def __init__(self, meanwhile, seed=0):
        super().__init__(seed=seed)
        self._meanwhile = [meanwhile]

    def embed_documents(self, texts):
        if self._meanwhile:
            ThreadPoolExecutor().submit(self._meanwhile.pop()).result(120)
        return super().embed_documents(texts)


def note(name, text=None, **metadata):
    return Document(text or f"A note about {name}.", id=name, metadata=metadata)


def search(index, question, **options):
    with tracing(Trace()) as trace:
        found = HybridRetriever(index=index, **options).invoke(question)
    return [each.metadata["doc_id"] for each in found], trace.warnings


def stored_vectors(index):
    return len(index.view().store.catalog.database.rows(select(tables.vectors)))


def test_keywords_find_what_has_no_vector_yet_and_the_answer_says_so(index, embeddings):
    index.ingest([note("old", "Cranes lift.", port="a"), *(note(f"n{n}", port="a") for n in range(20))])
    index.ingest([note("new", "Cranes lift cargo.", port="b")], embed=False)
    assert (index.status()["unembedded"], "1 of the documents" in index.status()["warnings"][0]) == (1, True)
    found, warnings = search(index, "cranes lift cargo")
    assert (found[:2], warnings) == (["new", "old"], [FILLING])
    assert search(index, "cranes", filters={"port": "b"})[0] == ["new"]
    assert search(index, "cranes", filters={"port": "a"})[0][0] == "old"
    assert (embeddings.embedded, count_vectors(index)) == (21, 21)

    assert (index.embed().embedded, count_vectors(index), index.status()["warnings"]) == (1, 22, [])
    assert search(index, "cranes lift cargo")[1] == []


def test_a_removal_and_a_change_of_access_do_not_wait_and_leave_no_vector(index):
    def meanwhile():
        index.remove("secret")
        index.ingest(note("pay", access="hr"), embed=False)
        assert search(index, "note about pay")[0] == ["lunch"]

    Index(embeddings=Interrupted(meanwhile)).ingest([note("secret"), note("pay"), note("lunch")])
    assert (doc_ids(index, groups=["hr"]), stored_vectors(index)) == (["lunch", "pay"], 2)


def test_documents_come_and_go_during_a_reindex(index):
    def meanwhile():
        index.remove("a")
        index.ingest(note("c"))
        index.ingest(note("d"), embed=False)

    index.ingest([note("a"), note("b")])
    other = Index(embeddings=Interrupted(meanwhile, seed=1))
    assert other.reindex().warnings == []
    assert doc_ids(other) == ["b", "c", "d"]
    other.ingest([])
    assert stored_vectors(other) == 3


class Failing(WordEmbeddings):
    """Fails on any request that has this word in it."""

    def __init__(self, word, seed=0):
        super().__init__(seed=seed)
        self._word, self.requests = word, 0

    def embed_documents(self, texts):
        self.requests += 1
        if any(self._word in text for text in texts):
            raise ConnectionError("Dropped.")
        return super().embed_documents(texts)


@pytest.mark.parametrize("at_once", [1, 128])
def test_a_text_on_which_the_embedder_fails_holds_up_only_its_document(monkeypatch, at_once):
    monkeypatch.setattr(filler, "EMBEDDED_AT_ONCE", at_once)
    index = Index(Settings(summaries=True), embeddings=Failing("poison"))
    bad = [note(f"bad{n}", f"# One\nIt is poison {n}.\n\n# Two\nIt is sound.") for n in range(3)]
    for count, documents in enumerate(([*bad, note("good")], [note("later")]), 1):
        [warning] = index.ingest(documents).warnings
        assert "failed on a part of bad0, bad1, bad2." in warning and "Dropped." in warning
        assert (index.status()["unembedded"], count_vectors(index)) == (3, count)
    assert search(index, "poison")[0][0].startswith("bad")
    assert Index(embeddings=WordEmbeddings()).ingest([]).embedded == 3
    assert count_vectors(index) == 11  # with the mean of each two chunks
    with pytest.raises(ModelError, match="failed on a part of later"):
        Index(embeddings=Failing("later", seed=1)).reindex()


def test_an_embedder_that_is_down_is_not_asked_for_each_text():
    down = Failing("")
    with pytest.raises(ModelError, match=r"Dropped.*keywords find them"):
        Index(embeddings=down).ingest([note(f"n{n}") for n in range(20)])
    assert down.requests == 2


class Provider(OpenAIServer):
    """Answers with `status` to any request that has `word` in it."""

    word, status = "poison", 400

    def answer(self, request):
        is_bad = self.word in str(request.body["input"])
        return super().answer(request) or (Fault(self.status, "Not allowed.") if is_bad else None)

    def index(self, model="one", **settings):
        return Index(
            Settings(embedder=f"openai:{model}", embedder_base_url=self.url, llm_retries=0, **settings)
        )


def test_a_text_that_a_provider_refuses_is_left_to_keywords_and_only_the_owner_is_told():
    bad = note("bad", "# One\nIt is sound.\n\n# Two\nIt is poison. " + "It stings. " * 60)
    with Provider() as provider:
        index = provider.index(summaries=True)
        [warning] = index.ingest([bad, *(note(f"n{n}") for n in range(20))]).warnings
        assert "refused a part of bad," in warning and "Not allowed." in warning
        assert (index.status()["unembedded"], index.status()["warnings"]) == (0, [warning])
        assert count_vectors(index) == 23  # with the mean of the two sound chunks
        provider.word = "is poison"  # which lets the question through
        found, warnings = search(index, "poison")
        assert (found[0], warnings) == ("bad", [])
        asked = len(provider.requests)
        assert (index.ingest([]).warnings, len(provider.requests)) == ([], asked)

        other = provider.index("two", chunking="semantic")
        cut, refused = other.reindex().warnings
        assert ("bad, so it is chunked by structure" in cut, refused) == (True, warning)
        assert (other.status()["embedder"], search(other, "poison")[1]) == ("openai:two", [])

        provider.word = "note"
        with pytest.raises(ModelError, match=r"refused most.*Not allowed"):
            provider.index("three").reindex()
        assert other.status()["embedder"] == "openai:two"
        provider.word = "nothing"
        assert provider.index("three").reindex().warnings == Index().status()["warnings"] == []


def test_a_refused_section_is_not_outranked_for_lacking_its_vector():
    with Provider() as provider:
        provider.word = "poison"
        index = provider.index()
        index.ingest(
            [note("bad", "The red kettle is poison."), *(note(f"n{n}", "A kettle.") for n in range(9))]
        )
        view = index.view()
        [refused] = view.chunks.search({"poison": 1}, view.scope, 5)
        assert view.lacking_vectors([]) == {refused.parent}
        query = index_query(view, "red kettle")
        lifted = hybrid_hits(view, query, 5)[0]
        view.lacking_vectors = lambda _: set()
        [unlifted] = (hit for hit in hybrid_hits(view, query, 5) if hit.parent == refused.parent)
        assert lifted.parent == refused.parent and lifted.score == pytest.approx(1.8 * unlifted.score)


def test_a_picture_does_not_make_its_page_count_as_refused(monkeypatch, tmp_path):
    stand_in_for_page_encoder(monkeypatch)
    (tmp_path / "a.pdf").write_bytes(report(("The kettle is poison.", "red"), ("The pan is sound.", "blue")))
    with Provider() as provider:
        index = provider.index(page_encoder="colours", ocr_languages="none")
        index.ingest("a.pdf")
    view = index.view()
    [refused], [sound] = (view.chunks.search({word: 1}, view.scope, 5) for word in ("poison", "sound"))
    assert view.lacking_vectors([]) == {refused.parent} != {sound.parent}


@pytest.mark.parametrize(
    ("word", "status"), [("", 400), ("", 401), ("", 503), ("poison", 429), ("poison", 500)]
)
def test_a_bad_key_or_an_outage_is_no_refusal(word, status):
    with Provider() as provider:
        (index := provider.index()).ingest([note("poison"), note("bread")], embed=False)
        provider.word, provider.status = word, status
        with pytest.raises(ModelError) if not word else nullcontext():
            index.embed()
        provider.word = "nothing"
        index.embed()
        assert (count_vectors(index), index.status()["warnings"]) == (2, [])
