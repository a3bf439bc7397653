"""Run one search on its sources: Lastro's index, and the user's own retrievers.

Each source is invoked as a LangChain retriever, so callbacks, LangSmith and Studio see a run for it.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda
from langgraph.constants import TAG_NOSTREAM
from pydantic import Field, SkipValidation

from ..core import InputError, SettingsError, UnavailableError
from ..core.errors import StoppedError
from ..core.evidence import DATABASES, DOCUMENTS, HEADING_SEPARATOR, Passage, with_heading
from ..core.text.decoding import clean
from ..core.trace import reading, told, warn
from ..index.chunking.splitter import split
from ..index.facets import fields_in, passes
from ..index.filters import leaves
from ..index.index import EMPTY, EmptyIndexError
from ..index.metadata.values import normalise_metadata
from ..index.versions import day_of, periods_of
from ..index.view import View
from ..models.chat.waiting import Deadline, DeadlineError, relay
from .coverage import Coverage
from .fusion import fuse_evidence, scored_by_rank
from .hybrid import best_of_each_parent, index_query
from .question.naming import is_anothers
from .search import Context, Search
from .techniques.feedback import with_feedback

PART_HITS = 4  # for each part of a compound question
SECTIONS_KEPT = 3  # of a long Document from the user's own retriever


def run_search(search: Search, context: Context, chosen: Sequence[str]) -> list[Passage]:
    """One ranking of what all of the search's sources found."""
    depth = PART_HITS if search["step"] else max(context.most_kept, context.view.settings.deepest)
    rankings = [
        _from_index(search, context, chosen, depth)
        if source == DOCUMENTS
        else _from_own_retriever(source, search, context)[:depth]
        for source in search["sources"]
    ]
    fused = fuse_evidence([ranking for ranking in rankings if ranking], context.view.settings)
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
            top = [each for each in view.top(hits, 3 * depth) if not is_anothers(each, naming, view)][:depth]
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


def checked_retrievers(retrievers: Any) -> dict[str, BaseRetriever]:
    """The `retrievers` that were given to `build_graph`."""
    example = 'as in build_graph(retrievers={"wiki": my_retriever})'
    if not isinstance(retrievers, Mapping):
        raise SettingsError(f"`retrievers` maps names to retrievers, {example}.")
    for name, retriever in retrievers.items():
        if not isinstance(name, str) or not name.replace("-", "_").isidentifier():
            raise SettingsError(f"A retriever's name is one word, {example}, and {name!r} is not.")
        if name in (DOCUMENTS, *DATABASES):
            raise SettingsError(f"`{name}` is one of Lastro's own sources. Give the retriever another name.")
        if not isinstance(retriever, BaseRetriever):
            raise SettingsError(
                f"`{name}` must be a LangChain BaseRetriever, not {type(retriever).__name__}. "
                "For a vector store, pass store.as_retriever()."
            )
    return dict(retrievers)


def may_search(retriever: BaseRetriever, groups: Sequence[str]) -> bool:
    """A retriever with `access` in its own metadata is only for those groups."""
    if "access" not in (metadata := retriever.metadata or {}):
        return True
    allowed = (
        metadata["access"] if isinstance(metadata["access"], list | tuple | set) else [metadata["access"]]
    )
    return any(group in allowed for group in groups)


def _from_own_retriever(name: str, search: Search, context: Context) -> list[Passage]:
    """The retriever knows nothing of groups, filters and dates, so they are applied to what it returns."""
    view, passages = context.view, {}
    filters = {"$and": [each for each in (context.filters, search["filter"]) if each]}
    for document in _invoke(name, search["text"], filters, context):
        try:
            metadata = normalise_metadata(document.metadata.items(), view.settings)
        except InputError as error:  # its `access` may be the field that could not be read
            warn(f"A result of `{name}` was left out, since its metadata could not be read. {told(error)}")
            continue
        if view.may_see(metadata) and _is_in_force(metadata, view):
            for passage in _sections(name, document, metadata, search["text"], view):
                if _passes_strictly(filters, passage):
                    passages.setdefault(passage["id"], passage)
    reading([name] if passages else [])
    return scored_by_rank(list(passages.values()), view.settings)


def _invoke(name: str, text: str, filters: dict[str, Any], context: Context) -> list[Document]:
    seconds = context.view.settings.query_timeout
    # The retriever can read the metadata, to filter at its own end. The tag keeps any chat model that it
    # calls out of the stream of the answer, and the runnable passes the tag on where the retriever does not.
    limits = {"lastro_filters": filters if filters["$and"] else None, "lastro_groups": context.view.groups}
    retriever = context.retrievers[name].with_config(run_name=name)
    asking = RunnableLambda(retriever.invoke, name="ask").with_config(tags=[TAG_NOSTREAM], metadata=limits)
    try:
        found = list(relay(lambda: asking.invoke(text), Deadline(seconds)))
        if not all(isinstance(document, Document) for document in found):
            raise TypeError("it returned something other than Documents")
        return found
    except StoppedError:
        raise
    except DeadlineError:
        problem = f"`{name}` gave no result within {seconds:g} s. Raise LASTRO_QUERY_TIMEOUT."
    except Exception as error:  # the user's own code may raise anything
        problem = f"`{name}` failed ({type(error).__name__}: {str(error)[:300]})."
    if not context.view.settings.fallbacks:
        raise UnavailableError(problem)
    warn(f"{told(UnavailableError(problem))} The question was answered without it.")
    return []


def _is_in_force(metadata: Mapping[str, Any], view: View) -> bool:
    start, end = day_of(metadata.get("valid_from")), day_of(metadata.get("valid_to"))
    return metadata.get("is_active", True) and any(
        (start or last) <= last and first <= (end or first) for first, last in periods_of(view.when)
    )


def _passes_strictly(filters: dict[str, Any], passage: Passage) -> bool:
    """A result that lacks a field fails even `$ne`, since the retriever may simply not report that field."""
    if not filters["$and"]:
        return True
    fields = {"doc_id", *(field for field, _ in leaves(passage["metadata"]))}
    return fields.issuperset(fields_in(filters)) and passes(filters, passage)


def _sections(
    name: str, document: Document, metadata: dict[str, Any], question: str, view: View
) -> list[Passage]:
    """A Document as one passage. A long one gives the few sections that hold most of the question's words."""
    text, size = clean(document.page_content).strip(), view.settings.parent_size
    doc_id = str(metadata.pop("doc_id", None) or metadata.get("source") or document.id or name)

    def passage(part: str, headings: Sequence[str] = ()) -> Passage:
        number = _negative_id(name, doc_id, part)
        return Passage(
            id=f"{name}:{-number}",
            source=name,
            doc_id=clean(doc_id),
            passage=part,
            score=0.0,
            metadata=metadata | ({"header_path": HEADING_SEPARATOR.join(headings)} if headings else {}),
            # Results with no name of their own are not parts of one document.
            document=number if doc_id == name else _negative_id(name, doc_id),
            parent=number,
        )

    if len(text) <= size:
        return [passage(text)] if text else []
    parts = split(text, chunk_size=size, chunk_overlap=0, parent_size=size)
    sections: Iterator[Passage] = (passage(part.chunks[0].text, part.headings) for part in parts)
    coverage = Coverage(view, question)
    return sorted(sections, key=lambda each: -coverage.share_in(with_heading(each)))[:SECTIONS_KEPT]


def _negative_id(*parts: str) -> int:
    """An id that stays the same from one search to the next, and is never one of the catalog's."""
    return -1 - int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:6])
