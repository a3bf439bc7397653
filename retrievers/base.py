"""What every retriever shares: an index, a caller's limits, and evidence returned as Documents."""

from abc import abstractmethod
from datetime import date
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor
from pydantic import ConfigDict, Field

from ..core.decoding import clean
from ..core.evidence import Evidence
from ..index import Index
from ..index.view import View
from ..index.when import as_of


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
    def _search(self, view: View, question: str) -> list[Evidence]:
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
            for found in (self._search(view, question) if question else [])[: self.k]
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        search = self._get_relevant_documents
        return await run_in_executor(None, search, query, run_manager=run_manager.get_sync(), **options)
