"""`Index`, through which users add documents, remove them, and see what is stored."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from tempfile import TemporaryFile
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from ..core import InputError, ModelError, Settings
from ..core.text.decoding import clean
from ..core.trace import Trace, tracing, warn
from .building.filler import Filler, refusals_in
from .building.layout import CHUNKING
from .building.writer import Writer
from .facets import check_exclusions
from .filters import parse_filters
from .library import only, visible_skipped
from .metadata.extraction import AnswerStore, Extraction, extraction_chat
from .metadata.outside import OutsideMetadata
from .metadata.path_rules import RuleBook
from .model import Report, SkippedFile
from .provenance import Reach, erase_removed
from .storage.catalog import Snapshot
from .storage.history import HistoryStore
from .storage.tables import FORMAT_VERSION, GONE
from .store import Store
from .syncing.files import FileSync, is_folder
from .syncing.langchain_documents import Source, listed_paths, plan_documents
from .syncing.moves import files_here, folders_elsewhere, plan_moves
from .syncing.plan import Plan
from .syncing.read_ahead import ReadAhead
from .syncing.removal import CHEAP_CHARACTERS, Erasure, plan_removal
from .syncing.replaced_uploads import drop_replaced_uploads
from .syncing.report import complete_report
from .syncing.restricted_copies import drop_unnamed_copies
from .syncing.restricted_originals import remember_originals
from .uploads import Upload, UploadFolder
from .versions import When
from .view import EmptyView, View

EMPTY = "The index is empty. Add documents with `lastro ingest FOLDER`."


class EmptyIndexError(InputError):
    """There is nothing to search yet."""

    pass


class Index:
    """The documents stored under `settings.home`, or at `settings.catalog_url`.

    `embeddings` takes the place of `settings.embedder`, and `llm` that of the settings' fast chat model.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        embeddings: Embeddings | None = None,
        llm: BaseChatModel | None = None,
    ) -> None:
        self.settings = settings or Settings()
        self._store, self._llm = Store(self.settings, embeddings, llm), llm
        self._erasure = Erasure(self._store)

    def ingest(
        self,
        sources: "Source | Iterable[Source]",
        *,
        dry_run: bool = False,
        quiet_seconds: float = 0,
        embed: bool = True,
    ) -> Report:
        """Sync files, folders, Documents and loaders: add, update, and drop what has left those folders.

        With `dry_run`, only report that: nothing is written, and no model is loaded or called. A file that
        changed within the last `quiet_seconds` may still be being written, and is left as it is stored.

        Keywords find the documents as soon as they are stored, and they are embedded afterwards. With
        `embed=False` it returns at that point, and leaves the rest to `embed`.
        """
        snapshot = self._store.catalog.snapshot()
        # A chat model that is needed and missing is refused before any file is read.
        chat = extraction_chat(self.settings, self._llm, dry_run=dry_run)
        if not dry_run:
            self._store.chat_for(snapshot.layout.recipe if snapshot else self._store.wanted_recipe(None))
        with (
            self._reading_ahead([] if dry_run else sources, quiet_seconds) as ahead,
            self._rehearsing() if dry_run else self._planning(finish=True, embed=embed) as (plan, answers),
        ):
            book, known = RuleBook(self.settings, self._store.catalog.database), plan.known_files()
            outside = OutsideMetadata(book.rules)
            paths = plan_documents(plan, sources, outside, self.settings)
            drop_unnamed_copies(plan)
            here = files_here(plan, known, outside)
            sync = FileSync(plan, here, outside, self._settings_to_read(), ahead)
            sync.add(paths, quiet_seconds)
            ahead.close()  # frees its disk space before the long embedding
            outside.warn_of_idle_rules()
            drop_replaced_uploads(plan, known)
            plan_moves(plan, here)
            _resume(plan, known)
            Extraction(self.settings, chat, plan, answers).run()
            complete_report(plan, known)
            if not dry_run:
                sync.remember_skipped()
                book.save()
                if plan.dropped and self._store.catalog.totals().characters <= CHEAP_CHARACTERS:
                    self._erasure.request()
        for path in plan.report.unreadable:
            warn(f"{path}: {plan.report.skipped[path]}")
        return plan.report

    def embed(self) -> Report:
        """Embed the stored documents that lack vectors, sharing the work with others who do the same."""
        self._fill(report := Report())
        return report

    def remove(self, *names: "str | os.PathLike[str]") -> Report:
        """Drop the documents under these paths, or with these doc_ids, and erase them from the home."""
        # Finish an interrupted removal first. Its documents may be dropped already, and their names would
        # then be refused.
        if self._erasure.is_due:
            with self._planning(finish=False) as (plan, _):
                _resume(plan, plan.known_files())
        if not self._store.catalog.skipped():
            self._snapshot()
        with self._planning(finish=False) as (plan, _):
            known = plan.known_files()
            plan_removal(plan, known, [str(name) for name in names])
            self._erasure.request()
            # An uploaded file is a part of the home. It goes first, or a kill would have it ingested again.
            for upload in filter(None, map(Upload.at, plan.gone)):
                UploadFolder(self.settings.home).own(upload).delete()
            _resume(plan, known)
            complete_report(plan, known)
        erase_removed(HistoryStore(self.settings), self._store.catalog)
        return plan.report

    def reindex(self) -> Report:
        """Chunk and embed the stored documents with the current settings. The old index answers meanwhile."""
        self._snapshot()
        with self._advising() as warnings:
            Writer(self._store).rebuild(report := Report(warnings=warnings))
            report.unchanged = self._store.catalog.totals().documents
        return report

    def status(self) -> dict[str, Any]:
        """What is stored, and how, as plain JSON."""
        catalog, status = self._store.catalog, {"home": str(self.settings.home), "documents": 0, "chunks": 0}
        if (snapshot := catalog.snapshot()) is None:
            return status | {"warnings": [EMPTY]}
        layout, recipe, totals = snapshot.layout, snapshot.layout.recipe, catalog.totals()
        unembedded = catalog.count_unembedded(layout).documents
        waiting = (
            f"Only keywords can find {unembedded:,} of the documents, which have yet to be embedded. "
            "If no ingestion is running, the next `lastro ingest` embeds them."
        )
        return status | {
            "documents": totals.documents,
            "chunks": catalog.count_chunks(layout),
            "unembedded": unembedded,
            "restricted": totals.restricted,
            "folders": self._folders(),
            "multilingual": snapshot.multilingual,
            "embedder": layout.embedders[0].name,
            "dimensions": len(layout.embedders[0].probe),
            "extra_embedders": [embedder.name for embedder in layout.embedders[1:]],
            "colbert_index": recipe.colbert_model or False,
            "page_encoder": recipe.has_pictures and recipe.page_encoder,
            "reranker": self._store.reranker(snapshot.multilingual).model,
            "chunking": {name: getattr(recipe, name) for name in CHUNKING},
            "summaries": recipe.summaries and ("written" if recipe.written_summaries else "mean"),
            "doc2query": recipe.doc2query,
            "format_version": FORMAT_VERSION,
            "embedding_version": layout.embedders[0].id,
            "chunking_version": recipe.chunking_version,
            "generation": snapshot.generation,
            "warnings": [waiting] * bool(unembedded) + refusals_in(catalog, layout) + self._advice(),
        }

    def view(
        self,
        filters: Mapping[str, Any] | None = None,
        groups: Sequence[str] = (),
        when: When | None = None,
        documents: Sequence[str] | None = None,
    ) -> View:
        """The index as one caller may search it. This is internal: users search through the retrievers."""
        where = parse_filters(filters)
        view = View(self._store, self._snapshot(), where, _cleaned(groups), when)
        check_exclusions(view, filters or {})
        return view if documents is None else only(view, documents)

    def skipped(self, groups: Sequence[str], *, with_uncertain: bool) -> list[SkippedFile]:
        """The skipped files that one caller may know of. This is internal, for the server."""
        return visible_skipped(self._store.catalog, _cleaned(groups), with_uncertain)

    def uploads(self) -> set[Upload]:
        """The uploads that have been ingested. This is internal, for the server."""
        catalog = self._store.catalog
        return set(filter(None, map(Upload.at, catalog.files() if catalog.database.exists() else ())))

    def readers_of(self, locations: Collection[str]) -> dict[str, list[list[str]]]:
        """The `access` of each document of these files. This is internal, for the server."""
        catalog, found = self._store.catalog, {location: [] for location in locations}
        for row in catalog.descriptions_at(list(locations)) if catalog.database.exists() else ():
            found[row.location].append(row.metadata.get("access", []))
        return found

    def empty_view(self, groups: Sequence[str], when: When | None) -> View:
        return EmptyView.of(self._store, groups, when)

    def reach(self, groups: Sequence[str], databases: Sequence[str]) -> Reach:
        """What a caller may still see of earlier answers. This is internal, for threads and runs."""
        return Reach(self._store.catalog, _cleaned(groups), databases)

    def _snapshot(self) -> Snapshot:
        """Raises if the index is empty, which keeps `remove` and `reindex` from creating a home."""
        if (snapshot := self._store.catalog.snapshot()) is None:
            raise EmptyIndexError(EMPTY)
        return snapshot

    def _settings_to_read(self) -> Settings:
        """Pages are drawn for the encoder that the index has, whatever the settings say."""
        stored = self._store.catalog.snapshot()
        page_encoder = (stored.layout.recipe if stored else self.settings).page_encoder
        return self.settings.model_copy(update={"page_encoder": page_encoder})

    @contextmanager
    def _reading_ahead(self, sources: Any, quiet_seconds: float) -> Iterator[ReadAhead]:
        """Only on a shared catalog, since two readers on one machine would compete for its cores."""
        catalog = self._store.catalog
        with closing(ReadAhead()) as ahead:
            if catalog.database.host and (paths := listed_paths(sources)):
                known = catalog.files() if catalog.database.exists() else {}
                ahead.read(paths, known, self._settings_to_read(), quiet_seconds)
            yield ahead

    @contextmanager
    def _planning(self, *, finish: bool, embed: bool = False) -> Iterator[tuple[Plan, AnswerStore]]:
        """Take the writer's lock and give a plan to fill in, which is applied when the block ends."""
        with self._advising() as warnings:
            with self._store.catalog.database.writing(), TemporaryFile(dir=self.settings.home) as spool:
                plan = Plan(self._store.catalog, spool, self.settings.date_order)
                answers = AnswerStore(self._store.catalog)
                yield plan, answers
                remember_originals(plan)
                Writer(self._store).apply(plan, finish=finish)
                answers.sweep()
                self._erasure.finish()
            if embed:
                self._fill(plan.report)
        plan.report.warnings = warnings

    @contextmanager
    def _rehearsing(self) -> Iterator[tuple[Plan, AnswerStore]]:
        """Give a plan to fill in for a dry run. It is never applied."""
        with tracing(Trace()) as trace, TemporaryFile() as spool:
            plan = Plan(self._store.catalog, spool, self.settings.date_order)
            yield plan, AnswerStore(self._store.catalog)
        plan.report.dry_run, plan.report.warnings = True, trace.warnings
        for message in trace.warnings:
            warn(message)

    @contextmanager
    def _advising(self) -> Iterator[list[str]]:
        """Gives the list that collects a write's warnings, and then the advice on what it leaves."""
        with tracing(Trace()) as trace:
            yield trace.warnings
            trace.warnings += self._advice()
        for message in trace.warnings:
            warn(message)

    def _fill(self, report: Report) -> None:
        if (snapshot := self._store.catalog.snapshot()) and snapshot.is_filling:
            try:
                Filler(self._store, snapshot.layout, report).fill_active()
            except ModelError as error:
                raise ModelError(
                    f"{error} The documents are stored, and keywords find them. "
                    "The next `lastro ingest` embeds the rest."
                ) from None

    def _folders(self) -> list[str]:
        return sorted({row.root for row in self._store.catalog.files().values()})

    def _advice(self) -> list[str]:
        if (snapshot := self._store.catalog.snapshot()) is None:
            return []
        elsewhere = folders_elsewhere(self._store.catalog)
        return self._store.advice(snapshot) + [
            f"{folder} is missing, and its documents still answer. "
            "If it is gone for good, run `lastro remove` on it."
            for folder in self._folders()
            if not is_folder(folder) and folder not in elsewhere
        ]


def _cleaned(groups: Sequence[str]) -> list[str]:
    return [clean(group).strip() for group in groups]


def _resume(plan: Plan, known: Mapping[str, Any]) -> None:
    """Drop the files that an interrupted run had found gone, unless they have come back."""
    settled = {*plan.gone, *(row["location"] for row in plan.files)}
    for location, row in known.items():
        if row.stamp == GONE and location not in settled:
            plan.forget(location)
