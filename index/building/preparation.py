"""Turn documents into sections, and store a vector for each text that leads to one of their chunks."""

import math
import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from functools import cached_property, partial
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from langchain_core.embeddings import Embeddings
from pydantic import BaseModel
from tqdm import tqdm

from ...core import ModelError, Settings
from ...core.evidence import in_context
from ...core.progress import progress_bar
from ...core.text.decoding import clean
from ...core.trace import Trace, tracing, warn
from ...models.assistant import render
from ...models.chat import Chat
from ...models.encoders.embeddings import unit
from ...models.encoders.providers import count_tokens, document_matrices
from ..chunking.outline import split_places
from ..model import Embedder, Piece, Record, Report, Section, digest_of
from ..storage.catalog import Catalog
from ..storage.catalog_writer import CatalogWriter
from ..storage.database import batches, slices
from ..store import Store
from .layout import Layout, sections_of

# What the chat model writes for the index: questions for each chunk, and a summary of each document.
#
# Each reply is committed as it arrives, under a digest of what it was written from, so none is paid twice.


AT_ONCE = 4
MOST_FAILURES = 20  # in a row; then the model is taken to be down, and this run asks no more of it
SUMMARISED_CHARACTERS = 12_000


class Task(NamedTuple):
    kind: Literal["questions", "summary"]
    digest: str
    text: str
    wanted: int = 1


class Questions(BaseModel):
    questions: list[str]


def questions_task(passage: str, wanted: int) -> Task:
    return Task("questions", digest_of(f"{wanted} questions\n{passage}"), passage, wanted)


def summary_task(record: Record, sections: Sequence[Section]) -> Task:
    """A long document is read in evenly spaced chunks. The digest is of all of it, however it is chunked."""
    whole = text = in_context(split_places(record.text)[0], record.metadata)
    if len(whole) > SUMMARISED_CHARACTERS:
        chunks = [piece.text for section in sections for piece in section.pieces]
        step = math.ceil(sum(map(len, chunks)) / SUMMARISED_CHARACTERS)
        text = in_context("\n[...]\n".join(chunks[::step]), record.metadata)[:SUMMARISED_CHARACTERS]
    return Task("summary", digest_of(f"summary\n{whole}"), text)


class Generation:
    def __init__(self, chat: Chat, settings: Settings, catalog: Catalog, report: Report) -> None:
        self._chat, self._settings, self._catalog, self._report = chat, settings, catalog, report
        self._failures = 0

    def texts(self, tasks: Sequence[Task]) -> Mapping[str, list[str]]:
        """Each task's texts by its digest, stored or new. A task that failed is left out, with a warning."""
        done = self._catalog.generated([task.digest for task in tasks])
        missing = list({task.digest: task for task in tasks if task.digest not in done}.values())
        if not missing or self._failures >= MOST_FAILURES:
            return done
        with progress_bar("Writing", len(missing), " calls") as bar, closing(self._run(missing)) as replies:
            for task, reply in replies:
                bar.update()
                if isinstance(reply, list):
                    CatalogWriter(self._catalog.database).add_generated(task.digest, task.kind, reply)
                    done[task.digest], self._failures = reply, 0
                    self._report.generated += 1
                    continue
                if not self._settings.fallbacks:
                    raise reply
                if not self._failures:  # one cause for each run of failures
                    warn(f"{reply} The documents are stored without what it should have written.")
                self._failures += 1
                if self._failures >= MOST_FAILURES:
                    break
        return done

    def _run(self, tasks: Sequence[Task]) -> Generator[tuple[Task, list[str] | ModelError], None, None]:
        """The replies as they come. Closing this stops the calls that are under way."""
        trace = Trace(stop=(stop := threading.Event()))

        def attempt(task: Task) -> tuple[Task, list[str] | ModelError]:
            with tracing(trace):
                try:
                    return task, self._write(task)
                except ModelError as error:
                    return task, error

        pool = ThreadPoolExecutor(AT_ONCE, thread_name_prefix="lastro-generation")
        try:
            yield from (future.result() for future in as_completed([pool.submit(attempt, t) for t in tasks]))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
            for message in trace.warnings:
                warn(message)

    def _write(self, task: Task) -> list[str]:
        if task.kind == "summary":
            prompt = render("summary", self._settings, document=task.text)
            return [clean(self._chat.text(prompt, max_tokens=300)).strip()]
        prompt = render("doc2query", self._settings, passage=task.text, count=task.wanted)
        reply = self._chat.structured(prompt, Questions, max_tokens=50 + 60 * task.wanted)
        questions = filter(None, (clean(question).strip() for question in reply.questions))
        return list(dict.fromkeys(questions))[: task.wanted]


EMBEDDED_AT_ONCE = 128


class Preparation:
    """One run's work for one layout. It counts what that cost in `report`."""

    def __init__(self, store: Store, layout: Layout, report: Report) -> None:
        self._store, self._layout, self._report = store, layout, report
        self._catalog, self._write = store.catalog, CatalogWriter(store.catalog.database)
        chat = store.chat_for(layout.recipe)
        self._generation = chat and Generation(chat, store.settings, store.catalog, report)

    def sections(self, records: Sequence[Record], bar: tqdm) -> list[list[Section]]:
        recipe = self._layout.recipe
        measure = partial(count_tokens, self._first_model) if recipe.chunk_unit == "tokens" else len
        embed = self._embed_sentences if recipe.chunking == "semantic" else None
        by_record = [sections_of(record, recipe, measure, embed) for record in records]

        if self._generation:
            written = self._written_entries(self._generation, records, by_record, list(_passages(by_record)))
        else:
            written = []
        count = sum(len(section.pieces) for sections in by_record for section in sections) + len(written)
        step = sum(len(record.text) for record in records) / max(1, count)
        for entries in batches(chain(_passages(by_record), written), lambda _: 1, EMBEDDED_AT_ONCE):
            texts: dict[str, str] = {}
            for piece, text in entries:
                if (digest := digest_of(text)) not in piece.digests:
                    piece.digests.append(digest)
                texts[digest] = text
            for embedder in self._layout.embedders:
                self._embed(embedder, texts)
            bar.update(int(step * len(entries)))
        if recipe.summaries and not recipe.written_summaries:
            self._add_means(by_record)
        return by_record

    def _written_entries(
        self,
        generation: Generation,
        records: Sequence[Record],
        by_record: Sequence[list[Section]],
        passages: Sequence[tuple[Piece, str]],
    ) -> list[tuple[Piece, str]]:
        """The chat model's texts, each with the chunk that it leads to."""
        recipe, tasks = self._layout.recipe, []
        if recipe.doc2query:
            tasks += [(piece, questions_task(text, recipe.doc2query), {}) for piece, text in passages]
        if recipe.written_summaries:
            tasks += [
                (sections[0].pieces[0], summary_task(record, sections), record.metadata)
                for record, sections in zip(records, by_record, strict=True)
                if sections
            ]
        written, entries = generation.texts([task for _, task, _ in tasks]), []
        for piece, task, context in tasks:
            piece.generated.append(task.digest if task.digest in written else None)
            entries += [(piece, in_context(text, context)) for text in written.get(task.digest, [])]
        return entries

    def _add_means(self, by_record: Sequence[list[Section]]) -> None:
        """With no chat model, a document's summary vector is the mean of its chunks'."""
        members: dict[str, list[str]] = {}
        for sections in by_record:
            pieces = [piece for section in sections for piece in section.pieces]
            if len(pieces) > 1:  # a lone chunk is its own mean
                own = [piece.digests[0] for piece in pieces]
                pieces[0].digests.append(mean := digest_of(f"mean of {own}"))
                members[mean] = own
        for embedder in self._layout.embedders:
            known = self._catalog.vectors(embedder, members)
            means = {mean: self._mean(embedder, own) for mean, own in members.items() if mean not in known}
            if means:
                self._write.add_vectors(embedder, means)

    def _mean(self, embedder: Embedder, digests: Sequence[str]) -> np.ndarray:
        groups = (self._catalog.vectors(embedder, some) for some in slices(sorted(set(digests))))
        return unit(np.sum([np.vstack(list(group.values())).sum(axis=0) for group in groups], axis=0))

    def _embed(self, embedder: Embedder, texts: Mapping[str, str]) -> None:
        known = self._catalog.vectors(embedder, texts)
        if missing := [digest for digest in texts if digest not in known]:
            model = self._store.embedders.model_of(embedder)
            matrices = document_matrices(model, [texts[digest] for digest in missing])
            self._write.add_vectors(embedder, dict(zip(missing, matrices, strict=True)))
            self._report.embedded += len(missing)

    def _embed_sentences(self, texts: list[str]) -> np.ndarray:
        """They only place the cuts, so they are not stored."""
        self._report.embedded += len(texts)
        groups = (document_matrices(self._first_model, some) for some in slices(texts, EMBEDDED_AT_ONCE))
        return unit(np.array([matrix.mean(axis=0) for group in groups for matrix in group]))

    @cached_property
    def _first_model(self) -> Embeddings:
        return self._store.embedders.model_of(self._layout.embedders[0])


def _passages(by_record: Sequence[list[Section]]) -> Iterator[tuple[Piece, str]]:
    """Each chunk, with the text that is embedded for it."""
    for section in chain.from_iterable(by_record):
        for piece in section.pieces:
            yield piece, in_context(piece.text, section.metadata)
