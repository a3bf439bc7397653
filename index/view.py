"""The index as one caller may search it at one moment."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..core.evidence import Evidence
from ..core.trace import warn
from ..models.encoders.providers import query_vector
from ..models.encoders.reranker import Reranker
from .catalog import Moment
from .filters import EVERYTHING, Filter, all_of, count_tests, visible_to
from .keyword_index import Keywords
from .records import Embedder, Hit
from .store import Store
from .vector_index import MOST_TESTS


class View:
    """Every search goes through `limit`, so none can leave the caller's filters and groups behind."""

    def __init__(self, store: Store, moment: Moment, where: Filter, groups: Sequence[str]) -> None:
        self.store, self.moment, self.groups = store, moment, groups
        # Chroma is several times faster with no filter, so none is sent when it would exclude nothing.
        self._scope = all_of([where, visible_to(groups) if moment.has_restricted else EVERYTHING])

    @property
    def embedders(self) -> tuple[Embedder, ...]:
        return self.moment.layout.embedders

    @property
    def reranker(self) -> Reranker:
        return self.store.reranker(self.moment.multilingual)

    @property
    def parents(self) -> Keywords:
        return self._keywords[0]

    @property
    def chunks(self) -> Keywords:
        return self._keywords[1]

    def limit(self, where: Filter = EVERYTHING) -> Filter:
        return all_of([self._scope, where])

    def embed(self, embedder: Embedder, text: str) -> np.ndarray:
        return query_vector(self.store.embedders.model_of(embedder), text)

    def nearest(self, embedder: Embedder, vector: np.ndarray, where: Filter, count: int) -> list[Hit]:
        vectors, _ = self.store.derived(self.moment.layout)
        where, generation = self.limit(where), self.moment.generation
        if count_tests(where) <= MOST_TESTS:
            return vectors.search(generation, embedder, vector, where, count)
        # tantivy takes a filter of any size, so it says where Chroma may look.
        parents = [hit.parent for hit in self.parents.matching(where)]
        return vectors.search_under(generation, embedder, vector, parents, count)

    def evidence(self, hits: Sequence[Hit]) -> list[Evidence]:
        resolved = self.store.catalog.evidence(hits)
        if not resolved and (now := self.store.catalog.moment()) and now.layout.id != self.moment.layout.id:
            warn("The index was rebuilt during this search, which therefore found nothing. Ask again.")
        # Checked again here, since a restricted document may have arrived after this moment.
        return [found for found in resolved if self.may_see(found["metadata"])]

    def may_see(self, metadata: dict[str, object]) -> bool:
        access = metadata.get("access")
        return access is None or (isinstance(access, list) and not set(access).isdisjoint(self.groups))

    @cached_property
    def _keywords(self) -> tuple[Keywords, Keywords]:
        _, keywords = self.store.derived(self.moment.layout)
        return keywords.levels(self.moment.generation)
