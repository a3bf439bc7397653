"""Run one search on its sources: Lastro's index, and the user's own retrievers.

Each source is invoked as a LangChain retriever, so callbacks, LangSmith and Studio see a run for it.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import ContextThreadPoolExecutor
from pydantic import Field, SkipValidation

from ..core.evidence import DOCUMENTS, Passage
from ..index.index import EMPTY, EmptyIndexError
from ..index.view import View
from .fusion import fuse_evidence
from .hybrid import best_of_each_parent, index_query
from .own_retrievers import own_passages
from .question.naming import is_anothers
from .search import Context, Retrieval, Search
from .techniques.feedback import with_feedback

PART_HITS = 4  # for each part of a compound question


def run_search(search: Search, retrieval: Retrieval, context: Context) -> list[Passage]:
    """Ask the search's sources at the same time, and fuse what they find into one ranking."""
    question = retrieval["reading"]["question"]
    settings = context.view.settings
    most_read = settings.deepest if "rerank" in retrieval["chosen"] else settings.candidates
    depth = PART_HITS if search["step"] else max(context.most_kept, most_read)
    index, own = DOCUMENTS in search["sources"], [name for name in search["sources"] if name != DOCUMENTS]
    with ContextThreadPoolExecutor(len(own) or 1) as pool:
        others = pool.map(lambda name: own_passages(name, search, question, context)[:depth], own)
        rankings = [_from_index(search, context, retrieval["chosen"], depth) if index else [], *others]
    fused = fuse_evidence([ranking for ranking in rankings if ranking], settings)
    return [{**passage, "query": search["text"]} for passage in fused]


class FoundDocument(Document):
    """A passage in the form that LangChain's callbacks expect."""

    passage: SkipValidation[Passage] = Field(exclude=True, repr=False)


def document_fields(passage: Passage) -> dict[str, Any]:
    metadata = passage["metadata"] | {"doc_id": passage["doc_id"], "score": passage["score"]}
    return {"page_content": passage["passage"], "id": passage["id"], "metadata": metadata}


class _IndexSearch(BaseRetriever):
    """One search of Lastro's index."""

    name: str | None = DOCUMENTS
    search: SkipValidation[Search]
    context: Any
    chosen: Sequence[str]
    depth: int

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        search, first_stage, depth = self.search, self.context.first_stage, self.depth
        view: View = self.context.view.narrowed(search["filter"]).within(search["documents"])
        asked = index_query(view, query, search["imagined"])
        hits = first_stage(view, asked, depth)
        if "feedback" in self.chosen and hits:
            hits = first_stage(view, with_feedback(view, asked, hits), depth)
        if "parent" in self.chosen:
            hits = best_of_each_parent(hits)
        if (naming := search["naming"]) and search["documents"] is None:
            # The question names a party but no document, so other parties' contracts are left out.
            own = (each for each in view.top(hits, 3 * depth) if not is_anothers(each, naming, view))
            top = list(islice(own, depth))
        else:
            top = view.top(hits, depth)
        return [FoundDocument(**document_fields(passage), passage=passage) for passage in top]


def _from_index(search: Search, context: Context, chosen: Sequence[str], depth: int) -> list[Passage]:
    if context.view.is_empty and not context.retrievers:
        raise EmptyIndexError(EMPTY)
    if context.view.is_empty or search["documents"] == []:
        return []
    found = _IndexSearch(search=search, context=context, chosen=chosen, depth=depth).invoke(search["text"])
    return [document.passage for document in found if isinstance(document, FoundDocument)]
