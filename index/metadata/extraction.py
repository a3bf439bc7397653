"""Have the chat model fill in the described `fields`, once for each document's text."""

import json
import math
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from itertools import islice
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel, Field, create_model
from sqlalchemy import select

from ...core import ModelError, Settings, SettingsError
from ...core.progress import progress_bar
from ...core.settings import FieldNote
from ...core.text.folding import fold, words
from ...core.text.numbers import find_figures
from ...core.trace import Trace, tracing, warn
from ...models.assistant import render
from ...models.chat import Chat, open_chats
from ..building.questions_and_summaries import AT_ONCE, MOST_FAILURES
from ..chunking.outline import split_places
from ..filters import leaves
from ..model import Record, digest_of
from ..storage.catalog import Catalog
from ..storage.database import slices
from ..storage.tables import extractions
from ..syncing.plan import Plan
from .extraction_checks import Backing
from .front_matter import typed_scalar
from .values import DATE_FIELDS, field_name, iso_date, normalise_metadata

# Extracted values: their types, their spelling, and the table that keeps them between runs.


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


# A document must not decide who reads it, what it replaces, or whether it answers.
NEVER = frozenset({"access", "doc_id", "is_active", "header_path", "path", "source", "page", MARK})
OPENING, ENDING = 9000, 3000  # characters that are read of a long document; dates and signatures come last
BATCH = 32

Notes = dict[str, FieldNote]


def extraction_chat(settings: Settings, llm: BaseChatModel | None, *, dry_run: bool) -> Chat | None:
    """The model to ask, if one is to be asked. It refuses settings under which extraction cannot run."""
    if not settings.extract:
        return None
    _described(settings)
    if llm is None and settings.llm.strip().lower() == "none":
        raise SettingsError(
            "Extraction needs a chat model. Set LASTRO_LLM, or pass Index(settings, llm=...). "
            "To go without, leave out --extract and the `extract` setting."
        )
    chats = None if dry_run else open_chats(settings, llm, llm)
    return chats.fast if chats else None


def _described(settings: Settings) -> Notes:
    notes = {field_name(name): note for name, note in settings.fields.items()}
    if not (notes := {name: note for name, note in notes.items() if name not in NEVER}):
        raise SettingsError(
            "Extraction has no field to fill. Describe some under [fields] in lastro.toml, as in "
            'client = "The company that pays". `access`, `doc_id` and `is_active` are never extracted.'
        )
    return notes


class Extraction:
    """With `extract` off it only reuses earlier answers. With no `chat` it only counts what it would ask."""

    def __init__(self, settings: Settings, chat: Chat | None, plan: Plan, answers: AnswerStore) -> None:
        self._settings, self._chat, self._plan, self._answers = settings, chat, plan, answers
        self._notes = _described(settings) if settings.extract else {}
        self._failures = 0

    def run(self) -> None:
        plan = self._plan
        if self._answers.unchecked:
            self._check_stored()
        if self._notes:
            unchanged = sorted(plan.kept)
            spellings = Spellings(self._notes, self._stored_metadata())
            total = plan.report.added + plan.report.changed + len(unchanged)
            with progress_bar("Extracting", total, " documents") as bar:
                for records in ((record for record, _ in plan.pending()), self._records(unchanged)):
                    while batch := list(islice(records, BATCH)):
                        self._ask(batch, spellings)
                        bar.update(len(batch))
            for number, record in plan.catalog.records(unchanged):
                if self._filled(record) != record or (self._chat is None and self._missing(record)):
                    plan.store_again(record, number)
        plan.amend = self._filled

    def _check_stored(self) -> None:
        """Take out of every document the values that an older Lastro kept unchecked, and its text lacks."""
        plan, leaving = self._plan, self._plan.leaving()
        for record, _ in plan.pending():
            self._check(record)
        for number, record in plan.catalog.records([row.id for row in plan.rows() if row.id not in leaving]):
            self._check(record)
            answers = self._answers.get(record.text)
            marked = answers.keys() & _marked(record.metadata)
            if any(answers[name][1] != record.metadata.get(name) for name in marked):
                plan.store_again(record, number)

    def _check(self, record: Record) -> None:
        if digest_of(record.text) in self._answers.unchecked:
            backing, answers = Backing(_as_read(record.text)), self._answers.get(record.text)
            for name, (asked, value) in answers.items():
                note = self._notes.get(name) or FieldNote(description=asked.partition(": ")[2])
                answers[name] = [asked, _backed(backing, record, name, note, value)]
            self._answers.correct(record.text, answers)

    def _records(self, ids: Sequence[int]) -> Iterator[Record]:
        return (record for _, record in self._plan.catalog.records(ids))

    def _stored_metadata(self) -> Iterator[dict[str, Any]]:
        yield from (record.metadata for record, _ in self._plan.pending())
        yield from (row.metadata for row in self._plan.descriptions())

    def _missing(self, record: Record) -> Notes:
        """The fields that are neither given nor answered as they are now described."""
        answers = self._answers.get(record.text)
        given = _names(_without(record.metadata, answers))
        return {
            name: note
            for name, note in self._notes.items()
            if name not in given and answers.get(name, [None])[0] != _asked(note)
        }

    def _filled(self, record: Record) -> Record:
        if not (answers := self._answers.get(record.text)):
            return record
        metadata = _without(record.metadata, answers)
        given, wanted = _names(metadata) | NEVER, self._notes or answers
        values = {
            name: value
            for name, (_, value) in answers.items()
            if value is not None and name in wanted and name not in given
        }
        mark = {MARK: sorted({*_marked(metadata), *values})} if values else {}
        return replace(record, metadata=metadata | values | mark)

    def _ask(self, records: Sequence[Record], spellings: Spellings) -> None:
        """Each reply is committed as it arrives, so none is paid for twice."""
        tasks: dict[str, tuple[Record, Notes]] = {}
        for record in records:
            if missing := self._missing(record):
                tasks[record.text] = record, tasks.get(record.text, (record, {}))[1] | missing
        if self._chat is None:
            self._plan.report.extracted += len(tasks)
            return
        trace = Trace(stop=(stop := threading.Event()))
        pool = ThreadPoolExecutor(AT_ONCE, thread_name_prefix="lastro-extraction")
        try:
            calls = {
                pool.submit(self._call, self._chat, text, notes, spellings.offer(notes), trace): text
                for text, (_, notes) in tasks.items()
                if self._failures < MOST_FAILURES
            }
            for call in as_completed(calls):
                try:
                    self._keep(*tasks[calls[call]], call.result(), spellings)
                except ModelError as error:
                    self._fail(error)
                if self._failures >= MOST_FAILURES:
                    break
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
            for message in trace.warnings:
                warn(message)

    def _call(self, chat: Chat, text: str, notes: Notes, fields: str, trace: Trace) -> dict[str, Any]:
        with tracing(trace):
            prompt = render("extract", self._settings, fields=fields, document=_as_read(text))
            reply = chat.structured(prompt, reply_schema(notes), max_tokens=100 + 100 * len(notes))
        return reply.model_dump(by_alias=True)

    def _keep(self, record: Record, notes: Notes, reply: dict[str, Any], spellings: Spellings) -> None:
        backing, answers = Backing(_as_read(record.text)), self._answers.get(record.text)
        for name, note in notes.items():
            value = typed_value(name, note, reply[name], record.doc_id, self._settings)
            value = _backed(backing, record, name, note, value)
            answers[name] = [_asked(note), spellings.settle(name, value, record.metadata)]
        self._answers.put(record.text, answers)
        self._plan.report.extracted += 1
        self._failures = 0

    def _fail(self, error: ModelError) -> None:
        if not self._settings.fallbacks:
            raise error
        if not self._failures:  # one cause for each run of failures
            warn(f"{error} Documents are stored without its fields. The next `ingest --extract` asks again.")
        self._failures += 1


def _as_read(text: str) -> str:
    text, _ = split_places(text)
    return text if len(text) <= OPENING + ENDING else f"{text[:OPENING]}\n[...]\n{text[-ENDING:]}"


def _backed(backing: Backing, record: Record, name: str, note: FieldNote, value: Any) -> Any:
    """What the text backs of a value, with a warning of the rest."""
    if (kept := None if value is None else backing.backed(name, note, value)) != value:
        lost = [item for item in value if item not in (kept or ())] if isinstance(value, list) else value
        warn(f"{record.doc_id}: the text does not back the model's `{name}`, {lost!r:.80}. It was left out.")
    return kept


def _without(metadata: dict[str, Any], names: Container[str]) -> dict[str, Any]:
    """A stored document's fields, less the extracted ones among these names."""
    if not (taken := {name for name in _marked(metadata) if name in names} - NEVER):
        return metadata
    left = [name for name in _marked(metadata) if name not in taken]
    kept = {name: value for name, value in metadata.items() if name not in taken and name != MARK}
    return kept | ({MARK: left} if left else {})


def _marked(metadata: dict[str, Any]) -> list[str]:
    return list(map(str, mark)) if isinstance(mark := metadata.get(MARK), list) else []


def _names(metadata: dict[str, Any]) -> set[str]:
    return {name for name, value in metadata.items() if value is not None} | dict(leaves(metadata)).keys()


def _asked(note: FieldNote) -> str:
    return f"{note.type}: {note.description}"
