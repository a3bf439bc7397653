"""Lastro's warm questions, and its floor. Variants: `answer`, `search`, and `unreranked`.

Its ingestion and its cold question are the real commands, which compare.py runs. So `ingest` here is the
floor: it prints the seconds that the encoder alone takes for the chunks already stored.
"""

import time

from protocol import DEPTH, Search, main

from lastro.core import Settings
from lastro.core.evidence import in_context
from lastro.graph import build_graph
from lastro.index import Index
from lastro.models.encoders.providers import document_matrices

OPTIONS = {
    "answer": {},
    "search": {"search_only": True, "top_k": DEPTH},
    "unreranked": {"search_only": True, "top_k": DEPTH, "techniques": {"rerank": False}},
}


def encode_again(home: str, _corpus: str) -> None:
    view = Index(Settings(home=home)).view()
    catalog, model = view.store.catalog, view.store.embedders.model_of(view.embedders[0])
    sections = catalog.sections(view.moment.layout, [row.id for row in catalog.stored()])
    texts = list({in_context(piece.text, each.metadata) for each in sections for piece in each.pieces})
    started = time.perf_counter()
    document_matrices(model, texts)
    print(time.perf_counter() - started)


def open_search(home: str, variant: str) -> Search:
    graph = build_graph(Settings(home=home, fallbacks=False))

    def search(question: str) -> list[str]:
        output = graph.invoke({"question": question, **OPTIONS[variant]})
        if output["execution"]["status"] == "failed":
            raise SystemExit(output["answer"])
        return [citation["doc_id"] for citation in output["citations"]]

    return search


if __name__ == "__main__":
    main(encode_again, open_search)
