"""Apply a plan to the store, or build a new layout beside the one that answers.

Vectors are committed as they are made, then each batch of documents, and the derived indexes follow.
So a run that is cut short leaves a store that answers, and the next one embeds nothing twice.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from filelock import FileLock, Timeout
from tqdm import tqdm

from ..core import ModelError, StoreError
from ..core.progress import announce, progress_bar
from ..core.trace import warn
from .catalog_writer import CatalogWriter
from .embedders import resolve
from .layout import Layout, Recipe
from .plan import Plan
from .preparation import Preparation
from .records import Record
from .report import Report
from .store import Store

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
        moment = self._catalog.moment()
        layout = moment.layout if moment else None
        if layout:
            self._catch_up(layout)  # while a folder that is ahead of a restored catalog still shows it
        elif plan.report.added:
            multilingual = plan.foreign_characters > FOREIGN_SHARE * plan.characters
            layout = self._new_layout(self._store.wanted_recipe(None), multilingual)
            self._write.activate(layout, multilingual)

        # A file is recorded before its documents, and stamped only after the last of them.
        self._write.put_files([row | {"stamp": None} for row in plan.files])
        self._write.drop(sorted(plan.dropped), plan.gone)
        unfinished = self._catalog.unfinished(layout) if layout and finish else []
        adding = bool(plan.report.added or plan.report.changed or unfinished)
        if layout and adding:
            self._add(layout, plan, unfinished)
        self._write.put_files(plan.files)
        if layout:
            self._finish(layout, changed=adding or bool(plan.dropped))

    def rebuild(self, recipe: Recipe, report: Report) -> None:
        layout = self._new_layout(recipe, self._is_multilingual())
        preparation = Preparation(self._store, layout, report)
        with _indexing(self._catalog.totals().characters) as bar:
            for batch in _batches(self._catalog.records(), lambda item: item[1]):
                ids, records = zip(*batch, strict=True)
                sections = preparation.sections(records, bar)
                self._write.add_sections(layout, dict(zip(ids, sections, strict=True)))
        self._finish(layout, changed=True)

    def _add(self, layout: Layout, plan: Plan, unfinished: Sequence[int]) -> None:
        """An unfinished document is stored again, which is how the derived indexes learn of what it gains."""
        preparation = Preparation(self._store, layout, plan.report)
        again = ((record, number) for number, record in self._catalog.records(unfinished))
        with _indexing(plan.characters) as bar:
            # The second is read only after the first is stored, which may have replaced some of it.
            for pending in (plan.pending(), again):
                for batch in _batches(pending, lambda item: item[0]):
                    records = [record for record, _ in batch]
                    added = list(zip(records, preparation.sections(records, bar), strict=True))
                    self._write.add_documents(layout, added, [old for _, old in batch if old is not None])
                    self._catch_up(layout)

    def _new_layout(self, recipe: Recipe, multilingual: bool) -> Layout:
        recipe.check()
        self._store.chat_for(recipe)  # refuses before anything is loaded or stored
        names = dict.fromkeys(
            resolve(name, multilingual) for name in (recipe.embedder, *recipe.extra_embedders)
        )
        members = [
            self._store.embedders.register(name, place > 0, self._catalog, self._write)
            for place, name in enumerate(names)
        ]
        return self._write.add_layout(recipe, members)

    def _catch_up(self, layout: Layout) -> None:
        for derived in self._store.derived(layout):
            derived.catch_up(self._catalog.generation())

    def _finish(self, layout: Layout, changed: bool) -> None:
        self._catch_up(layout)
        multilingual = self._is_multilingual()
        self._write.activate(layout, multilingual)
        if changed:
            self._write.sweep(layout)
            for derived in self._store.derived(layout):
                derived.remove_other_layouts()
            # Export the reranker now, so that asking needs neither torch nor the network.
            try:
                self._store.reranker(multilingual).prepare()
            except ModelError as error:
                warn(f"The documents are stored, but the reranker is not ready. {error}")

    def _is_multilingual(self) -> bool:
        totals = self._catalog.totals()
        return totals.foreign > FOREIGN_SHARE * totals.characters


@contextmanager
def writing(store: Store) -> Iterator[Writer]:
    """The one writer of a home. A second one waits here."""
    home = store.settings.home
    lock = FileLock(home / "writer.lock")
    try:
        if not home.exists():
            home.mkdir(parents=True, exist_ok=True)
            (home / ".gitignore").write_text("*\n")  # the catalog holds the documents' text
        try:
            lock.acquire(timeout=0)
        except Timeout:
            announce("Another ingestion is running in this home. Waiting for it to end.")
            lock.acquire()
        try:
            store.catalog.database.create()
            yield Writer(store)
        finally:
            lock.release()
    except OSError as error:
        raise StoreError(
            f"Cannot write in {home}: {error.strerror or error}. "
            "Free some space, or choose another LASTRO_HOME."
        ) from None


def _indexing(characters: int) -> tqdm:
    return progress_bar("Indexing", characters, " characters", unit_scale=True)


def _batches(items: Iterable[Item], record_of: Callable[[Item], Record]) -> Iterator[list[Item]]:
    batch, characters = [], 0
    for item in items:
        batch.append(item)
        characters += max(200, len(record_of(item).text))
        if characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
