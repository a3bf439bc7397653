"""Ingest uploads in the background, one batch at a time, and remove them.

An upload's state is in its record on the disk. So a server that starts finishes what an earlier one received,
and replicas that share the folder give the same answer.
"""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ...core import InputError, LastroError
from ...core.trace import Trace, tracing
from ...index import Index, Report
from ...index.metadata.outside import NO_READER
from ...index.uploads import LeftOut, Upload, UploadFolder, UploadRecord

# These were chosen by judgement.
BATCH_FILES = 100  # so that the first files of a large folder can be asked about early
RETRY_SECONDS = 15  # after the store or a model has failed
PAUSE_SECONDS = 0.15  # before a batch, for more files to join it and for a removal to take its turn
MOST_NOTES = 20

Batch = dict[Upload, UploadRecord]
_log = logging.getLogger("uvicorn.error")


class Intake:
    """`explain` turns a failure into what a caller may be told of it.

    An upload is ready once keywords find it. `on_stored` is called then, to have it embedded.
    """

    def __init__(
        self,
        home: Path,
        index: Callable[[], Index],
        explain: Callable[[Exception], str],
        on_stored: Callable[[], None],
    ) -> None:
        self.folder, self._index, self._explain = UploadFolder(home), index, explain
        self._arrived, self._on_stored = threading.Event(), on_stored

    def wake(self) -> None:
        self._arrived.set()

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set and `wake` is called."""
        has_resumed = False
        while not stop.is_set():
            self._arrived.clear()
            try:
                if self.folder.path.is_dir():
                    with self.folder.lock("reading"):
                        if not has_resumed:
                            self._resume()
                        if batch := self._next_batch():
                            self.wake()
                            self._ingest(batch, stop)
                    self._on_stored()  # with no batch too, since an earlier server may have left work
                has_resumed = True
                self._arrived.wait()
                stop.wait(PAUSE_SECONDS)
            except Exception as error:  # the thread must outlive any failure, and the uploads go on waiting
                if not stop.is_set():
                    _log.warning(f"Uploads are waiting, and will be tried again: {error}")
                stop.wait(RETRY_SECONDS)

    def remove(self, uploads: Sequence[Upload]) -> None:
        """Erase these uploads as `lastro remove` does, whether or not they have been read yet."""
        own = set(map(self.folder.own, uploads))
        with self.folder.lock("reading"), tracing(Trace()):
            if stored := [each.folder for each in self._index().uploads() if self.folder.own(each) in own]:
                self._index().remove(*stored)
            for upload in own:
                upload.delete()

    def _resume(self) -> None:
        """Have the uploads read again that the catalog lacks, as after a move or a restored backup."""
        self.folder.sweep()
        stored = self._index().uploads()
        ids = {upload.id for upload in stored}
        for upload in self.folder.listed():
            # What a shared catalog lacks altogether was replaced or removed on another machine.
            is_due = upload not in stored and (upload.id in ids or not self._index().settings.catalog_url)
            if is_due and (record := upload.record()) and record.was_ready:
                upload.save(record.model_copy(update={"state": "waiting"}))

    def _next_batch(self) -> Batch:
        """Two files of one name go in separate batches, so that the second replaces the first."""
        batch: Batch = {}
        series = set()
        for upload in self.folder.listed():
            record = upload.record()
            if record and record.is_unfinished and upload.series not in series:
                batch[upload] = record
                series.add(upload.series)
            if len(batch) == BATCH_FILES:
                break
        return batch

    def _ingest(self, batch: Batch, stop: threading.Event) -> None:
        _mark(batch, state="reading", notes=[], left_out=[])
        paths = {upload: str(upload.folder / record.name) for upload, record in batch.items()}
        try:
            with tracing(Trace()):  # the run's own warnings are about the whole index, and not for a sender
                report = self._index().ingest(list(map(Path, paths.values())), embed=False)
            readers = self._index().readers_of(paths.values())
        except Exception as error:
            is_outage = isinstance(error, LastroError | OSError) and not isinstance(error, InputError)
            if is_outage or stop.is_set():
                _mark(batch, state="waiting", notes=[self._explain(error)])
                raise
            if len(batch) > 1:  # one of the files may be the cause, and must not hold up the others
                for upload, record in batch.items():
                    self._ingest({upload: record}, stop)
                return
            _log.exception("An upload could not be read.")
            [(upload, record)] = batch.items()
            reason = "Reading it failed. The server's log has the cause."
            record.notes, record.left_out = [reason], [LeftOut(record.name, reason, True)]
            self._settle(upload, record, False)
            return
        for upload, record in batch.items():
            path = paths[upload]
            self._settle(upload, _reported(record, report, path, readers[path]), path not in report.skipped)

    def _settle(self, upload: Upload, record: UploadRecord, is_read: bool) -> None:
        """Delete what the upload replaces, and say how it ended. A kill before the end has it read again."""
        for earlier in upload.earlier():
            old = earlier.record()
            if old and old.is_open_to(record.sender_groups) and (is_read or not old.was_ready):
                earlier.delete()
        is_kept, notes = is_read or record.was_ready, record.notes
        if not is_kept and record.replaces:
            notes = [*notes, "The earlier file of this name stays."]
        _mark({upload: record}, state="ready" if is_read else "skipped", was_ready=is_kept, notes=notes)
        if not is_kept:
            (upload.folder / record.name).unlink(missing_ok=True)


def _mark(batch: Batch, **fields: object) -> None:
    for upload, record in batch.items():
        with suppress(FileNotFoundError):  # `lastro remove` has deleted it meanwhile
            upload.save(record.model_copy(update=fields))


def _reported(record: UploadRecord, report: Report, path: str, readers: list[list[str]]) -> UploadRecord:
    """The record with what the report says of one file and of its members, and nothing of any other.

    `readers` has the `access` of each of its documents, which is empty for one that everyone may read.
    """
    own = (f"{path}: ", f"{path}/")
    left_out = [
        LeftOut(record.name + name[len(path) :], _for_sender(reason), name in report.unreadable)
        for name, reason in report.skipped.items()
        if f"{name}: ".startswith(own)
    ]
    said = [f"{name}: {reason}" for name, reason in report.skipped.items()] + report.warnings
    notes = [_for_sender(line[len(path) + 1 :]) for line in dict.fromkeys(said) if line.startswith(own)]
    if len(set(map(frozenset, readers))) > 1:
        notes.insert(0, "Some of its documents have fewer readers than the others.")
    narrowed = sorted({group for groups in readers for group in groups}) if all(readers) else []
    return record.model_copy(update={"notes": notes[:MOST_NOTES], "left_out": left_out, "narrowed": narrowed})


def _for_sender(reason: str) -> str:
    """The rest of a reason that no group may read a file would name the server's rules, and their place."""
    start, is_closed, _ = reason.strip().partition(NO_READER)
    closed = "The file, or a rule of the server, restricts it to other groups than those chosen."
    return start + closed if is_closed else start
