"""What every retriever shares: an index, a caller's limits, and evidence returned as Documents."""

from abc import abstractmethod
from datetime import date
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor
from pydantic import ConfigDict, Field

from ..core.evidence import Passage, scored
from ..core.text.decoding import clean
from ..core.trace import warn
from ..index import Index
from ..index.versions import as_of
from ..index.view import View
from .question.naming import for_a_search, is_anothers, read_naming
from .question.numbered_parts import find_part, part_passages
from .search import new_request, with_naming


class IndexRetriever(BaseRetriever):
    """Each Document's metadata holds its document's fields, `doc_id` and `score`."""

    # A misspelt `filters` or `groups` must not be ignored.
    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")

    index: Index = Field(default_factory=Index)
    k: int = Field(default=5, ge=1)
    filters: dict[str, Any] | None = None
    groups: list[str] = Field(default_factory=list)
    as_of: date | str | None = None

    @abstractmethod
    def _search(self, view: View, question: str) -> list[Passage]:
        """At least the best `k`, best first."""

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        if options:  # such as invoke(question, k=3). They are checked as the constructor's are
            given = {name: getattr(self, name) for name in type(self).model_fields}
            return type(self)(**given | options)._get_relevant_documents(query, run_manager=run_manager)
        view, question = self.index.view(self.filters, self.groups, as_of(self.as_of)), clean(query).strip()
        return [
            Document(
                found["passage"],
                id=found["id"],
                metadata=found["metadata"] | {"doc_id": found["doc_id"], "score": found["score"]},
            )
            for found in (self._in_named_documents(view, question) if question else [])[: self.k]
        ]

    def _in_named_documents(self, view: View, question: str) -> list[Passage]:
        """As the graph does: inside the documents that the question names, its numbered part first."""
        naming = for_a_search(read_naming(question, view))
        [request] = with_naming([new_request(question)], naming, view)
        if naming and request["documents"] == []:
            warn(f'No document that may be searched goes by the name "{naming["name"]}".')
            return []
        found = self._search(view.within(request["documents"]), request["text"])
        found = [each for each in found if not (naming and is_anothers(each, naming, view))]
        if not (part := find_part(question)):
            return found
        best = max((each["score"] for each in found), default=1.0)
        return [scored(each, best) for each in part_passages(part, view, request["documents"], found)] + found

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        search = self._get_relevant_documents
        return await run_in_executor(None, search, query, run_manager=run_manager.get_sync(), **options)
