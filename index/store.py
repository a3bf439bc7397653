"""The parts of one home, opened together: the catalog, the search indexes and the models that they need."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import LRUCache, cached
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from ..core import Settings, SettingsError
from ..core.language.detector import keep_detector_in
from ..models.chat import Chat, open_chats, patient
from ..models.encoders.defaults import (
    COLBERT_LANGUAGE_WARNING,
    ENGLISH_COLBERT,
    ENGLISH_EMBEDDER,
    ENGLISH_RERANKER,
    MULTILINGUAL_RERANKER,
)
from ..models.encoders.reranker import Reranker
from .building.embedders import Embedders, resolve
from .building.layout import Layout, Recipe
from .engines.chroma_server import ChromaServer, SharedVectors
from .engines.exact import ExactVectors
from .engines.keywords import KeywordIndex
from .engines.late_interaction import LateIndex
from .engines.vectors import VectorIndex
from .inventory import InventoryKeeper
from .storage.catalog import Catalog, Snapshot
from .storage.database import Database

REMEMBERED = 64  # how many results `View.remembered` keeps


class Indexes(NamedTuple):
    """The search indexes of one layout."""

    vectors: VectorIndex | SharedVectors
    keywords: KeywordIndex
    late: LateIndex | None


class Store:
    """Searches and the writer share one of these. It opens each part only when that is first used."""

    def __init__(
        self, settings: Settings, embeddings: Embeddings | None, llm: BaseChatModel | None = None
    ) -> None:
        self.settings, self._llm = settings, llm
        keep_detector_in(settings.cache)
        self.catalog = Catalog(Database(settings.home / "catalog.sqlite", settings.catalog_url))
        self._chroma = ChromaServer(settings.chroma_url) if settings.chroma_url else None
        self.embedders = Embedders(settings, embeddings)
        self.inventory, self.exact = InventoryKeeper(), ExactVectors(self.catalog)
        # The caches do not refer to the store, so dropping an Index closes Chroma without waiting for the
        # garbage collector. Only the layout in use is kept open.
        self.derived = lru_cache(1)(partial(_open_derived, settings.home, self.catalog, self._chroma))
        self.remembered = cached(LRUCache(REMEMBERED), lambda key, _: key, threading.Lock())(_computed)

    def catch_up(self, layout: Layout, *, checksums: bool = False) -> None:
        """Bring a layout's search indexes up to the catalog. Ask for `checksums` at the end of a run."""
        vectors, keywords, late = self.derived(layout)
        for derived in filter(None, (keywords, vectors, late)):
            derived.follow(self.catalog.generation())
        if checksums and isinstance(vectors, VectorIndex):
            vectors.take_checksums()

    def remove_derived(self, but: Sequence[str]) -> None:
        """Delete the search indexes of all layouts but these."""
        for kind in (VectorIndex, KeywordIndex, LateIndex):
            kind.remove_folders(self.settings.home, but)
        self.remove_collections(but)

    def remove_collections(self, but: Sequence[str]) -> None:
        """Delete a Chroma server's collections for all layouts but these."""
        if self._chroma:
            SharedVectors.remove_collections(self._chroma, self.catalog, but)

    def reranker(self, multilingual: bool) -> Reranker:
        name = self.settings.reranker
        if name == "auto":
            name = MULTILINGUAL_RERANKER if multilingual else ENGLISH_RERANKER
        return Reranker(name, self.settings)

    def chat_for(self, recipe: Recipe) -> Chat | None:
        """The chat model that writes a recipe's questions and summaries, or None if it needs none."""
        if not recipe.needs_chat:
            return None
        if chats := open_chats(patient(self.settings), self._llm, self._llm):
            return chats.fast
        needs, off = "doc2query needs", "DOC2QUERY=0"
        if not recipe.doc2query:
            needs, off = "This index's summaries need", "SUMMARIES=false"
        raise SettingsError(
            f"{needs} a chat model. Set LASTRO_LLM, or pass Index(settings, llm=...). "
            f"To go without, set LASTRO_{off}, and run `lastro reindex` if documents are stored."
        )

    def wanted_recipe(self, stored: Recipe | None) -> Recipe:
        recipe = Recipe.wanted(self.settings, stored, given_llm=self._llm is not None)
        return replace(recipe, embedder=self.embedders.given_name or recipe.embedder)

    def ignored_settings(self, snapshot: Snapshot) -> str | None:
        """A warning that lists the settings which have no effect because the index was built with others."""
        stored, in_use = snapshot.layout.recipe, snapshot.layout.embedders[0].name
        wanted = asdict(Recipe.wanted(self.settings, stored))
        del wanted["written_summaries"]  # no setting names it
        if wanted["embedder"] == "auto" or resolve(wanted["embedder"], snapshot.multilingual) == in_use:
            del wanted["embedder"]
        if not (stored.colbert_index and wanted["colbert_index"]):
            del wanted["colbert_model"]
        built_with = asdict(stored) | {"embedder": in_use}
        differences = [
            f"{name} {_shown(built_with[name])}, not {_shown(value)}"
            for name, value in wanted.items()
            if value != built_with[name]
        ]
        if not differences:
            return None
        return (
            f"The index was built with, and still uses, {'; '.join(differences)}. "
            "To switch, run `lastro reindex`."
        )

    def advice(self, snapshot: Snapshot) -> list[str]:
        """Warnings for the index's owner, each with what to do about it."""
        advice = [self.ignored_settings(snapshot)]
        if snapshot.multilingual and snapshot.layout.embedders[0].name == ENGLISH_EMBEDDER:
            first = "" if snapshot.layout.recipe.embedder == "auto" else "set LASTRO_EMBEDDER=auto and "
            advice.append(
                f"Many of the documents are not in English, the only language that {ENGLISH_EMBEDDER} reads. "
                f"To switch to a multilingual embedder, {first}run `lastro reindex`."
            )
        if snapshot.multilingual and snapshot.layout.recipe.colbert_model == ENGLISH_COLBERT:
            advice.append(COLBERT_LANGUAGE_WARNING)
        if unfinished := self.catalog.unfinished(snapshot.layout):
            advice.append(
                f"The chat model has yet to write questions or summaries for {len(unfinished):,} of the "
                "documents. The next `lastro ingest` asks it again."
            )
        return [line for line in advice if line]


def _open_derived(home: Path, catalog: Catalog, chroma: ChromaServer | None, layout: Layout) -> Indexes:
    vectors = SharedVectors(chroma, catalog, layout) if chroma else VectorIndex.shared(home, catalog, layout)
    late = LateIndex.shared(home, catalog, layout) if layout.late_encoders else None
    return Indexes(vectors, KeywordIndex.shared(home, catalog, layout), late)


def _computed(_key: Hashable, compute: Callable[[], Any]) -> Any:
    return compute()


def _shown(value: object) -> object:
    return (" and ".join(value) or "none") if isinstance(value, tuple) else value
