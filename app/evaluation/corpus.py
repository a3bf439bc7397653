"""Find the index that a collection is scored on: its corpus in a home apart, or the user's own."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...core import InputError, Settings
from ...core.decoding import clean
from ...core.evidence import in_context
from ...core.home import make_home
from ...core.text import words
from ...index import Index
from ...index.layout import Recipe
from ...index.readers import real_path
from ...index.records import digest_of
from ...index.splitting.places import split_places
from ..apart import apart
from .collection import Collection, Label, Query
from .matching import phrases_of, stretches

NAMED = 10  # missing documents


class Corpus:
    """`collection` names each document by its doc_id, or by its full path where that says more."""

    def __init__(self, collection: Collection, settings: Settings) -> None:
        self.settings = _indexed(collection, settings)
        self._catalog = Index(self.settings).view().store.catalog
        self._rows = self._catalog.stored()
        self._ids: dict[str, set[int]] = defaultdict(set)
        for row in self._rows:
            self._ids[row.doc_id].add(row.id)
            self._ids[row.location].add(row.id)
        self.documents = len(self._rows)
        self.collection = collection if collection.corpus else self._with_stored_names(collection)

    def texts(self, names: Iterable[str]) -> list[str]:
        ids = [number for name in names for number in self._ids.get(name, ())]
        return [
            in_context(split_places(record.text)[0], record.metadata)
            for _, record in self._catalog.records(ids)
        ]

    def missing_evidence(self) -> list[tuple[Query, Label]]:
        """The labels that no passage could match: their document lacks the words, or the page."""
        labelled = [(query, label) for query in self.collection.queries for label in query.evidence]
        wanted = {label: phrases_of(label.text) for _, label in labelled}
        named = {label: self._ids[label.document] for label in wanted if label.document}
        ids = sorted(set().union(*named.values())) if len(named) == len(wanted) else None
        for number, record in self._catalog.records(ids):
            if not wanted:
                break
            text, places = split_places(record.text)
            pages = {None, record.metadata.get("page"), *(place.get("page") for place in places.values())}
            here = [label for label in wanted if number in named.get(label, [number]) and label.page in pages]
            said, sizes = words(text), {len(phrase) for label in here for phrase in wanted[label]}
            held = {stretch for size in sizes for stretch in stretches(said, size)}
            for label in here:
                if wanted[label] & held or (label.page and not label.text):
                    del wanted[label]
        return [(query, label) for query, label in labelled if label in wanted]

    def _with_stored_names(self, collection: Collection) -> Collection:
        given = dict.fromkeys(name for query in collection.queries for name in _grades(query))
        stored = {name: self._stored_name(name) for name in given}
        if missing := [repr(name) for name in stored if not stored[name]]:
            names = ", ".join(missing[:NAMED]) + f" and {len(missing) - NAMED} more" * (len(missing) > NAMED)
            raise InputError(
                f"{collection.name} names documents that the index lacks: {names}. "
                "Ingest them, or write each one's path or its doc_id, which `lastro search` shows."
            )
        queries = [
            replace(
                query,
                grades={stored[name]: grade for name, grade in _grades(query).items()},
                evidence=tuple(
                    replace(label, document=label.document and stored[label.document])
                    for label in query.evidence
                ),
            )
            for query in collection.queries
        ]
        return replace(collection, queries=queries)

    def _stored_name(self, name: str) -> str:
        """Empty if there is none. A path may be whole, or only the end of one."""
        if name in self._ids:
            return name
        path, ending = real_path(Path(name.replace("\\", "/"))), "/" + _comparable(name)
        rows = [row for row in self._rows if row.location == str(path)] or [
            row for row in self._rows if _comparable(row.location).endswith(ending)
        ]
        if len(places := sorted({row.location for row in rows})) > 1:
            raise InputError(f"{name!r} could be {places[0]} or {places[1]}. Write more of its path.")
        if not rows:
            return ""
        return rows[0].doc_id if self._ids[rows[0].doc_id] == self._ids[places[0]] else places[0]


def _indexed(collection: Collection, settings: Settings) -> Settings:
    """One home for each corpus and way of indexing it, so that no score comes from a stale index."""
    if collection.corpus is None:
        return settings
    make_home(settings.home)
    recipe = Recipe.wanted(settings, None).as_json()
    key = digest_of(json.dumps([str(collection.corpus), recipe, settings.int8, settings.embedder_base_url]))
    home = settings.home / "eval" / f"{collection.name}-{key[:10]}"
    settings = apart(settings, home)
    for path, reason in Index(settings).ingest(collection.corpus).skipped.items():
        raise InputError(f"Cannot index {path}. {reason}")
    return settings


def _grades(query: Query) -> dict[str, int]:
    """A document that holds evidence is relevant."""
    return {label.document: 1 for label in query.evidence if label.document} | query.grades


def _comparable(path: str) -> str:
    return clean(path).replace("\\", "/").removeprefix("./").casefold()
