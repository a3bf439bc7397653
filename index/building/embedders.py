"""Choose a layout's embedders, and make sure that one model's vectors never meet another's."""

import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from langchain_core.embeddings import Embeddings

from ...core import Settings, SettingsError
from ...models.encoders.defaults import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER, full_name
from ...models.encoders.embeddings import LocalEmbeddings, expect_query
from ...models.encoders.providers import open_embeddings, query_vector
from ..model import Embedder
from ..storage.catalog import Catalog
from ..storage.catalog_writer import CatalogWriter

# Part of the storage format: stored probes are vectors of this very sentence.
PROBE = "The harbour office opens at seven. O escritório do porto abre às sete."
SAME_MODEL = 0.97  # an int8 export stays above this cosine to its original; other models fall far below
OBJECT = "object:"


class Embedders:
    def __init__(self, settings: Settings, given: Embeddings | None) -> None:
        self._settings, self._given = settings, given
        self._verified: dict[tuple[str, bytes], Embeddings] = {}
        self._verifying = threading.Lock()

    @property
    def given_name(self) -> str | None:
        """A name for the caller's own Embeddings object, if there is one."""
        if self._given is None:
            return None
        if isinstance(self._given, LocalEmbeddings):
            return self._given.model
        model = getattr(self._given, "model", None) or getattr(self._given, "model_name", None)
        return OBJECT + type(self._given).__name__ + (f"({model})" if isinstance(model, str) else "")

    def register(self, name: str, extra: bool, catalog: Catalog, writer: CatalogWriter) -> Embedder:
        """The catalog's version of this model, which is new unless it has vectors from the same one."""
        model = self._open(name, extra)
        probe = query_vector(model, PROBE)
        known = (known for known in catalog.embedders() if known.name == name and _agree(known.probe, probe))
        embedder = next(known, None) or writer.add_embedder(name, probe)
        self._verified[name, embedder.probe.tobytes()] = model
        return replace(embedder, extra=extra)

    def model_of(self, embedder: Embedder) -> Embeddings:
        """The model that made the stored vectors, known by what it makes of the probe and not by its name."""
        key = (embedder.name, embedder.probe.tobytes())
        with self._verifying:
            if key not in self._verified:
                model = self._open(embedder.name, embedder.extra)
                if not _agree(embedder.probe, query_vector(model, PROBE)):
                    given = None if embedder.extra else self.given_name
                    raise SettingsError(
                        f"The index was embedded by {embedder.name}, and {given or 'that model'} "
                        "now gives other vectors. Use the same model, or embed again with `lastro reindex` "
                        "(in Python, Index(settings, embeddings=...).reindex())."
                    )
                self._verified[key] = model
            return self._verified[key]

    def expect(self, embedders: Sequence[Embedder], question: str) -> None:
        """Only models that are already open start on it. To open one, and to fail, is for the search."""
        for embedder in embedders:
            if model := self._verified.get((embedder.name, embedder.probe.tobytes())):
                expect_query(model, question)

    def _open(self, name: str, extra: bool) -> Embeddings:
        if self._given is not None and not extra:
            return self._given
        if name.startswith(OBJECT):
            raise SettingsError(
                f"The index was embedded by a {name.removeprefix(OBJECT)} object. Pass it as `embeddings=`, "
                "or set LASTRO_EMBEDDER and run `lastro reindex`."
            )
        return open_embeddings(name, self._settings)


def resolve(name: str, multilingual: bool) -> str:
    """The model that an `embedder` setting means for this corpus."""
    if name == "auto":
        return MULTILINGUAL_EMBEDDER if multilingual else ENGLISH_EMBEDDER
    return full_name(name)


def _agree(stored: np.ndarray, fresh: np.ndarray) -> bool:
    return stored.shape == fresh.shape and float(stored @ fresh) >= SAME_MODEL
