"""What a process knows of every document: its metadata, its versions, its tables and its vectors' sketches.

It is read from the catalog once, and then follows the catalog's changes, so an ingestion costs a question
only as much as it changed. It holds restricted documents too, and `View` shows each caller their own.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from cachetools import LRUCache

from ..core.evidence import shown_name
from .building.layout import Layout
from .engines.sketches import Sketches
from .filters import Fields, Scalar, fields_of, leaves
from .identity import Identity
from .model import VALIDITY_FIELDS, Embedder, StoredTable
from .storage.catalog import Catalog, Snapshot
from .storage.tables import WORDS
from .versions import Families

Audience = tuple[str, ...] | None  # the groups that may read a document; None means everyone
Counts = dict[str, Counter[Scalar]]  # for each field, how many documents have each value

MOST_NAMES = 500_000  # in the identities that are kept, which then take about 50 MB


class Listed(NamedTuple):
    id: int
    digest: str  # what a caller knows it by. Ids run in order, so they would tell how many others there are
    location: str
    key: str
    doc_id: str
    characters: int
    metadata: dict[str, Any]
    named: bool

    @property
    def name(self) -> str:
        return shown_name(self.doc_id, self.metadata)

    @property
    def title(self) -> str:
        return str(self.metadata.get("title") or self.name)


class Identities:
    """What the documents that were last asked about are called. A stored document never changes."""

    def __init__(self) -> None:
        self._known: LRUCache[int, Identity] = LRUCache(MOST_NAMES, _size_of)
        self._using = threading.Lock()

    def of(self, documents: Collection[int], catalog: Catalog) -> dict[int, Identity]:
        with self._using:
            known = {number: self._known[number] for number in documents if number in self._known}
        read = catalog.identities([number for number in documents if number not in known])
        with self._using:
            self._known.update(read)
        return dict(sorted((known | read).items()))

    def forget(self, document: int) -> None:
        with self._using:
            self._known.pop(document, None)


@dataclass(frozen=True)
class Inventory:
    """The documents at a generation or later. A change makes a new one, so searches need no lock."""

    generation: int = 0
    stamp: str = ""
    documents: dict[int, Listed] = field(default_factory=dict)
    counts: dict[Audience, Counts] = field(default_factory=dict)
    families: Families = field(default_factory=Families)
    # Each table, with the fields that a filter is tested on.
    tables: Sequence[tuple[StoredTable, Fields]] = ()
    # These are filled as they are needed, and pass from each inventory to the next.
    sketches: dict[tuple[str, Embedder], Sketches] = field(default_factory=dict)  # by layout and embedder
    cards: dict[int, Any] = field(default_factory=dict)  # what the library has worked out of each document
    identities: Identities = field(default_factory=Identities)

    def sketches_of(self, layout: Layout, embedder: Embedder) -> Sketches:
        """Those of other layouts are let go."""
        for key in [key for key in list(self.sketches) if key[0] != layout.id]:
            self.sketches.pop(key, None)
        key = (layout.id, embedder)
        return self.sketches.get(key) or self.sketches.setdefault(key, Sketches(embedder))

    def at(self, snapshot: Snapshot, catalog: Catalog) -> "Inventory":
        """This inventory with the changes up to a snapshot. It may hold some of them already."""
        added, dropped = None, []  # a new inventory reads every document
        if self.stamp:
            added, dropped = catalog.changes(self.generation, snapshot.generation, WORDS)
        fresh = [Listed(*row) for row in catalog.descriptions(added) if row.id not in self.documents]
        gone = {number: self.documents[number] for number in dropped if number in self.documents}
        moved = replace(self, generation=snapshot.generation, stamp=snapshot.stamp)
        if not fresh and not gone:
            return moved
        documents = self.documents | {each.id: each for each in fresh}
        for number in gone:
            del documents[number]
            self.cards.pop(number, None)
            self.identities.forget(number)
        dated = [each for each in fresh if not VALIDITY_FIELDS.isdisjoint(each.metadata)]
        # A document with no dates is a version too, if it shares its doc_id with one that has some.
        names = {each.doc_id for each in dated if each.named}
        names |= {each.doc_id for each in fresh if each.named and each.doc_id in self.families}
        namesakes = [documents[number] for number in catalog.named(sorted(names)) if number in documents]
        fresh_ids = {each.id for each in fresh}
        tables = [
            (each, _fields_of_table(each)) for each in catalog.tables(added) if each.document in fresh_ids
        ]
        return replace(
            moved,
            documents=documents,
            counts=_recounted(self.counts, fresh, list(gone.values())),
            families=self.families.changed([*dated, *namesakes], gone),
            tables=[pair for pair in self.tables if pair[0].document not in gone] + tables,
        )


class InventoryKeeper:
    """Keeps a process's one inventory."""

    def __init__(self) -> None:
        self._latest, self._updating = Inventory(), threading.Lock()

    def at(self, snapshot: Snapshot, catalog: Catalog) -> Inventory:
        with self._updating:
            latest = self._latest
            if (latest.generation, latest.stamp) != (snapshot.generation, snapshot.stamp):
                if catalog.stamp(latest.generation) != latest.stamp:  # it is new, or a backup was restored
                    self._latest = Inventory().at(snapshot, catalog)
                elif latest.generation < snapshot.generation:
                    self._latest = latest.at(snapshot, catalog)
            return self._latest


def _recounted(
    before: dict[Audience, Counts], fresh: Sequence[Listed], gone: Sequence[Listed]
) -> dict[Audience, Counts]:
    """Only the counts that change are copied."""
    changed: dict[Audience, Counts] = defaultdict(dict)
    for documents, step in ((fresh, 1), (gone, -1)):
        for document in documents:
            access = document.metadata.get("access")
            audience = None if access is None else tuple(access) if isinstance(access, list) else ()
            own = changed[audience]
            for name, value in leaves({**document.metadata, "doc_id": document.doc_id}):
                if name not in own:
                    own[name] = Counter(before.get(audience, {}).get(name, ()))
                own[name][value] += step
                if not own[name][value]:
                    del own[name][value]
    return before | {
        audience: {name: values for name, values in (before.get(audience, {}) | own).items() if values}
        for audience, own in changed.items()
    }


def _size_of(identity: Identity) -> int:
    return min(10 + len(identity.claims), MOST_NAMES)  # the cache refuses what is larger than itself


def _fields_of_table(stored: StoredTable) -> Fields:
    sheet = stored.table.sheet
    return fields_of(stored.doc_id, stored.metadata | ({"sheet": sheet} if sheet else {}))
