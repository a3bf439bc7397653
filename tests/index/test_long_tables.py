"""Most rows of a long table get no vector, and are found all the same."""

import random
import shutil

import pytest
from langchain_core.documents import Document

from lastro.core import Settings
from lastro.index import Index
from lastro.index.chunking import long_tables
from lastro.index.chunking.splitter import split
from lastro.retrievers import DenseRetriever, HybridRetriever
from lastro.retrievers.hybrid import best_passages, hybrid_hits, index_query
from support.embeddings import WordEmbeddings, count_vectors
from support.scripted import ScriptedModel

FIRST = 5
POLICY = Document("A refund is paid within ten days of the return.", id="policy")


@pytest.fixture(autouse=True)
def few_first_chunks(monkeypatch):
    monkeypatch.setattr(long_tables, "FIRST_CHUNKS", FIRST)


def word(number):
    return "".join(random.Random(number).choices("bcdfglmnprstaeiou", k=8))


def name(number):
    return f"{word(number).title()} da {word(-number - 1000).title()}"


def table(cell, column="Note", count=400):
    rows = (f"| ORD-{7000 + row} | {cell(row)} | {row * 3.17:.2f} |" for row in range(count))
    return "\n".join([f"| Order | {column} | Amount |", "| --- | --- | --- |", *rows])


def embedded(text):
    """The texts of the chunks that get a vector, and how many chunks there are."""
    parents = split(text, chunk_size=600, chunk_overlap=100, parent_size=4000)
    chunks = [chunk for parent in parents for chunk in parent.chunks]
    left_out = long_tables.not_worth_a_vector(chunks)
    return [chunk.text for chunk in chunks if chunk not in left_out], len(chunks)


@pytest.mark.parametrize(
    "cell",
    [
        name,
        word,
        lambda row: name(row).upper(),
        lambda row: f"{word(row)}@example.com, {word(row)}_{word(row + 1)}",
        lambda row: f"Paid by {name(row)} on 3/{row % 12 + 1}",
        lambda row: ["sent by mail", "held at the port"][row % 2],
    ],
)
def test_codes_names_and_repeated_words_are_embedded_only_at_first(cell):
    texts, count = embedded(table(cell))
    assert len(texts) == 1 + FIRST < count


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("Note", lambda row: f"How do I clean the {word(row)}?"),
        ("Note", lambda row: f"STEEL BOLT WITH {word(row).upper()} HEAD FOR OUTDOOR TIMBER FRAMES"),
        ("Note", lambda row: f"第{row}号产品适合{chr(0x4E00 + row)}使用"),
        ("Note", lambda row: f"It is made of {word(row)}, and " + "very " * 150 + "strong."),
        ("Descrição do item", lambda row: f"PARAFUSO {word(row).upper()} 10MM"),
    ],
)
def test_every_row_that_says_something_new_is_embedded(column, cell):
    whole = "\n".join(embedded(table(cell, column))[0])
    assert all(cell(row)[:40] in whole for row in range(400))


def test_a_late_remark_and_the_text_around_tables_are_embedded():
    remark = "damaged by rain"
    first = table(lambda row: remark if row == 300 else name(row))
    texts, _ = embedded(f"{first}\n\nSigned In Lisbon.\n\n# Next\n\n{table(name, 'Buyer')}")
    assert len(texts) == 2 * (1 + FIRST) + 2
    assert all(any(part in text for text in texts) for part in (remark, "Signed In Lisbon."))


def orders(**options):
    index = Index(Settings(**options.pop("settings", {})), embeddings=WordEmbeddings(), **options)
    # One buyer has many of the later orders, so that no single row stands out.
    text = table(lambda row: "Ada Quill" if row > 200 and row % 25 == 0 else name(row), "Buyer", 1000)
    return index, index.ingest([Document(text, id="orders"), POLICY])


def found(index, question, **options):
    return [each.page_content for each in HybridRetriever(index=index, **options).invoke(question)]


def test_rows_with_no_vector_are_found_after_each_kind_of_rebuilding():
    index, report = orders()
    assert report.embedded == count_vectors(index) == FIRST + 2
    assert len(index.view().chunks) == index.status()["chunks"] > 50
    assert "ORD-7999" in found(index, "ORD-7999")[0]
    assert "ORD-7999" in found(index, name(999), filters={"doc_id": "orders"}, techniques=("feedback",))[0]

    assert index.reindex().embedded == 0
    shutil.copytree(".lastro", "copy", ignore=shutil.ignore_patterns("chroma*", "tantivy*"))
    for each in (index, Index(Settings(home="copy"), embeddings=WordEmbeddings())):
        assert "ORD-7999" in found(each, "ORD-7999")[0]
        assert count_vectors(each) == FIRST + 2
    index.remove("orders")
    assert count_vectors(index) == len(index.view().chunks) == 1


def test_having_no_vector_does_not_put_a_match_below_rows_that_do_not_match(monkeypatch):
    monkeypatch.setattr(long_tables, "FIRST_CHUNKS", 15)
    index, _ = orders()
    view = index.view()
    best = best_passages(view, "Which order has the buyer Ada Quill?", 25)
    assert all("Ada Quill" in each["passage"] for each in best)
    # The words of the header alone must not lift the rows that have no vector.
    hits = hybrid_hits(view, index_query(view, "When is the amount of an order's refund paid?"), 4)[:4]
    assert view.chunks.without_vectors(hits).isdisjoint(hit.chunk for hit in hits)


def test_a_filter_counts_only_the_chunks_that_have_vectors(through_chroma, monkeypatch):
    index, _ = orders()
    monkeypatch.setattr(type(index.view().store.derived(index.view().snapshot.layout)[0]), "search", None)
    hits = DenseRetriever(index=index, k=50, filters={"doc_id": "orders"}).invoke("orders")
    assert len(hits) == FIRST + 1


def test_bare_rows_do_not_outvote_the_language_of_the_documents():
    index, _ = orders()
    assert index.view().parents.count("language", "en") <= 3 < len(index.view().parents)


def test_only_embedded_chunks_go_to_the_chat_model_or_into_a_mean():
    llm = ScriptedModel(lambda messages: {"questions": ["Who bought it?"]})
    assert orders(settings={"doc2query": 1}, llm=llm)[1].generated == FIRST + 2
    assert count_vectors(orders(settings={"summaries": True, "home": "means"})[0]) == FIRST + 3
