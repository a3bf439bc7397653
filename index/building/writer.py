"""Apply a plan to the store, or build a new layout beside the one that answers.

Each batch of documents is committed with the list of the vectors that it lacks, and then the derived indexes
catch up. So an interrupted run leaves a store that still answers, and the next run embeds nothing twice.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeVar

from tqdm import tqdm

from ...core import ModelError
from ...core.progress import announce, progress_bar
from ...core.trace import warn
from ..engines.clusters import import_faiss
from ..model import Embedder, Record, Report, digest_of
from ..storage.catalog_writer import CatalogWriter
from ..storage.database import batches
from ..store import Store
from ..syncing.plan import Plan
from .chunks_and_vectors import Preparation
from .embedders import resolve
from .filler import Filler, refusals_in
from .following import following
from .layout import Layout, Recipe
from .pictures import draw_missing

Item = TypeVar("Item")

REINDEXING = "reindex"  # the lock of whoever builds a layout aside
BATCH_CHARACTERS = 400_000
PICTURE_CHARACTERS = 2000  # what a picture counts for, so that a batch holds a few hundred at most
# A corpus counts as multilingual when more than this share of its text is not English. The share is a rule of
# thumb that leaves room for quotations and for wrong guesses of a language.
FOREIGN_SHARE = 0.03


class Writer:
    """The caller holds the catalog's writer lock, `Database.writing`, while it applies a plan."""

    def __init__(self, store: Store) -> None:
        self._store, self._catalog = store, store.catalog
        self._write = CatalogWriter(store.catalog.database)

    def apply(self, plan: Plan, *, finish: bool) -> None:
        """Carry out a plan. With `finish`, also ask the chat model for what it failed to write before."""
        snapshot = self._catalog.snapshot()
        layout = snapshot.layout if snapshot else None
        handover = _plan_handover(plan)
        if layout:
            self._release_retired(layout)
            # This comes before any write, while an index that is ahead of a restored catalog can still be
            # noticed.
            self._store.catch_up(layout)
        elif plan.report.added:
            multilingual = plan.foreign_weight > FOREIGN_SHARE * plan.weight
            recipe = self._store.wanted_recipe(None)
            layout = self._write.add_layout(recipe, self._embedders(recipe, multilingual))
            self._write.activate(layout, multilingual)

        if plan.cleared or plan.skipped:
            self._write.replace_skipped(sorted(plan.cleared), plan.skipped)
        self._write.begin(plan.files, plan.gone, handover.at_once)
        unfinished = self._catalog.unfinished(layout) if layout and finish else []
        if layout and (plan.report.added or plan.report.changed or unfinished):
            self._add(layout, plan, handover.after, unfinished)
        self._write.end(plan.files)
        if layout:
            self._finish(layout, is_first=snapshot is None)
        else:  # finish the work of an interrupted run that removed the last document
            self._sweep(None)

    def rebuild(self, report: Report) -> None:
        """Build a layout with the wanted recipe from the stored documents, and then switch to it.

        It holds the writer's lock only while it chunks, so documents may come and go meanwhile.
        """
        database, waiting = self._catalog.database, "Another reindex is running. Waiting for it to end."
        with database.locked(REINDEXING, lambda: announce(waiting)):
            with database.writing():
                if snapshot := self._catalog.snapshot():
                    self._release_retired(snapshot.layout)
                layout = self._layout_to_build(self._store.wanted_recipe(snapshot and snapshot.layout.recipe))
            self._fill_aside(layout, report)  # what an interrupted run left
            done: set[int] = set()  # a document with no text gets no sections, and would be lacking for ever
            while True:
                with database.writing():
                    if not (lacking := [row for row in self._catalog.lacking(layout) if row.id not in done]):
                        self._check_refusals(layout)
                        return self._finish(layout, retire=True)
                    if layout.recipe.has_pictures:
                        draw_missing(self._catalog, self._write, self._store.settings)
                self._add_aside(layout, lacking, report)
                done.update(row.id for row in lacking)

    def _add_aside(self, layout: Layout, lacking: Sequence[Any], report: Report) -> None:
        preparation = Preparation(self._store, layout, report)
        with _indexing(sum(row.characters for row in lacking)) as bar:
            for rows in batches(lacking, lambda row: max(200, row.characters), BATCH_CHARACTERS):
                with self._catalog.database.writing():
                    stored = self._catalog.records([row.id for row in rows])
                    if layout.recipe.has_pictures:
                        stored = ((number, self._catalog.whole(record, number)) for number, record in stored)
                    for batch in _batches((record, number) for number, record in stored):
                        records, ids = zip(*batch, strict=True)
                        chunked = preparation.sections(records)
                        self._write.add_sections(layout, dict(zip(ids, chunked, strict=True)))
                self._fill_aside(layout, report)
                bar.update(sum(row.characters for row in rows))

    def _fill_aside(self, layout: Layout, report: Report) -> None:
        filler = Filler(self._store, layout, report)
        filler.fill(lambda _: REINDEXING, lambda _: None)
        if failure := filler.failure():  # the layout that answers may have all its vectors
            raise ModelError(failure)

    def _check_refusals(self, layout: Layout) -> None:
        """Tell of the refused texts. If most were refused, the fault is the embedder's, and not theirs."""
        refused = self._catalog.refused(layout)
        if refused and 2 * len(refused) > self._catalog.count_entries(layout):
            self._write.drop_layouts([layout.id])  # so that the next reindex tries them again
            raise ModelError(
                "The embedder refused most of the texts, so the index is left as it was. Check that it takes "
                f"texts as long as `chunk_size`. The provider said: {refused[0].reason}"
            )
        for refusal in refusals_in(self._catalog, layout):
            warn(refusal)

    def _add(
        self, layout: Layout, plan: Plan, leaving: Mapping[int, list[int]], unfinished: Sequence[int]
    ) -> None:
        """Store the plan's documents, and then the `unfinished` ones, which lack generated texts.

        Those are stored anew because the derived indexes only notice documents that are added or dropped.
        """
        preparation = Preparation(self._store, layout, plan.report)
        given = ((record, leaving.get(position, [])) for position, (record, _) in enumerate(plan.pending()))
        stored = self._catalog.records(unfinished)
        again = ((self._catalog.whole(record, number), [number]) for number, record in stored)
        keywords = self._store.derived(layout).keywords
        with (
            _indexing(plan.characters) as bar,
            following(lambda: keywords.follow(self._catalog.generation())) as follow,
        ):
            # `again` is read only after `given` is stored, which may have replaced some of its documents.
            for pending in (given, again):
                for batch in _batches(pending):
                    records = [record for record, _ in batch]
                    added = list(zip(records, preparation.sections(records), strict=True))
                    self._write.add_documents(layout, added, [old for _, olds in batch for old in olds])
                    del added  # frees a large document's chunks before the indexes read them back
                    bar.update(sum(len(record.text) for record in records))
                    follow()

    def _layout_to_build(self, recipe: Recipe) -> Layout:
        """The layout that an interrupted run left half built, if it has this recipe, or else a new one."""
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
        self._store.chat_for(recipe)  # raises before anything is loaded or stored, if one is missing
        names = dict.fromkeys(
            resolve(name, multilingual) for name in (recipe.embedder, *recipe.extra_embedders)
        )
        if recipe.late_encoders:
            import_faiss()
        return [
            self._store.embedders.register(name, place > 0, self._catalog, self._write)
            for place, name in enumerate([*names, *recipe.late_encoders])
        ]

    def _finish(self, layout: Layout, *, retire: bool = False, is_first: bool = False) -> None:
        if is_first and self._catalog.first_unembedded(layout, 0) is not None:
            # There is no vector to add or to drop yet, and the first questions would wait while Chroma loads.
            self._store.derived(layout).keywords.follow(self._catalog.generation())
        else:
            self._store.catch_up(layout, checksums=True)
        multilingual = self._is_multilingual()
        self._write.activate(layout, multilingual, retire=retire)
        self._sweep(multilingual)

    def _sweep(self, multilingual: bool | None) -> None:
        """Delete what no layout uses. If a run is killed before this, the next run does it."""
        rows = self._catalog.layouts()
        if self._catalog.is_sweep_due():
            if multilingual is not None:
                self._prepare_reranker(multilingual)
            kept = [row.id for row in rows if row.active or row.retired]
            self._keep_only(
                [row.id for row in rows] if len(kept) < len(rows) and self._is_reindexing() else kept
            )
        else:
            self._store.remove_collections(but=[row.id for row in rows])

    def _is_reindexing(self) -> bool:
        """Whether another is building a layout, which is then no leftover."""
        with self._catalog.database.claimed(REINDEXING) as is_free:
            return not is_free

    def _prepare_reranker(self, multilingual: bool) -> None:
        """Export the reranker now, so that asking a question needs no network."""
        try:
            self._store.reranker(multilingual).prepare()
        except ModelError as error:
            warn(f"The documents are stored, but the reranker is not ready. {error}")

    def _release_retired(self, active: Layout) -> None:
        """Delete the layout that the last reindex replaced, which was kept for searches under way."""
        if any(row.retired for row in self._catalog.layouts()):
            self._keep_only([active.id])

    def _keep_only(self, layout_ids: Sequence[str]) -> None:
        self._store.remove_derived(but=layout_ids)
        self._write.sweep(layout_ids)

    def _is_multilingual(self) -> bool:
        totals = self._catalog.totals()
        return totals.foreign_weight > FOREIGN_SHARE * totals.weight


def _indexing(characters: int) -> AbstractContextManager[tqdm]:
    return progress_bar("Indexing", characters, " characters", unit_scale=True)


def _batches(items: Iterable[tuple[Record, Item]]) -> Iterator[list[tuple[Record, Item]]]:
    """Batches grow during a long run, since the derived indexes save all that they hold after each one."""
    batch, size, done = [], 0, 0
    for item in items:
        batch.append(item)
        size += max(200, len(item[0].text)) + PICTURE_CHARACTERS * len(item[0].pictures)
        if size >= max(BATCH_CHARACTERS, done // 16):
            yield batch
            batch, size, done = [], 0, done + size
    if batch:
        yield batch


Access = frozenset[str] | None  # the groups that may read a document; None means everyone


class Handover(NamedTuple):
    """When each stored document leaves: at once, or in the transaction that stores its successor."""

    at_once: list[int]
    after: dict[int, list[int]]  # by the successor's position among the plan's pending documents


def _plan_handover(plan: Plan) -> Handover:
    """A changed or moved document answers until its successor is stored, unless that has fewer readers."""
    if not plan.report.changed and not (plan.gone and plan.report.added):
        return Handover(sorted(plan.dropped), {})
    successors: dict[int | str, list[tuple[int, Access]]] = defaultdict(list)
    replaced = set()
    for position, (record, old) in enumerate(plan.pending()):
        replaced.add(old)
        for sign in (old, *(_signs(record) if plan.gone else ())):
            if sign is not None:
                successors[sign].append((position, _access(record)))
    # Many documents can share a sign, so keep only the last position for each distinct access.
    last = {sign: {access: position for position, access in found} for sign, found in successors.items()}

    gone, handover = set(plan.gone), Handover([], defaultdict(list))
    for number, record in plan.catalog.records(sorted(plan.dropped | (replaced - {None}))):
        signs = _signs(record) if record.location in gone else (number,)
        heirs = next((last[sign] for sign in signs if sign in last), {})
        if heirs and not any(_narrows(_access(record), access) for access in heirs):
            handover.after[max(heirs.values())].append(number)
        else:
            handover.at_once.append(number)
    return handover


def _signs(record: Record) -> tuple[str, str]:
    """What a moved document is recognised by: its text or, failing that, its doc_id."""
    return f"text {digest_of(record.text)}", f"name {record.doc_id}"


def _access(record: Record) -> Access:
    return frozenset(record.metadata["access"]) if "access" in record.metadata else None


def _narrows(old: Access, new: Access) -> bool:
    return new is not None and (old is None or not old <= new)
