"""The way in to the documents: put them in, take them out, and look at what is stored."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, TypeAlias

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings

from ..core import InputError, Settings
from ..core.progress import progress_bar
from ..core.trace import Trace, tracing, warn
from .filters import parse_filters
from .plan import Plan, Report
from .store import Store
from .tables import FORMAT_VERSION
from .view import View
from .writer import Writer, writing

if TYPE_CHECKING:
    from langchain_core.document_loaders import BaseLoader

Source: TypeAlias = "str | os.PathLike[str] | Document | BaseLoader"

EMPTY = "The index is empty. Add documents with `lastro ingest FOLDER`, or with Index().ingest([...])."


class EmptyIndexError(InputError):
    pass


class Index:
    """The documents stored under `settings.home`. `embeddings` takes the place of `settings.embedder`."""

    def __init__(self, settings: Settings | None = None, *, embeddings: Embeddings | None = None) -> None:
        self.settings = settings or Settings()
        self._store = Store(self.settings, embeddings)

    def ingest(self, sources: "Source | Iterable[Source]") -> Report:
        """Sync files, folders, Documents and loaders: add, update, and drop what is gone from those folders."""
        if isinstance(sources, str | os.PathLike | Document) or not isinstance(sources, Iterable):
            sources = [sources]
        elif hasattr(sources, "lazy_load"):  # a loader that is a pydantic model can be iterated too
            sources = [sources]  # pyright: ignore[reportAssignmentType]
        with self._writing() as (writer, warnings), TemporaryFile(dir=self.settings.home) as spool:
            plan = Plan(self._store.catalog, self.settings, spool)
            paths: list[Path] = []
            loaders: list[Any] = []
            plan.add_documents(_documents(sources, paths, loaders), by_source=False)
            plan.add_documents(chain.from_iterable(map(_load, loaders)), by_source=True)
            with progress_bar("Reading", None, " files") as bar:
                for _ in plan.add_paths(paths):
                    bar.update()
            writer.apply(plan)
        plan.report.embedded, plan.report.warnings = writer.embedded, warnings
        return plan.report

    def remove(self, *names: "str | os.PathLike[str]") -> Report:
        """Drop the documents under these paths, or with these doc_ids. The files are not touched."""
        self._require_documents()
        with self._writing() as (writer, warnings):
            stored, doomed = self._store.catalog.stored(), {}
            for name in names:
                path = Path(os.path.realpath(Path(name).expanduser()))
                rows = [row for row in stored if name and Path(row.location).is_relative_to(path)]
                rows = rows or [row for row in stored if row.doc_id == str(name)]
                if not rows:
                    raise InputError(
                        f"Nothing stored has the path or doc_id {str(name)!r}. See `lastro status`."
                    )
                doomed |= {row.id: row.location for row in rows}
            kept = {row.location for row in stored if row.id not in doomed}
            writer.remove(list(doomed), list(set(doomed.values()) - kept))
        return Report(dropped=len(doomed), warnings=warnings)

    def reindex(self) -> Report:
        """Chunk and embed the stored documents with the current settings. The old index answers meanwhile."""
        self._require_documents()
        with self._writing() as (writer, warnings):
            writer.rebuild(self.view().moment.layout.recipe)
        return Report(
            unchanged=self._store.catalog.totals().documents, embedded=writer.embedded, warnings=warnings
        )

    def status(self) -> dict[str, Any]:
        """What is stored, and how, as plain JSON."""
        catalog, status = self._store.catalog, {"home": str(self.settings.home), "documents": 0, "chunks": 0}
        if (moment := catalog.moment()) is None:
            return status | {"warnings": [EMPTY]}
        layout, totals = moment.layout, catalog.totals()
        return status | {
            "documents": totals.documents,
            "chunks": catalog.count_chunks(layout),
            "restricted": totals.restricted,
            "folders": self._folders(),
            "multilingual": moment.multilingual,
            "embedder": layout.embedders[0].name,
            "dimensions": len(layout.embedders[0].probe),
            "reranker": self._store.reranker(moment.multilingual).model,
            "chunking": layout.recipe.chunking,
            "format_version": FORMAT_VERSION,
            "embedding_version": layout.embedders[0].id,
            "chunking_version": layout.recipe.chunking_version,
            "generation": moment.generation,
            "warnings": self._advice(),
        }

    def view(self, filters: Mapping[str, Any] | None = None, groups: Sequence[str] = ()) -> View:
        """For Lastro's retrievers, which are the public way to search."""
        where = parse_filters(filters)
        if (moment := self._store.catalog.moment()) is None:
            raise EmptyIndexError(EMPTY)
        return View(self._store, moment, where, groups)

    def _require_documents(self) -> None:
        self.view()

    @contextmanager
    def _writing(self) -> Iterator[tuple[Writer, list[str]]]:
        with tracing(Trace()) as trace, writing(self._store) as writer:
            yield writer, trace.warnings
            trace.warnings += self._advice()
        for message in trace.warnings:
            warn(message)

    def _folders(self) -> list[str]:
        return sorted({row.root for row in self._store.catalog.files().values()})

    def _advice(self) -> list[str]:
        if (moment := self._store.catalog.moment()) is None:
            return []
        return self._store.advice(moment) + [
            f"{folder} is missing, and its documents still answer. If it is gone for good, run `lastro remove` on it."
            for folder in self._folders()
            if not os.path.isdir(folder)  # noqa: PTH112 (Path.is_dir raises where permission is denied)
        ]


def _documents(sources: Iterable[Any], paths: list[Path], loaders: list[Any]) -> Iterator[Document]:
    """Stream the Documents among `sources`, and set the paths and loaders aside."""
    for source in sources:
        if isinstance(source, Document):
            yield source
        elif isinstance(source, str | os.PathLike) and str(source).strip() and "\0" not in str(source):
            paths.append(Path(source).expanduser())
        elif hasattr(source, "lazy_load"):
            loaders.append(source)
        else:
            raise InputError(f"Cannot ingest {source!r:.80}. Pass paths, LangChain Documents or a loader.")


def _load(loader: "BaseLoader") -> Iterator[Document]:
    try:
        yield from loader.lazy_load()
    except Exception as error:
        raise InputError(f"{type(loader).__name__} failed, and nothing was changed: {error}") from error
