"""Todo."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, TypeVar

from langchain_core.runnables.config import ContextThreadPoolExecutor
from tqdm import tqdm

from ...core import ModelError
from ...core.progress import progress_bar
from ...core.trace import warn
from ..engines.vectors import VectorIndex
from ..model import Embedder, Record, Report, digest_of
from ..storage.catalog import Catalog
from ..storage.catalog_writer import CatalogWriter
from ..store import Store
from ..syncing.plan import Plan
from .chunks_and_vectors import Preparation
from .embedders import resolve
from .layout import Layout, Recipe

Item = TypeVar("Item")

BATCH_CHARACTERS = 400_000
# Past this share of its text a corpus is not English. Below it lie quotations and wrong guesses.
FOREIGN_SHARE = 0.03


class Writer:
    def __init__(self, store: Store) -> None:
        self._store, self._catalog = store, store.catalog
        self._write = CatalogWriter(store.catalog.database)

    def apply(self, plan: Plan, *, finish: bool) -> None:
        """With `finish`, the chat model is also asked for what it failed to write in earlier runs."""
        snapshot = self._catalog.snapshot()
        layout = snapshot.layout if snapshot else None
        handover = plan_handover(plan, self._catalog)
        if layout:
            self._release_retired(layout)
            self._catch_up(layout)  # while a folder that is ahead of a restored catalog still shows it
        elif plan.report.added:
            multilingual = plan.foreign_characters > FOREIGN_SHARE * plan.characters
            recipe = self._store.wanted_recipe(None)
            layout = self._write.add_layout(recipe, self._embedders(recipe, multilingual))
            self._write.activate(layout, multilingual)

        self._write.begin(plan.files, plan.gone, handover.at_once)
        unfinished = self._catalog.unfinished(layout) if layout and finish else []
        if layout and (plan.report.added or plan.report.changed or unfinished):
            self._add(layout, plan, handover.after, unfinished)
        self._write.end(plan.files)
        if layout:
            self._finish(layout)
        else:  # a run that removed the last document may have been cut short
            self._sweep(None)

    def rebuild(self, recipe: Recipe, report: Report) -> None:
        if snapshot := self._catalog.snapshot():
            self._release_retired(snapshot.layout)
        layout = self._layout_to_build(recipe)
        preparation, lacking = Preparation(self._store, layout, report), self._catalog.lacking(layout)
        with _indexing(sum(row.characters for row in lacking)) as bar:
            stored = self._catalog.records([row.id for row in lacking])
            for batch in _batches((record, number) for number, record in stored):
                records, ids = zip(*batch, strict=True)
                sections = preparation.sections(records, bar)
                self._write.add_sections(layout, dict(zip(ids, sections, strict=True)))
        self._finish(layout, retire=True)

    def _add(
        self, layout: Layout, plan: Plan, leaving: Mapping[int, list[int]], unfinished: Sequence[int]
    ) -> None:
        """An unfinished document is stored again, which is how the derived indexes learn of what it gains."""
        preparation = Preparation(self._store, layout, plan.report)
        given = ((record, leaving.get(position, [])) for position, (record, _) in enumerate(plan.pending()))
        again = ((record, [number]) for number, record in self._catalog.records(unfinished))
        with _indexing(plan.characters) as bar, self._following(layout) as follow:
            # The second is read only after the first is stored, which may have replaced some of it.
            for pending in (given, again):
                for batch in _batches(pending):
                    records = [record for record, _ in batch]
                    added = list(zip(records, preparation.sections(records, bar), strict=True))
                    self._write.add_documents(layout, added, [old for _, olds in batch for old in olds])
                    del added  # a large document's chunks, which the indexes read back a few at a time
                    follow()

    @contextmanager
    def _following(self, layout: Layout) -> Iterator[Callable[[], None]]:
        """The derived indexes take in each batch while the next one is encoded."""
        with ContextThreadPoolExecutor(1) as background:
            running: list[Future[None]] = []

            def follow() -> None:
                if running:
                    running.pop().result()
                running.append(background.submit(self._catch_up, layout))

            yield follow
            for last in running:
                last.result()

    def _layout_to_build(self, recipe: Recipe) -> Layout:
        """The one that a killed run left half built, if it has this recipe; else a new one."""
        members = self._embedders(recipe, self._is_multilingual())
        wanted, rows = (recipe, [member.id for member in members]), self._catalog.layouts()
        spare = [row for row in rows if not row.active]
        same = next(
            (row.id for row in spare if (Recipe.from_json(row.recipe), row.embedders) == wanted), None
        )
        self._store.remove_derived(but=[row.id for row in rows if row.active or row.id == same])
        self._write.drop_layouts([row.id for row in spare if row.id != same])
        return Layout(same, recipe, tuple(members)) if same else self._write.add_layout(recipe, members)

    def _embedders(self, recipe: Recipe, multilingual: bool) -> list[Embedder]:
        recipe.check()
        self._store.chat_for(recipe)  # refuses before anything is loaded or stored
        names = dict.fromkeys(
            resolve(name, multilingual) for name in (recipe.embedder, *recipe.extra_embedders)
        )
        return [
            self._store.embedders.register(name, place > 0, self._catalog, self._write)
            for place, name in enumerate(names)
        ]

    def _catch_up(self, layout: Layout) -> None:
        for derived in self._store.derived(layout):
            derived.follow(self._catalog.generation())

    def _finish(self, layout: Layout, *, retire: bool = False) -> None:
        self._catch_up(layout)
        if isinstance(vectors := self._store.derived(layout)[0], VectorIndex):
            vectors.take_checksums()
        multilingual = self._is_multilingual()
        self._write.activate(layout, multilingual, retire=retire)
        self._sweep(multilingual)

    def _sweep(self, multilingual: bool | None) -> None:
        """What a run does last, and so the next one does if this one is killed."""
        rows, generation = self._catalog.layouts(), self._catalog.generation()
        if any(row.active and row.swept != generation for row in rows):
            if multilingual is not None:
                self._prepare_reranker(multilingual)
            self._keep_only([row.id for row in rows if row.active or row.retired])
        else:
            self._store.remove_collections(but=[row.id for row in rows])

    def _prepare_reranker(self, multilingual: bool) -> None:
        """Export it now, so that asking needs neither torch nor the network."""
        try:
            self._store.reranker(multilingual).prepare()
        except ModelError as error:
            warn(f"The documents are stored, but the reranker is not ready. {error}")

    def _release_retired(self, active: Layout) -> None:
        if any(row.retired for row in self._catalog.layouts()):
            self._keep_only([active.id])

    def _keep_only(self, layout_ids: Sequence[str]) -> None:
        self._store.remove_derived(but=layout_ids)
        self._write.sweep(layout_ids)

    def _is_multilingual(self) -> bool:
        totals = self._catalog.totals()
        return totals.foreign > FOREIGN_SHARE * totals.characters


def _indexing(characters: int) -> AbstractContextManager[tqdm]:
    return progress_bar("Indexing", characters, " characters", unit_scale=True)


def _batches(items: Iterable[tuple[Record, Item]]) -> Iterator[list[tuple[Record, Item]]]:
    """They grow with a long run, since each costs the derived indexes a save of all that they hold."""
    batch, size, done = [], 0, 0
    for item in items:
        batch.append(item)
        size += max(200, len(item[0].text))
        if size >= max(BATCH_CHARACTERS, done // 16):
            yield batch
            batch, size, done = [], 0, done + size
    if batch:
        yield batch


Access = frozenset[str] | None  # None is everyone


class Handover(NamedTuple):
    at_once: list[int]
    after: dict[int, list[int]]  # by the successor's position among the plan's pending documents


def plan_handover(plan: Plan, catalog: Catalog) -> Handover:
    """A changed or moved document answers until its successor does, unless that one has fewer readers."""
    if not plan.report.changed and not (plan.gone and plan.report.added):
        return Handover(sorted(plan.dropped), {})
    successors: dict[int | str, list[tuple[int, Access]]] = defaultdict(list)
    replaced = set()
    for position, (record, old) in enumerate(plan.pending()):
        replaced.add(old)
        for sign in (old, *(_signs(record) if plan.gone else ())):
            if sign is not None:
                successors[sign].append((position, _access(record)))
    # Many may share a sign. Each access is kept once, with the last position that has it.
    last = {sign: {access: position for position, access in found} for sign, found in successors.items()}

    gone, handover = set(plan.gone), Handover([], defaultdict(list))
    for number, record in catalog.records(sorted(plan.dropped | (replaced - {None}))):
        signs = _signs(record) if record.location in gone else (number,)
        heirs = next((last[sign] for sign in signs if sign in last), {})
        if heirs and not any(_narrows(_access(record), access) for access in heirs):
            handover.after[max(heirs.values())].append(number)
        else:
            handover.at_once.append(number)
    return handover


def _signs(record: Record) -> tuple[str, str]:
    """What a document is known by at another path: its text, or else its name."""
    return f"text {digest_of(record.text)}", f"name {record.doc_id}"


def _access(record: Record) -> Access:
    return frozenset(record.metadata["access"]) if "access" in record.metadata else None


def _narrows(old: Access, new: Access) -> bool:
    return new is not None and (old is None or not old <= new)
