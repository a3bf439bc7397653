"""Make the vectors that stored documents lack. This is most of an ingestion, and needs no writer's lock.

The catalog lists the work in numbered batches. Whoever fills a batch holds a lock on it, so machines share
the batches out, and one that dies leaves its batch to the others.

A text that the embedder *refuses*, as too long or forbidden, goes without a vector, and the catalog keeps the
reason. One on which it only *fails*, as by a timeout, stays listed for the next run.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core import ModelError
from ...core.progress import progress_bar
from ...core.trace import raise_if_stopped, warn
from ...models.encoders.embeddings import unit
from ...models.encoders.pages import PAGES_AT_ONCE
from ...models.encoders.providers import RefusalError
from ..model import Embedder, Report
from ..storage.catalog import Catalog
from ..storage.catalog_writer import CatalogWriter
from ..storage.database import slices
from ..store import Store
from .following import following
from .layout import Layout

EMBEDDED_AT_ONCE = 128
# The vector indexes are updated after so many texts, and later less often, since they save all they hold.
FOLLOWED_AT_ONCE = 800
MOST_MACHINES = 64  # that can embed at the same time
MOST_NAMED = 5  # documents in one message


class Filler:
    """Fills one layout, and counts the work in `report`."""

    def __init__(self, store: Store, layout: Layout, report: Report) -> None:
        self._store, self._layout, self._report = store, layout, report
        self._catalog, self._write = store.catalog, CatalogWriter(store.catalog.database)
        self._refusals: dict[str, str] = {}  # the reasons, by the text's digest
        self._failures: dict[str, ModelError] = {}  # likewise
        self._held_up: set[int] = set()  # the documents that have a text which failed

    def fill_active(self) -> None:
        """Fill the layout that answers, together with any other process that does."""
        # On one machine a second process would only compete for the cores.
        lanes = MOST_MACHINES if self._catalog.database.host else 1
        total, followed = self._catalog.count_unembedded(self._layout).texts, 0

        def advance(count: int) -> None:
            nonlocal followed
            bar.update(count)
            if bar.n - followed >= max(FOLLOWED_AT_ONCE, bar.n // 16):
                followed = bar.n
                follow()

        with (
            progress_bar("Embedding", total, " texts") as bar,
            following(lambda: self._store.catch_up(self._layout)) as follow,
        ):
            self.fill(lambda batch: f"embedding-{batch % lanes}", advance)
        self._store.catch_up(self._layout, checksums=True)
        for refusal in refusals_in(self._catalog, self._layout) if self._refusals else ():
            warn(refusal)
        if failure := self.failure():
            if not self._store.settings.fallbacks:
                raise ModelError(failure)
            warn(f"{failure} Meanwhile, only keywords find those documents.")

    def fill(self, lock_of: Callable[[int], str], advance: Callable[[int], None]) -> None:
        """Work until only failed texts are left, and tell `advance` how many texts each batch had."""
        # The first pass takes what is free. Later ones begin by waiting for the oldest batch that was not.
        may_wait = False
        while self._next_batch(-1) is not None:
            batch = -1
            while (batch := self._next_batch(batch)) is not None:
                raise_if_stopped()
                with self._catalog.database.claimed(lock_of(batch), wait=may_wait) as is_ours:
                    count = self._fill_batch(batch) if is_ours else 0
                may_wait = False
                advance(count)
            may_wait = True

    def failure(self) -> str | None:
        """Which documents are still waiting for their vectors, and why."""
        if not (names := [row.doc_id for row in self._catalog.descriptions(sorted(self._held_up))]):
            return None
        return (
            f"The embedder runs, but failed on a part of {_named(names)}. "
            f"Try again, or change or remove that part. {next(iter(self._failures.values()))}"
        )

    def _next_batch(self, batch: int) -> int | None:
        """The first batch after this one in which there is something to try."""
        while (
            first := self._catalog.first_unembedded(self._layout, (batch + 1) * EMBEDDED_AT_ONCE)
        ) is not None:
            batch = first // EMBEDDED_AT_ONCE
            if not (self._held_up and all(map(self._is_stuck, self._rows(batch)))):
                return batch
        return None

    def _rows(self, batch: int) -> Sequence[Any]:
        start = batch * EMBEDDED_AT_ONCE
        return self._catalog.unembedded(self._layout, start, start + EMBEDDED_AT_ONCE)

    def _is_stuck(self, row: Any) -> bool:
        return row.document in self._held_up and (row.kind == "mean" or row.digest in self._failures)

    def _fill_batch(self, batch: int) -> int:
        start, waiting = batch * EMBEDDED_AT_ONCE, self._rows(batch)
        texts = [row for row in waiting if row.kind != "mean"]
        for encoder in self._layout.encoders:
            # Pictures are stored a few at a time, since a page can take seconds.
            size = PAGES_AT_ONCE if encoder == self._layout.page_encoder else EMBEDDED_AT_ONCE
            for some in slices(self._missing(encoder, texts), size):
                self._encode_or_split(encoder, some)
        self._held_up.update(row.document for row in texts if row.digest in self._failures)
        means = [
            row
            for row in waiting
            if row.kind == "mean"
            and row.document not in self._held_up
            # A mean waits for its document's chunks, which another machine may be embedding.
            and not self._catalog.unembedded_among(self._layout, [row.document], start)
        ]
        for encoder in self._layout.encoders:
            self._add_means(encoder, self._missing(encoder, means))
        filled = [row for row in texts if row.digest not in self._failures] + means
        self._write.settle(self._layout, filled, self._refusals)
        return len(filled)

    def _missing(self, encoder: Embedder, rows: Sequence[Any]) -> list[Any]:
        wanted = {row.digest: row for row in rows if encoder in self._layout.encoders_of(row.kind)}
        known = self._catalog.embedded(encoder, wanted)
        return [row for digest, row in wanted.items() if digest not in known and digest not in self._failures]

    def _encode_or_split(self, encoder: Embedder, rows: Sequence[Any]) -> None:
        """A provider refuses a whole request for one text in it, so halves are tried until that is alone."""
        try:
            self._encode(encoder, rows)
        except ModelError as error:
            self._store.embedders.raise_if_down(encoder)
            if len(rows) > 1:
                for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
                    raise_if_stopped()
                    self._encode_or_split(encoder, half)
            elif isinstance(error, RefusalError) and self._store.settings.fallbacks:
                self._refusals[rows[0].digest] = error.reason
            else:
                self._failures[rows[0].digest] = error

    def _encode(self, encoder: Embedder, rows: Sequence[Any]) -> None:
        if encoder == self._layout.page_encoder:
            # A picture is gone if its document has just been dropped.
            pictures = {row.digest: self._catalog.picture(row.document, row.digest) for row in rows}
            inputs = {digest: picture for digest, picture in pictures.items() if picture}
            matrices = self._store.embedders.patch_matrices(encoder, list(inputs.values())) if inputs else []
        else:
            inputs = {row.digest: row.source for row in rows}
            matrices = self._store.embedders.matrices(encoder, list(inputs.values()))
        self._write.add_vectors(encoder, dict(zip(inputs, matrices, strict=True)))
        self._report.embedded += len(inputs)

    def _add_means(self, embedder: Embedder, rows: Sequence[Any]) -> None:
        means = {}
        for row in rows:
            groups = (self._catalog.vectors(embedder, some) for some in slices(sorted(set(row.source))))
            # There are none if the document has just been dropped.
            if sums := [np.vstack(list(group.values())).sum(axis=0) for group in groups if group]:
                means[row.digest] = unit(np.sum(sums, axis=0))
        self._write.add_vectors(embedder, means)


def refusals_in(catalog: Catalog, layout: Layout) -> list[str]:
    """Which documents have a refused text, and why. It checks no access, so it is for the owner alone."""
    reasons = dict(catalog.refused(layout))
    refusals = [
        f"The embedder refused a part of {name}, so only keywords find that part. Change it, or run "
        f"`lastro reindex` to try it again. The provider said: {reason}"
        for name, reason in list(reasons.items())[:MOST_NAMED]
    ]
    if others := list(reasons)[MOST_NAMED:]:
        refusals.append(f"It also refused parts of {len(others):,} more: {_named(others)}.")
    return refusals


def _named(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (", …" if len(names) > MOST_NAMED else "")
