import asyncio

import numpy as np
import pytest
from langchain_core.documents import Document
from pydantic import ValidationError

from lastro.core import Settings
from lastro.index import Index
from lastro.models import LocalEmbeddings
from lastro.retrievers import DenseRetriever, HybridRetriever, KeywordRetriever, RerankingRetriever

EVERY = [KeywordRetriever, DenseRetriever, HybridRetriever, RerankingRetriever]


@pytest.mark.parametrize("kind", EVERY)
def test_each_works_alone_in_a_chain(handbook_home, kind):
    retriever = kind(index=Index(Settings(home=handbook_home)), k=3)
    chain = retriever | (lambda documents: documents[0].metadata["doc_id"])

    assert chain.invoke("teto para refeições") == "politicas/refeicoes.md"
    assert len(asyncio.run(retriever.ainvoke("contract notice"))) == 3
    assert retriever.invoke(" ") == []


@pytest.mark.parametrize("kind", EVERY)
def test_each_keeps_to_its_filters(handbook_home, kind):
    retriever = kind(index=Index(Settings(home=handbook_home)), filters={"year": {"$gte": 2025}})

    assert {document.metadata["year"] for document in retriever.invoke("Moon Cheese contract")} == {2025}


def test_a_misspelt_filter_argument_is_refused():
    with pytest.raises(ValidationError):
        HybridRetriever(filter={"year": 2023})


def test_the_dense_score_is_one_minus_half_the_cosine_distance():
    Index().ingest([Document("The canteen serves lunch at noon.")])
    embeddings = LocalEmbeddings()
    cosine = np.dot(
        embeddings.embed_query("When can I eat?"), embeddings.embed_query("The canteen serves lunch at noon.")
    )

    assert DenseRetriever().invoke("When can I eat?")[0].metadata["score"] == pytest.approx(
        1 - (1 - cosine) / 2, abs=1e-4
    )


def test_hybrid_finds_by_a_code_and_by_meaning():
    texts = ["Part ZX-4471 ships in May.", "Part ZX-4417 ships in June.", "The canteen serves lunch at noon."]
    Index().ingest([Document(text) for text in texts])

    assert HybridRetriever().invoke("ZX-4417")[0].page_content == texts[1]
    assert HybridRetriever().invoke("When can I eat?")[0].page_content == texts[2]
