import json
import unicodedata

import pytest
from langchain_core.documents import Document

from lastro.core import Settings
from lastro.index import Index
from lastro.retrievers import DenseRetriever, HybridRetriever, KeywordRetriever
from lastro.retrievers.question.spelling import edits
from support.embeddings import count_vectors


def found(retriever, index, question, **options):
    return [each.metadata["doc_id"] for each in retriever(index=index, **options).invoke(question)]


def test_accents_case_and_unicode_forms_are_one_term(index):
    forms = ["autorizações", "autorizacao", "AUTORIZAÇÃO", unicodedata.normalize("NFD", "autorização")]
    index.ingest(Document(f"O pedido de {form}.", id=str(n)) for n, form in enumerate([*forms, "férias"]))
    for form in forms:
        assert sorted(found(KeywordRetriever, index, form)) == ["0", "1", "2", "3"]


def test_a_condition_that_nothing_meets_is_not_dropped(index):
    index.ingest([Document("Otters swim.", metadata={"year": 2023})])
    view = index.view()
    [document], nothing = view.document_ids(), view.narrowed({"year": []})

    assert (
        view.chunks.count_holding("otters", view.scope),
        view.chunks.count_holding("zebra", view.scope),
    ) == (1, 0)
    assert view.sections(document) and not nothing.sections(document)


def test_query_syntax_is_only_text(index):
    texts = {
        "plus": "We write C++.",
        "plain": "We write C.",
        "ratio": "The x:y ratio.",
        "brace": "Use {name}.",
    }
    index.ingest(Document(text, id=name) for name, text in texts.items())
    for question, names in {
        "C++": ["plus"],
        "x:y": ["ratio"],
        '"ratio (': ["ratio"],
        "-ratio AND NOT zebra*": ["ratio"],
        "{name}": ["brace"],
        "terms:* [1 TO 9] \\ ~^": [],
        '"': [],
    }.items():
        assert found(KeywordRetriever, index, question) == names, question
        assert len(found(HybridRetriever, index, question)) == 4


@pytest.mark.parametrize("exact", [0, 10])
def test_the_dense_score_is_one_minus_half_the_cosine_distance(embeddings, exact):
    index = Index(Settings(exact_search_chunks=exact), embeddings=embeddings)
    index.ingest(Document("Apples."))
    view = index.view()
    vector = view.embed(view.embedders[0], "apples")
    scores = [view.nearest(view.embedders[0], sign * vector, 1)[0].score for sign in (1, -1)]
    assert scores == pytest.approx([1, 0], abs=1e-5)


def test_the_end_of_a_chunk_longer_than_the_encoder_reads_is_found():
    codes = " ".join(f"{number % 7}-{number % 9}/{number % 5}.{number % 3}" for number in range(66))
    endings = {"pump": "The hydraulic pump leaks oil.", "bread": "The bakery sells rye bread."}
    index = Index()
    index.ingest(Document(f"{codes} {ending}", id=name) for name, ending in endings.items())
    assert index.status()["chunks"] == 2
    for name, question in (("pump", "leaking hydraulic pump"), ("bread", "rye bread at the bakery")):
        best, other = (each.metadata for each in DenseRetriever(index=index).invoke(question))
        assert best["doc_id"] == name
        assert best["score"] > other["score"] + 0.03


def test_one_document_of_6000_chunks(through_chroma, index):
    text = "".join(f"## Part p{number}\n\nRule w{number}.\n\n" for number in range(6000))
    assert index.ingest(Document(text, id="long")).embedded == 6000
    assert count_vectors(index) == index.view().chunks.searcher.num_docs == 6000
    # A filter too large for Chroma, which leaves more parents than one of its queries takes.
    filters = {"header_path": {"$nin": [f"Part p{number}" for number in range(500)]}}
    unfiltered = DenseRetriever(index=index, k=20).invoke("rule")
    kept = [
        each.id for each in unfiltered if each.metadata["header_path"] not in filters["header_path"]["$nin"]
    ]
    filtered = DenseRetriever(index=index, k=6000, filters=filters).invoke("rule")
    assert 5450 < len(filtered) <= 5500 and {each.id for each in filtered[:40]} >= set(kept)


def test_a_folder_of_several_batches(embeddings, write):
    """A batch holds about 10,000 of these chunks, which is more than one Chroma call takes."""
    for part in range(4):
        numbers = range(part * 30, part * 30 + 30)
        texts = (
            "\n\n".join(f"Rule w{n}x{m} of the house, set in stone." for m in range(100)) for n in numbers
        )
        lines = (json.dumps({"_id": f"d{n}", "text": text}) for n, text in zip(numbers, texts, strict=True))
        write(f"docs/{part}.jsonl", "\n".join(lines))
    index = Index(Settings(chunk_size=50, chunk_overlap=0), embeddings=embeddings)
    assert index.ingest("docs").embedded == index.status()["chunks"] == 12_000
    assert found(KeywordRetriever, index, "w119x99") == ["d119"]
    assert count_vectors(index) == 12_000
    assert index.ingest("docs").unchanged == 120


def test_a_word_is_known_only_while_a_document_that_passes_has_it(index):
    index.ingest(Document(f"Otters swim w{number}.", id=str(number)) for number in range(20))
    index.ingest([Document("Beavers build.", id="beaver"), Document("Herons wade.", metadata={"year": 2023})])
    index.remove("0")
    index.ingest(Document("Moles dig.", id="beaver"))  # its old words stay in the index's counts
    view = index.view()

    def known(word, scope=view.scope):
        return view.parents.has(word, scope), view.parents.has_value("words", word, scope)

    assert view.parents.frequency("beavers") == 1
    assert [known(word) for word in ("otters", "otter", "moles", "beavers", "zebras")] == [
        (True, True),
        (True, False),
        (True, True),
        (False, False),
        (False, False),
    ]
    assert known("otters", view.narrowed({"year": 2023}).scope) == (False, False)
    assert all(view.parents.has_near("words", slip) for slip in edits("herons"))
    assert not view.parents.has_near("words", "hreosn")
