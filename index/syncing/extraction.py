"""Have the chat model fill in the described `fields`, once for each document's text."""

import threading
from collections.abc import Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from itertools import islice
from typing import Any

from langchain_core.language_models import BaseChatModel

from ...core import ModelError, Settings, SettingsError
from ...core.progress import progress_bar
from ...core.settings import FieldNote
from ...core.trace import Trace, tracing, warn
from ...models.chat import Chat, open_chats
from ...prompts.rendering import render
from ..fields import leaves
from ..generation import AT_ONCE, MOST_FAILURES
from ..readers.metadata import field_name
from ..records import Record, digest_of
from ..splitting.places import split_places
from .backing import Backing
from .extracted import MARK, AnswerStore, Spellings, reply_schema, typed_value
from .plan import Plan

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
