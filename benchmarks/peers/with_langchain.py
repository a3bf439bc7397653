"""LangChain, as its guides assemble it. Variants: `dense`, and `hybrid` with BM25 and a cross-encoder."""

import re

from langchain_chroma import Chroma
from langchain_core.documents import Document
from langchain_huggingface import HuggingFaceEmbeddings
from protocol import DEPTH, EMBEDDER, RERANKER, Search, documents_in, main

BATCH = 5000  # Chroma takes no more in one call


def open_store(home: str) -> Chroma:
    embeddings = HuggingFaceEmbeddings(model_name=EMBEDDER, encode_kwargs={"normalize_embeddings": True})
    return Chroma("corpus", embeddings, persist_directory=home)


def ingest(home: str, corpus: str) -> None:
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    # Joined by a space, as BEIR does. After a line break, the splitter would cut the title off alone.
    documents = [
        Document(f"{title} {text}".strip(), metadata={"name": name})
        for name, title, text in documents_in(corpus)
    ]
    chunks = RecursiveCharacterTextSplitter(chunk_size=600, chunk_overlap=100).split_documents(documents)
    store = open_store(home)
    for start in range(0, len(chunks), BATCH):
        store.add_documents(chunks[start : start + BATCH])


def open_search(home: str, variant: str) -> Search:
    store = open_store(home)
    dense = store.as_retriever(search_kwargs={"k": DEPTH})
    if variant == "dense":
        return lambda question: [found.metadata["name"] for found in dense.invoke(question)]

    from langchain_classic.retrievers import EnsembleRetriever
    from langchain_classic.retrievers.document_compressors import CrossEncoderReranker
    from langchain_community.cross_encoders import HuggingFaceCrossEncoder
    from langchain_community.retrievers import BM25Retriever

    texts, metadatas = [], []  # BM25Retriever lives in memory, so each process builds it
    while (page := store.get(limit=BATCH, offset=len(texts)))["ids"]:
        texts += page["documents"]
        metadatas += page["metadatas"]
    keywords = BM25Retriever.from_texts(
        texts, metadatas, k=DEPTH, preprocess_func=lambda text: re.findall(r"\w+", text.lower())
    )
    both = EnsembleRetriever(retrievers=[keywords, dense], weights=[0.5, 0.5])
    reranker = CrossEncoderReranker(model=HuggingFaceCrossEncoder(model_name=RERANKER), top_n=DEPTH)
    return lambda question: [
        found.metadata["name"]
        for found in reranker.compress_documents(both.invoke(question)[:DEPTH], question)
    ]


if __name__ == "__main__":
    main(ingest, open_search)
