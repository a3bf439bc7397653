"""The index as one caller may search it at one moment."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..core.evidence import Evidence
from ..models.encoders.providers import query_vector
from ..models.encoders.reranker import Reranker
from .catalog import Moment
from .filters import EVERYTHING, Filter, all_of, visible_to
from .keyword_index import Keywords
from .records import Embedder, Hit
from .store import Store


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
        return vectors.search(self.moment.generation, embedder, vector, self.limit(where), count)

    def evidence(self, hits: Sequence[Hit]) -> list[Evidence]:
        # Checked again here, since a restricted document may have arrived after this moment.
        return [found for found in self.store.catalog.evidence(hits) if self.may_see(found["metadata"])]

    def may_see(self, metadata: dict[str, object]) -> bool:
        access = metadata.get("access")
        return access is None or (isinstance(access, list) and not set(access).isdisjoint(self.groups))

    @cached_property
    def _keywords(self) -> tuple[Keywords, Keywords]:
        _, keywords = self.store.derived(self.moment.layout)
        return keywords.levels(self.moment.generation)
