"""Split documents into sections and chunks, and list the vectors by which the chunks are to be found.

A chunk is found by its own text and, if the recipe asks for them, by generated questions and by its
document's summary. Vectors are stored under a digest of their text, so no text is embedded twice, and
`filler.py` makes those that the catalog lacks.
Most chunks of a long table get neither a vector nor questions, as `chunking/long_tables.py` decides.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from langchain_core.embeddings import Embeddings

from ...core.evidence import in_context
from ...core.trace import warn
from ...models.encoders.embeddings import unit
from ...models.encoders.providers import RefusalError, count_tokens, document_matrices
from ..model import Chunk, Chunked, Record, Report, Section, VectorKind, Wanted, digest_of
from ..storage.database import slices
from ..store import Store
from .filler import EMBEDDED_AT_ONCE
from .layout import Layout, sections_of
from .pictures import with_pictures
from .questions_and_summaries import TextGenerator, questions_task, summary_task


class Preparation:
    """Chunks one run's documents for one layout, and counts the work in `report`.

    The caller holds the writer's lock until they are stored, or a sweep could delete a vector that they need.
    """

    def __init__(self, store: Store, layout: Layout, report: Report) -> None:
        self._store, self._layout, self._report = store, layout, report
        chat = store.chat_for(layout.recipe)
        self._generator = chat and TextGenerator(chat, store.settings, store.catalog, report)

    def sections(self, records: Sequence[Record]) -> list[Chunked]:
        """Each record's sections, and the vectors of theirs that the catalog lacks."""
        recipe = self._layout.recipe
        by_record = list(map(self._split, records))

        chunked = []
        for record, sections, written in zip(
            records, by_record, self._written_entries(records, by_record), strict=True
        ):
            wanted = [*_entered("passage", _passages(sections)), *_entered("written", written)]
            if recipe.summaries and not recipe.written_summaries:
                wanted += _mean_of(sections)
            if self._layout.page_encoder:
                sections = with_pictures(record, sections)
                wanted += (Wanted("picture", picture.digest, None) for picture in record.pictures)
            chunked.append(Chunked(sections, wanted))
        missing = self._missing([each for _, wanted in chunked for each in wanted])
        return [
            Chunked(sections, [each for each in wanted if each.digest in missing])
            for sections, wanted in chunked
        ]

    def _split(self, record: Record) -> list[Section]:
        recipe = self._layout.recipe
        measure = partial(count_tokens, self._first_model) if recipe.chunk_unit == "tokens" else len
        if recipe.chunking == "semantic":
            try:
                return sections_of(record, recipe, measure, self._embed_sentences)
            except RefusalError:
                if not self._store.settings.fallbacks:
                    raise
                self._store.embedders.raise_if_down(self._layout.embedders[0])
                warn(f"The embedder refused a sentence of {record.doc_id}, so it is chunked by structure.")
        return sections_of(record, recipe, measure, None)

    def _missing(self, wanted: Sequence[Wanted]) -> set[str]:
        """The digests that some encoder has no vectors for."""
        missing: set[str] = set()
        for encoder in self._layout.encoders:
            its = {each.digest for each in wanted if encoder in self._layout.encoders_of(each.kind)}
            if its := its - self._store.catalog.embedded(encoder, its):
                # A wrong key or another model is refused while the stored documents are as they were.
                self._store.embedders.checked(encoder)
                missing |= its
        return missing

    def _written_entries(
        self, records: Sequence[Record], by_record: Sequence[list[Section]]
    ) -> list[list[tuple[Chunk, str]]]:
        """For each record, the chat model's questions and summary, each with the chunk that it leads to."""
        recipe, tasks, entries = self._layout.recipe, [], [[] for _ in records]
        if self._generator is None:
            return entries
        if recipe.doc2query:
            tasks += [
                (own, chunk, questions_task(text, recipe.doc2query), {})
                for own, sections in zip(entries, by_record, strict=True)
                for chunk, text in _passages(sections)
            ]
        if recipe.written_summaries:
            tasks += [
                (own, sections[0].chunks[0], summary_task(record, sections), record.metadata)
                for own, record, sections in zip(entries, records, by_record, strict=True)
                if sections
            ]
        written = self._generator.texts([task for _, _, task, _ in tasks])
        for own, chunk, task, context in tasks:
            chunk.generated.append(task.digest if task.digest in written else None)
            own += [(chunk, in_context(text, context)) for text in written.get(task.digest, [])]
        return entries

    def _embed_sentences(self, texts: list[str]) -> np.ndarray:
        """Vectors for semantic chunking. They only decide where to cut, so they are not stored."""
        self._report.embedded += len(texts)
        groups = (document_matrices(self._first_model, some) for some in slices(texts, EMBEDDED_AT_ONCE))
        return unit(np.array([matrix.mean(axis=0) for group in groups for matrix in group]))

    @cached_property
    def _first_model(self) -> Embeddings:
        return self._store.embedders.model_of(self._layout.embedders[0])


def _passages(sections: Sequence[Section]) -> Iterator[tuple[Chunk, str]]:
    """Each chunk that is to have a vector, with the text that is embedded for it."""
    for section in sections:
        for chunk in section.chunks:
            if chunk.has_vector:
                yield chunk, in_context(chunk.text, section.metadata)


def _entered(kind: VectorKind, entries: Iterable[tuple[Chunk, str]]) -> Iterator[Wanted]:
    """Have each text lead to its chunk."""
    for chunk, text in entries:
        if (digest := digest_of(text)) not in chunk.digests:
            chunk.digests.append(digest)
            yield Wanted(kind, digest, text)


def _mean_of(sections: Sequence[Section]) -> Iterator[Wanted]:
    """With no chat model, a document's summary vector is the mean of its chunks'."""
    chunks = [chunk for section in sections for chunk in section.chunks if chunk.has_vector]
    if len(chunks) > 1:  # a lone chunk is its own mean
        own = [chunk.digests[0] for chunk in chunks]
        chunks[0].digests.append(mean := digest_of(f"mean of {own}"))
        yield Wanted("mean", mean, own)
