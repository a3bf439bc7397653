"""The parts of one home, and what follows from its settings. Readers and the writer share it."""

from dataclasses import asdict, replace

from langchain_core.embeddings import Embeddings

from ..core import Settings
from ..models.encoders.defaults import ENGLISH_EMBEDDER, ENGLISH_RERANKER, MULTILINGUAL_RERANKER
from ..models.encoders.reranker import Reranker
from .catalog import Catalog, Moment
from .database import Database
from .embedders import Embedders, resolve
from .keyword_index import KeywordIndex
from .layout import Layout, Recipe
from .vector_index import VectorIndex


class Store:
    def __init__(self, settings: Settings, embeddings: Embeddings | None) -> None:
        self.settings = settings
        self.catalog = Catalog(Database(settings.home / "catalog.sqlite"))
        self.embedders = Embedders(settings, embeddings)
        self._derived: tuple[VectorIndex, KeywordIndex] | None = None

    def derived(self, layout: Layout) -> tuple[VectorIndex, KeywordIndex]:
        found = self._derived
        if found is None or found[0].layout.id != layout.id:
            arguments = (self.settings.home, self.catalog, layout)
            found = self._derived = VectorIndex.shared(*arguments), KeywordIndex.shared(*arguments)
        return found

    def reranker(self, multilingual: bool) -> Reranker:
        name = self.settings.reranker
        if name == "auto":
            name = MULTILINGUAL_RERANKER if multilingual else ENGLISH_RERANKER
        return Reranker(name, self.settings)

    def wanted_recipe(self, stored: Recipe | None) -> Recipe:
        recipe = Recipe.wanted(self.settings, stored)
        return replace(recipe, embedder=self.embedders.given_name or recipe.embedder)

    def ignored_settings(self, moment: Moment) -> str | None:
        """Why the settings are not all in effect, if the index was built with others."""
        stored, in_use = moment.layout.recipe, moment.layout.embedders[0].name
        wanted = asdict(Recipe.wanted(self.settings, stored))
        if wanted["embedder"] == "auto" or resolve(wanted["embedder"], moment.multilingual) == in_use:
            del wanted["embedder"]
        built_with = asdict(stored) | {"embedder": in_use}
        differences = [
            f"{name} {built_with[name]}, not {value}"
            for name, value in wanted.items()
            if value != built_with[name]
        ]
        if not differences:
            return None
        return (
            f"The index was built with, and still uses, {'; '.join(differences)}. "
            "To switch, run `lastro reindex`."
        )

    def advice(self, moment: Moment) -> list[str]:
        """What the index's owner should know of it."""
        advice = [self.ignored_settings(moment)]
        if moment.multilingual and moment.layout.embedders[0].name == ENGLISH_EMBEDDER:
            first = "" if moment.layout.recipe.embedder == "auto" else "set LASTRO_EMBEDDER=auto and "
            advice.append(
                f"Many of the documents are not in English, the only language that {ENGLISH_EMBEDDER} reads. "
                f"To switch to a multilingual embedder, {first}run `lastro reindex`."
            )
        return [line for line in advice if line]
