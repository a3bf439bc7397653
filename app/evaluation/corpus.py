"""Prepare the index and the settings that a collection of questions is scored with.

A BEIR folder's corpus is ingested into a home of its own. A CSV of questions uses the user's index as it is.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ...core import InputError, Settings
from ...core.evidence import in_context
from ...core.settings import make_home
from ...core.text.decoding import clean
from ...core.text.folding import words
from ...graph.turn import STRATEGIES
from ...index import Index
from ...index.building.layout import Recipe
from ...index.chunking.outline import split_places
from ...index.model import digest_of
from ...index.syncing.folders import real_path
from ...retrievers.techniques import TECHNIQUES
from .judging import phrases_of, stretches
from .questions import Collection, Label, Query

NAMED = 10  # how many missing documents an error names
_SWITCH = {"on": True, "true": True, "off": False, "false": False}
_NEXT_CHANGE = re.compile(r",(?=[^,=]+=)")  # not any comma, since a list of embedders has commas too


class Corpus:
    """The index that a collection is scored on.

    `self.collection` names documents as the index does: by doc_id, or by full path where two share a doc_id.
    """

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
        """The labels that no passage could match, because their document lacks those words or that page."""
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
        """The index's name for a doc_id, a path or the end of a path. It is empty if no document matches."""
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


def configured(
    spec: str, collection: Collection, settings: Settings, options: Mapping[str, Any] | None = None
) -> tuple[Settings, dict[str, Any]]:
    """The settings and the graph's options after the changes in `spec`, such as "hyde=on,top_k=8"."""
    options, changes = dict(options or {}), {}
    for change in _NEXT_CHANGE.split(spec):
        name, _, value = map(str.strip, change.partition("="))
        if not name or not value:
            raise InputError(f"{spec!r} is not like hop=off or hyde=on,top_k=8.")
        if name in TECHNIQUES:
            if value.lower() not in _SWITCH:
                raise InputError(f"The technique {name} is on or off, not {value!r}.")
            options["techniques"] = {**(options.get("techniques") or {}), name: _SWITCH[value.lower()]}
        elif name == "strategy":
            if value not in STRATEGIES:
                raise InputError(f"The strategy is one of {', '.join(STRATEGIES)}, not {value!r}.")
            options["strategy"] = value
        elif name not in Settings.model_fields:
            raise InputError(f"{name!r} is neither a setting nor one of {', '.join(TECHNIQUES)}.")
        elif collection.corpus is None and name in {field.name for field in fields(Recipe)}:
            raise InputError(
                f"{name} needs another index, and a CSV scores yours as it is. "
                "Ingest into a second home with that setting, and compare home=THAT_HOME."
            )
        else:
            changes[name] = value
    # Defaults are not passed on, since an index treats a setting that was given differently from a default.
    given = {name: getattr(settings, name) for name in settings.model_fields_set}
    return Settings(**given | changes), options


def isolated(settings: Settings, home: Path) -> Settings:
    """Settings for a corpus that is not the user's: another home, and none of their databases or rules."""
    servers = dict.fromkeys(("catalog_url", "chroma_url", "sql_url", "graph_url"))
    lists = dict.fromkeys(("sql_tables", "sql_groups", "graph_groups", "queries"), ())
    rules = {"sql_columns": {}, "metadata": {}, "extract": False}
    return settings.model_copy(update={**servers, **lists, **rules, "home": home})


def _indexed(collection: Collection, settings: Settings) -> Settings:
    """Ingest the corpus. Each way of indexing it gets its own home, so no score comes from a stale index."""
    if collection.corpus is None:
        return settings
    make_home(settings.home)
    recipe = Recipe.wanted(settings, None).as_json()
    key = digest_of(json.dumps([str(collection.corpus), recipe, settings.int8, settings.embedder_base_url]))
    home = settings.home / "eval" / f"{collection.name}-{key[:10]}"
    settings = isolated(settings, home)
    for path, reason in Index(settings).ingest(collection.corpus).skipped.items():
        raise InputError(f"Cannot index {path}. {reason}")
    return settings


def _grades(query: Query) -> dict[str, int]:
    """The query's grades. A document that holds its evidence counts as relevant too."""
    return {label.document: 1 for label in query.evidence if label.document} | query.grades


def _comparable(path: str) -> str:
    return clean(path).replace("\\", "/").removeprefix("./").casefold()
