"""Extracted values: their types, their spelling, and the table that keeps them between runs."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, Field, create_model
from sqlalchemy import select

from ...core import Settings
from ...core.numbers import find_figures
from ...core.settings import FieldNote
from ...core.text import fold, words
from ...core.trace import warn
from ..readers.dates import DATE_FIELDS, iso_date
from ..readers.front_matter import typed_scalar
from ..readers.metadata import normalise_metadata
from ..records import digest_of
from ..storage.catalog import Catalog
from ..storage.database import slices
from ..storage.tables import extractions

MARK = "extracted"  # the field that lists the extracted ones
OFFERED = 30  # stored values shown to the model, for each field
MOST_CHARACTERS = 500

Answers = dict[str, list[Any]]  # by field: how it was described, and its value or None

# Text is always allowed, since a server that enforces no schema may send "R$ 1.500,00" for a number.
_REPLIES: dict[str | None, Any] = {
    "text": str | int | None,
    "number": int | float | str | None,
    "date": str | None,
    "boolean": bool | str | None,
    "list": list[str] | str | None,
    None: str | int | float | bool | list[str] | None,
}

_NOTHING = {"", "null", "none", "n/a", "unknown", "not stated", "desconhecido", "nao informado", "-"}
_TRUTH = {"true": True, "yes": True, "sim": True, "false": False, "no": False, "nao": False}
_LEGAL_FORM = re.compile(r"(?: (?:s a|sa|ltda|eireli|epp|inc|ltd|llc|plc|gmbh|corp))+$")


def reply_schema(notes: Mapping[str, FieldNote]) -> type[BaseModel]:
    # By alias, since a user's name for a field need not be one that pydantic allows.
    fields: dict[str, Any] = {
        f"field_{place}": (_REPLIES[note.type], Field(None, alias=name))
        for place, (name, note) in enumerate(notes.items())
    }
    return create_model("Extracted", **fields)


def typed_value(name: str, note: FieldNote, reply: Any, doc_id: str, settings: Settings) -> Any:
    """None if the document does not say, or with a warning if the reply is not of the field's type."""
    if reply is None or reply == [] or (isinstance(reply, str) and fold(reply).strip() in _NOTHING):
        return None
    kind = "date" if name in DATE_FIELDS else "text" if name == "title" else note.type
    try:
        if len(str(reply)) > MOST_CHARACTERS * (10 if isinstance(reply, list) else 1):
            raise ValueError
        return normalise_metadata([(name, _as(kind, name, reply, settings))], settings).get(name)
    except ValueError:
        warn(
            f"{doc_id}: the model's `{name}`, {reply!r:.60}, is no usable {kind or 'value'}. It was left out."
        )
        return None


def _as(kind: str | None, name: str, reply: Any, settings: Settings) -> Any:
    text = " ".join(str(reply).split())
    if kind == "list" or (kind is None and isinstance(reply, list)):
        return [item.strip() for item in (reply if isinstance(reply, list) else [text]) if item.strip()]
    if kind == "text":
        return text
    if kind == "date":
        value = iso_date(name, text, settings)
    elif kind == "boolean" or isinstance(reply, bool):
        value = _TRUTH.get(fold(text))
    elif isinstance(reply, str):
        value = _number(text, is_sure=kind == "number")
    else:
        value = reply if isinstance(reply, int) or math.isfinite(reply) else None
    if value is None:
        raise ValueError
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _number(text: str, *, is_sure: bool) -> Any:
    """A field of no stated type holds a number only if it is plain digits or money."""
    figures = [figure for figure in find_figures(text) if not figure.is_article]
    if len(figures) == 1 and not re.search(r"\d([.,])\d{1,2}\1", text):  # as in a date, or clause 4.2.1
        figure = figures[0]
        if is_sure or (figure.is_money and figure.end - figure.start == len(text)):
            return float(figure.values[0]) * (-1 if re.match(r"[^\d]{0,4}[-−]", text) else 1)
    return None if is_sure else typed_scalar(text)


class Spellings:
    """How stored values are written. A restricted document lends its own only to those of the same groups."""

    def __init__(self, names: Iterable[str], stored: Iterable[Mapping[str, Any]]) -> None:
        self._known: dict[tuple[str, frozenset[str], str], str] = {}
        self._public: dict[str, Counter[str]] = defaultdict(Counter)
        for metadata in stored:
            for name in names:
                self.settle(name, metadata.get(name), metadata)

    def settle(self, name: str, value: Any, metadata: Mapping[str, Any]) -> Any:
        """The value as it was first written: "VALE S.A." is "Vale", if that came before."""
        if isinstance(value, list):
            return [self.settle(name, item, metadata) for item in value]
        if not isinstance(value, str) or not any(map(str.isalpha, value)):
            return value
        key, groups = _LEGAL_FORM.sub("", " ".join(words(value))), frozenset(metadata.get("access", ()))
        value = self._known.get((name, frozenset(), key)) or self._known.setdefault(
            (name, groups, key), value
        )
        if not groups:
            self._public[name][value] += 1
        return value

    def offer(self, notes: Mapping[str, FieldNote]) -> str:
        """The fields as the prompt lists them."""
        lines = []
        for name, note in notes.items():
            used = [value for value, _ in self._public[name].most_common(OFFERED) if len(value) <= 80]
            kind = f" ({note.type})" if note.type else ""
            lines.append(f"- {name}{kind}: {note.description or name}")
            if used:
                lines.append(f"  In other documents: {json.dumps(used, ensure_ascii=False)}")
        return "\n".join(lines)


class AnswerStore:
    """The model's answers by the text that it read. Whoever changes them holds the writer's lock."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._database = catalog, catalog.database
        rows = self._database.rows(select(extractions)) if self._database.exists() else []
        self._answers: dict[str, Answers] = {row.digest: row.answers for row in rows}
        self.unchecked = {row.digest for row in rows if not row.checked}
        self._corrected: set[str] = set()

    def get(self, text: str) -> Answers:
        return dict(self._answers.get(digest_of(text), {})) if self._answers else {}

    def put(self, text: str, answers: Answers) -> None:
        self._answers[digest := digest_of(text)] = answers
        self._write(digest)

    def correct(self, text: str, answers: Answers) -> None:
        """Only `sweep` stores them, so that a run which is cut short leaves them to be checked again."""
        self._answers[digest := digest_of(text)] = answers
        self.unchecked.remove(digest)
        self._corrected.add(digest)

    def sweep(self) -> None:
        """Once the documents are stored, delete the answers about texts that no longer are."""
        for digest in self._corrected:
            self._write(digest)
        used = {digest_of(record.text) for _, record in self._catalog.records()} if self._answers else set()
        for unused in slices(list(self._answers.keys() - used)):
            with self._database.transaction() as connection:
                connection.execute(extractions.delete().where(extractions.c.digest.in_(unused)))

    def _write(self, digest: str) -> None:
        row = {"digest": digest, "answers": self._answers[digest], "checked": True}
        with self._database.transaction() as connection:
            connection.execute(extractions.delete().where(extractions.c.digest == digest))
            connection.execute(extractions.insert(), row)
