"""`View`: the index as one caller may search it, under their filters, groups and date."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from copy import copy
from datetime import date
from functools import cached_property, partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from ..core.evidence import DOCUMENTS, Passage, as_parent, is_indexed
from ..core.language import DEFAULT
from ..core.language.detection import DETECTED
from ..core.trace import came_across, for_caller, warn
from ..models.encoders.providers import query_vector
from ..models.encoders.reranker import Reranker
from .building.layout import Layout, Recipe
from .engines.chroma_server import ChromaServerError
from .engines.filtered_search import WIDE, FilteredSearch
from .engines.keywords import Keywords
from .engines.sketches import Sketches
from .filters import (
    EVERYTHING,
    NOTHING,
    Fields,
    Filter,
    Within,
    Without,
    all_of,
    fields_of,
    matches,
    parse_filters,
    seconds_of,
    visible_to,
)
from .identity import Identity
from .inventory import Inventory
from .model import Embedder, Hit, StoredTable
from .provenance import key_of
from .storage.catalog import Catalog, Snapshot
from .storage.database import Database
from .store import Store
from .versions import Timeline, Version, When, among, on_day

Result = TypeVar("Result")

MOST_WAITING = 5000  # documents; a filter that names more costs more than it saves


class View:
    """Every search goes through a view, so that no search can forget the caller's filters or groups."""

    is_empty = False

    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        where: Filter,
        groups: Sequence[str],
        when: When | None = None,
        chosen: Filter = EVERYTHING,
        picked: frozenset[int] | None = None,
    ) -> None:
        self._picked = picked  # the documents that the caller picked, where `chosen` may be a question's
        self.store, self.snapshot, self.groups, self.settings = store, snapshot, groups, store.settings
        self._where, self._chosen, self.when = where, chosen, when or on_day(date.today())
        # A search is faster with no filter, so access is tested only if some document is restricted.
        self.access = visible_to(groups) if snapshot.has_restricted else EVERYTHING

    def narrowed(self, filters: Mapping[str, Any] | None) -> "View":
        """This view under one more filter. There is no way to take a filter off."""
        if not filters:
            return self
        return self._but(where=all_of([self._where, parse_filters(filters)]))

    def within(self, documents: Sequence[int] | None) -> "View":
        """This view limited to some documents, by id. `None` leaves it as it is."""
        if documents is None:
            return self
        return self._but(chosen=all_of([self._chosen, Within(tuple(documents)) if documents else NOTHING]))

    def picking(self, documents: Collection[int]) -> "View":
        """This view limited to the documents that the caller picked. They answer even if out of force."""
        return self.within(sorted(documents))._but(picked=frozenset(documents))

    def with_history(self) -> "View":
        """This view over every version, unless the caller fixed the date."""
        return self if self.when["mode"] == "in_force" else self._but(when={**self.when, "mode": "every"})

    def as_multilingual(self) -> "View":
        """This view, with the cross-encoder and the thresholds for documents that are not in English."""
        return self._but(snapshot=self.snapshot._replace(multilingual=True))

    def _but(self, **changes: Any) -> "View":
        own: dict[str, Any] = {"snapshot": self.snapshot, "where": self._where, "when": self.when}
        own |= {"chosen": self._chosen, "picked": self._picked}
        return type(self)(self.store, groups=self.groups, **own | changes)

    def versions_of(self, document: int) -> list[Version]:
        """A document's versions, oldest first, without those that the caller did not pick."""
        return among(self.timeline.versions_of(document), self._picked)

    @cached_property
    def inventory(self) -> Inventory:
        """This checks no access, so whatever is taken from it must pass `may_see`."""
        return self.store.inventory.at(self.snapshot, self.store.catalog)

    @cached_property
    def timeline(self) -> Timeline:
        return self.remembered("timeline", lambda: Timeline(self.inventory.families, self.may_see))

    @property
    def scope(self) -> Filter:
        """Everything that a result must pass: access, versions in force, chosen documents and filters."""
        return all_of([self.access, self._in_force, self._chosen, self._where])

    @property
    def limit(self) -> Filter:
        """What the indexes apply while they rank.

        The caller's filters can be put off until after, but not access.
        """
        if self.settings.filter_mode == "after":
            return all_of([self.access, self._in_force, self._chosen])
        return self.scope

    @property
    def languages(self) -> list[str]:
        """The languages of at least a tenth of the sections, the commonest first."""
        counts = {name: self.parents.count("language", name) for name in DETECTED}
        common = [name for name in counts if counts[name] >= sum(counts.values()) / 10]
        return sorted(common, key=lambda name: -counts[name])

    @property
    def embedders(self) -> tuple[Embedder, ...]:
        return self.snapshot.layout.embedders

    @property
    def colbert(self) -> Embedder | None:
        """The encoder of the ColBERT index, if there is one."""
        return self.snapshot.layout.colbert

    @property
    def reranker(self) -> Reranker:
        return self.store.reranker(self.snapshot.multilingual)

    @property
    def parents(self) -> Keywords:
        """The keyword index of whole sections."""
        return self._keywords[0]

    @property
    def chunks(self) -> Keywords:
        """The keyword index of chunks."""
        return self._keywords[1]

    @property
    def is_exact(self) -> bool:
        """Whether the vectors are few enough to be searched in memory, and not through Chroma."""
        return not self.settings.chroma_url and 0 < len(self.chunks) <= self.settings.exact_search_chunks

    def embed(self, embedder: Embedder, text: str) -> np.ndarray:
        return query_vector(self.store.embedders.model_of(embedder), text)

    def nearest(self, embedder: Embedder, vector: np.ndarray, count: int, enough: int = 0) -> Sequence[Hit]:
        """The `count` nearest chunks.

        Under a filter it may stop at `enough`, if the rest are slow to find.
        """
        if self.is_exact:
            return self.store.exact.nearest(self.snapshot, embedder, vector, self._parents_passing(), count)
        self.store.exact.release()
        vectors = self.store.derived(self.snapshot.layout).vectors
        where, generation = self.limit, self.snapshot.generation
        try:
            if where == EVERYTHING:
                return vectors.search(generation, embedder, vector, count)
            if self.chunks is Keywords.empty():  # it is being built, so the filter is tested here
                hits = vectors.search(generation, embedder, vector, max(count, WIDE))
                return self._passing(hits, where)[:count]
            search = FilteredSearch(
                vectors, self.chunks, generation, embedder, where, self._shortlist, self._embedded
            )
            return search.nearest(vector, count, enough or count)
        except ChromaServerError as error:
            if not self.settings.fallbacks:
                raise
            warn(f"{for_caller(error)} Only keywords were searched.")
            return []

    def lacking_vectors(self, rankings: Sequence[Sequence[Hit]]) -> set[int]:
        """Sections that have yet to be embedded, among these hits', and those that the embedder refuses."""
        refused = self.remembered("refused", lambda: self.store.catalog.refused_parents(self.snapshot.layout))
        return refused | self._unembedded(list(chain(*rankings))) if self.snapshot.is_filling else refused

    def _unembedded(self, hits: Sequence[Hit]) -> set[int]:
        """Those of these hits' sections whose documents have yet to be embedded.

        It asks the catalog whatever the snapshot says, since the keyword index may be ahead of that.
        """
        documents = self.parents.documents_of(hits)
        waiting = self.store.catalog.unembedded_among(self.snapshot.layout, list(set(documents.values())))
        return {parent for parent, document in documents.items() if document in waiting}

    def best_matches(self, encoder: Embedder, question: np.ndarray, count: int) -> list[Hit]:
        """The `count` best chunks by MaxSim with a question's vectors, from one of the late encoders."""
        late = self.store.derived(self.snapshot.layout).late
        assert late
        return late.search(self.snapshot.generation, encoder, question, self._parents_passing(), count)

    def best_pages(self, text: str, count: int) -> list[Passage]:
        """The pages whose pictures best match a text, each as its first passage."""
        encoder = self.snapshot.layout.page_encoder
        assert encoder
        [question] = self.store.embedders.late_model_of(encoder).embed_questions([text])
        pages = self.evidence(self.best_matches(encoder, question, count))
        digests = self.store.catalog.pictures_leading_to([int(page["id"]) for page in pages])
        return [{**page, "picture": digest} for page in pages if (digest := digests.get(int(page["id"])))]

    def picture_of(self, page: Passage) -> bytes | None:
        """A page's picture. This checks no access, so the page must come from this view's `best_pages`."""
        return self.store.catalog.picture(page["document"], page.get("picture", ""))

    def evidence(self, hits: Sequence[Hit]) -> list[Passage]:
        """The hits as passages, without those that the caller may not see."""
        resolved = self.store.catalog.evidence(hits)
        now = None if resolved else self.store.catalog.snapshot()
        if now and now.layout.id != self.snapshot.layout.id:
            warn("The index was rebuilt during this search, which therefore found nothing. Ask again.")
        if self.settings.filter_mode == "after":
            resolved = [
                found
                for found in resolved
                if matches(self._where, fields_of(found["doc_id"], found["metadata"]))
            ]
        # Access is checked again, since the first restricted document may have arrived after the snapshot.
        seen = [found for found in resolved if self.may_see(found["metadata"])]
        came_across(key_of(DOCUMENTS, found["doc_id"]) for found in seen)
        return [
            {**found, "metadata": found["metadata"] | self.timeline.marks(found["document"])}
            for found in seen
        ]

    def top(self, hits: Sequence[Hit], count: int) -> list[Passage]:
        """The first `count` hits as passages. Among equal scores, the most recent comes first."""
        end = len(hits) if self.settings.filter_mode == "after" else count
        while end < min(len(hits), 2 * count) and hits[end].score == hits[count - 1].score:
            end += 1
        ties = groupby(self.evidence(hits[:end]), key=itemgetter("score"))
        return [found for _, tied in ties for found in sorted(tied, key=_freshness, reverse=True)][:count]

    def parent_texts(self, parents: Sequence[int]) -> dict[int, str]:
        """The text of sections, by id. This checks no access, so the ids must come from this view's hits."""
        return self.store.catalog.parent_texts(parents)

    def documents(self) -> list[Hit]:
        """The first chunk of each document within the scope, in the order they were stored."""
        return self.parents.first_of_each_document(self.scope)

    def document_ids(self) -> list[int]:
        return [found["document"] for found in self.evidence(self.documents())]

    def identities(self, documents: Collection[int]) -> dict[int, Identity]:
        """What these documents are called.

        This checks no access, so the ids must come from this view's hits.
        """
        known = self.inventory.identities.of(documents, self.store.catalog)
        came_across(key_of(DOCUMENTS, each.doc_id) for each in known.values())
        return known

    def sections(self, document: int) -> list[Passage]:
        """A document's sections that are within the scope, whole and in order."""
        return self._whole(self.parents.of_document(document, self.scope))

    def neighbours(self, found: Passage) -> list[Passage]:
        """A passage's section, with those before and after it if they are under the same heading."""
        if not is_indexed(found):
            return [found]
        near = self.parents.of_document(
            found["document"], self.scope, range(found["parent"] - 1, found["parent"] + 2)
        )
        path = found["metadata"].get("header_path")
        return [each for each in self._whole(near) if each["metadata"].get("header_path") == path]

    def _whole(self, parents: Sequence[Hit]) -> list[Passage]:
        texts = self.parent_texts([hit.parent for hit in parents])
        resolved = self.evidence(sorted(parents))
        return [as_parent(found, texts[found["parent"]]) for found in resolved if found["parent"] in texts]

    def tables(self) -> list[StoredTable]:
        """The tables of the documents within the scope, in the order they were stored."""
        if not (known := self.remembered("tables", self._visible_tables)):
            return []
        scope = self.scope
        return [stored for stored, fields in known if matches(scope, fields, stored.document)]

    def spreadsheets(self) -> dict[int, str]:
        """The doc_id of each workbook or CSV that has a table within the scope, by the document's id."""
        return {each.document: each.doc_id for each in self.tables() if each.table.is_spreadsheet}

    def table_data(self, table: int) -> bytes | None:
        """A table's rows as a serialised SQLite database, or None if its document has just been dropped.

        This checks no access, so the id must come from this view's `tables`.
        """
        return self.store.catalog.table_data(table)

    def _visible_tables(self) -> list[tuple[StoredTable, Fields]]:
        """The tables that the caller may see, each with the fields that a filter is tested on."""
        return [(each, fields) for each, fields in self.inventory.tables if self.may_see(each.metadata)]

    def remembered(self, name: Hashable, compute: Callable[[], Result]) -> Result:
        """Cache a costly result that depends only on the stored documents and the caller's groups."""
        snapshot = self.snapshot
        key = (name, snapshot.layout.id, snapshot.generation, snapshot.stamp, frozenset(self.groups))
        return self.store.remembered(key, compute)

    def may_see(self, metadata: dict[str, object]) -> bool:
        access = metadata.get("access")
        return access is None or (isinstance(access, list) and not set(access).isdisjoint(self.groups))

    def wait_for_keywords(self) -> None:
        self.store.derived(self.snapshot.layout).keywords.levels(self.snapshot)

    def prepare(self) -> None:
        """Build the keyword index and sketch every vector now, so that no later question has to."""
        self.wait_for_keywords()
        for embedder in () if self.is_exact else self.embedders:
            self._sketches(embedder, self.parents.parents_passing(EVERYTHING))

    def _parents_passing(self) -> np.ndarray | None:
        """The sections within the limit, or None if there is no limit."""
        if (where := self.limit) == EVERYTHING:
            return None
        passing = partial(self.parents.parents_passing, where)
        return self.remembered(("passing", where, len(self.parents)), passing)

    def _passing(self, hits: Sequence[Hit], where: Filter) -> list[Hit]:
        parents = {
            found["parent"]
            for found in self.store.catalog.evidence(hits)
            if matches(where, fields_of(found["doc_id"], found["metadata"]), found["document"])
        }
        return [hit for hit in hits if hit.parent in parents]

    def _shortlist(self, embedder: Embedder, vector: np.ndarray, count: int) -> dict[int, int]:
        """The chunks within the limit that seem the nearest by their sketches, each with its section."""
        parents = self.parents.parents_passing(all_of([self.limit, self._embedded]))
        return self._sketches(embedder, parents).shortlist(vector, parents, count)

    def _sketches(self, embedder: Embedder, parents: np.ndarray) -> Sketches:
        """The embedder's sketches, with those of these sections that have been embedded."""
        sketches = self.inventory.sketches_of(self.snapshot.layout, embedder)
        if len(lacking := sketches.lacking(parents)):
            waiting = self._unembedded([Hit(0, parent, 0) for parent in lacking.tolist()])
            sketches.add(self.store.catalog, np.setdiff1d(lacking, list(waiting)))
        return sketches

    @cached_property
    def _embedded(self) -> Filter:
        """Leaves out documents that have yet to be embedded. It only saves time, so it need not name all."""
        layout = self.snapshot.layout
        waiting = self.store.catalog.some_unembedded(layout, MOST_WAITING) if self.snapshot.is_filling else []
        return Without(frozenset(waiting)) if waiting else EVERYTHING

    @cached_property
    def _in_force(self) -> Filter:
        """The filter that leaves out the versions which are not in force at this view's time."""
        if not self.timeline and self.when["mode"] != "expired":
            return EVERYTHING
        left_out = self.remembered(
            f"left out {self.when} {self._where} {self._picked}",
            lambda: self.timeline.left_out(self.when, self._where, self._picked),
        )
        versions = Without(left_out) if left_out else EVERYTHING
        if self.when["mode"] != "expired":
            return versions
        # A document with no dates never expires. A period asks what expired in it, and a day what had by
        # then.
        first, last = self.when["periods"][0][0], self.when["periods"][-1][1]
        ended = {"$lte": last} | ({"$gte": first} if first < last else {})
        return all_of([versions, parse_filters({"valid_to": ended})])

    @cached_property
    def _keywords(self) -> tuple[Keywords, Keywords]:
        # A new replica takes minutes to build its index of a large shared catalog.
        patient = not (self.settings.catalog_url and self.settings.fallbacks)
        if levels := self.store.derived(self.snapshot.layout).keywords.levels(self.snapshot, patient=patient):
            return levels
        warn(
            "This server is still building its keyword index, so it searched by meaning alone. "
            "It may miss a document that you name or ask it to list."
        )
        return Keywords.empty(), Keywords.empty()


class EmptyView(View):
    """The view of a home with no documents. It lets a graph answer from its other sources alone."""

    is_empty = True

    @classmethod
    def of(cls, store: Store, groups: Sequence[str], when: When | None) -> "EmptyView":
        store = copy(store)
        store.catalog = Catalog(_NoDatabase(store.settings.home / "catalog.sqlite"))
        layout = Layout("", Recipe.wanted(store.settings, None), encoders=())
        return cls(
            store, Snapshot(layout, 0, "", has_restricted=False, multilingual=False), EVERYTHING, groups, when
        )

    @property
    def languages(self) -> list[str]:
        return [DEFAULT]

    @cached_property
    def _keywords(self) -> tuple[Keywords, Keywords]:
        return Keywords.empty(), Keywords.empty()


class _NoDatabase(Database):
    """Reading a catalog that does not exist would create it, and a question must not make a home."""

    def exists(self) -> bool:
        return False

    def rows(self, *query: Any, **parameters: Any) -> list[Any]:
        return []


def _freshness(found: Passage) -> float:
    return seconds_of(found["metadata"].get("freshness_ts"))
